"""Whether some rows are those that a model was fitted on, or are new to it."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError
from pyrulefit._estimators.base import RuleFitModel, fitted_of, is_fitted
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.provenance import differing_arguments, require_training_rows
from pyrulefit._study.study import Study
from pyrulefit._validation.rows import Rows

_CHANCE_OF_FALSE_ALARM = 1e-6


def was_fitted_on(model: RuleFitModel, rows: Rows) -> bool:
    """Whether these are the model's training rows, with its outcome and its study."""
    if not is_fitted(model) or len(rows) != fitted_of(model).record.n_rows:
        return False
    return not differing_arguments(fitted_of(model), *_coded(fitted_of(model), rows))


def require_fitted_on(model: RuleFitModel, rows: Rows, cure: str) -> None:
    require_training_rows(fitted_of(model), *_coded(fitted_of(model), rows), cure)


def _coded(fitted: Fitted, rows: Rows) -> tuple[Floats, Floats, Study]:
    x = fitted.ensemble.schema.encode(rows.X, needed=np.zeros(len(rows), dtype=bool))
    return x, fitted.family.code(rows.y), rows.study


def refuse_overlap(fitted: Fitted, train: Rows, test: Rows) -> None:
    """Raise if more test rows equal a training row than chance explains.

    Coarse data repeat rows by chance, as often between the sets as within the training set.
    """
    seen, new = (
        pd.util.hash_pandas_object(
            pd.DataFrame(np.c_[fitted.ensemble.encode(rows.X), fitted.family.code(rows.y)]),
            index=False,
        )
        for rows in (train, test)
    )
    n_shared = int(new.isin(seen).sum())
    by_chance = (seen.duplicated(keep=False).sum() + 1) / (len(seen) + 1)
    is_same_set = len(new) == len(seen) and np.array_equal(np.sort(new), np.sort(seen))
    if is_same_set or binom.sf(n_shared - 1, len(new), by_chance) < _CHANCE_OF_FALSE_ALARM:
        raise InputError(
            f"{n_shared:,} of the {len(new):,} test rows are also training rows, so they would "
            "flatter the model.",
            "Give rows that it has not seen, or use cross-validation.",
        )
