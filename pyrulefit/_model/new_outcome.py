"""Whether the outcome of some new rows is of the kind that a model predicts."""

import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._families.family import Family, Feature
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.digests import training_digests
from pyrulefit._study.sample import Sample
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


def absent_causes(family: Family, y: Floats) -> list[str]:
    """A note on each of the model's competing causes that no new row has."""
    if not family.supports(Feature.TIME):
        return []
    pairs = zip(family.outputs[1:], family.informative_counts(y)[1:], strict=True)
    return [
        f"None of these rows has the competing cause {cause!r}. If it was coded as censoring, "
        "their risks are overstated."
        for cause, n_events in pairs
        if not n_events
    ]


def outcome_digest(sample: Sample) -> str:
    """A digest of coded rows, with their gaps and their outcome, whatever their order."""
    # The labels of matched sets depend on the order.
    y = sample.y[:, 0] if sample.is_matched else sample.y
    return training_digests(sample.x, y, Study())["y"]
