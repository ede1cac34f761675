"""Coded rows with imputed values, for the regressions and for means over a population."""

from dataclasses import replace

import pandas as pd

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._imputation.chain import imputations_of
from pyrulefit._model.ensemble import Rows
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study

# Regressions are quick, so they can have more imputations than the ensemble has rule sets.
REGRESSION_IMPUTATIONS = 20


def coded_sample(fitted: Fitted, X: pd.DataFrame, y: Floats, study: Study) -> Sample:
    """Usable rows with their gaps filled as a new row's are, and with imputations of them."""
    ensemble, record = fitted.ensemble, fitted.record
    rows, names = ensemble.rows(X), [record.exposure, *record.modifiers] if record.exposure else []
    sample = Sample(ensemble.schema, rows.with_gaps, y, fitted.family, study)
    named = [ensemble.schema.names.index(name) for name in names]
    imputations = imputations_of(sample, named, record.seed, REGRESSION_IMPUTATIONS)
    return replace(sample, x=rows.x, imputations=imputations)


def for_averaging(fitted: Fitted, rows: Rows, counts: Mask) -> Rows:
    """The rows with a random imputation in each gap, since conditional means vary too little.

    The draws are balanced over the rows in ``counts``, so only those rows are imputed.
    """
    if (filler := fitted.ensemble.filler) is None:
        return rows
    x = rows.x.copy(order="F")
    x[counts] = filler.drawn(rows.with_gaps[counts], fitted.record.ranges)
    return rows._replace(x=x)
