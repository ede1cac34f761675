"""The statistics of a table of characteristics."""

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Mask
from pyrulefit._study.study import Study

QUANTILES = {"median": 0.5, "lower_quartile": 0.25, "upper_quartile": 0.75}


def describe(values: pd.Series, rows: Mask, study: Study) -> list[dict]:
    """A record for each level of a factor, or one for a number, over those ``rows`` that have it.

    Shares and quantiles are weighted, and counts are not.
    """
    is_known = rows & values.notna().to_numpy()
    known, gaps = values[is_known], {"n_missing": int(rows.sum() - is_known.sum())}
    weights = None if study.weights is None else study.weights[is_known]
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels, codes = values.cat.categories, known.cat.codes.to_numpy()
        sizes, masses = (np.bincount(codes, mass, len(levels)) for mass in (None, weights))
        return [
            {"level": level, "n": size, "share": mass / (masses.sum() or np.nan), **gaps}
            for level, size, mass in zip(levels, sizes, masses, strict=True)
        ]
    if known.empty:
        return [{"n": 0, **gaps}]
    quantiles = Study(weights).quantile(known.to_numpy(), list(QUANTILES.values()))
    ends = {"minimum": known.min(), "maximum": known.max()}
    return [{"n": len(known), **dict(zip(QUANTILES, quantiles, strict=True)), **ends, **gaps}]
