"""Whether the outcome of some new rows is of the kind that a model predicts."""

import pandas as pd

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._families.family import Feature
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.study import Study


def check_new_outcome(fitted: Fitted, outcome: pd.Series | pd.DataFrame, study: Study) -> None:
    has_times = fitted.family.supports(Feature.TIME)
    if has_times and not isinstance(outcome, pd.DataFrame):
        raise InputError("A survival model needs times and events.", "Pass y=Surv(time, event).")
    if isinstance(outcome, pd.DataFrame) and not has_times:
        raise InputError(
            f"The outcome has times, but the model is for {fitted.family.words.outcome}.",
            "Give the outcome as the fit had it.",
        )
    if study.offset is not None and not fitted.record.study.has_offset:
        raise InputError(
            "The model was fitted without "
            + parameter("offset")
            + ", so its predictions have none.",
            "Leave it out here too.",
        )
