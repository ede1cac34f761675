"""Ranks, on which a polynomial is safe from outliers and from a predictor's units."""

import numpy as np

from pyrulefit._data.arrays import Floats


def rank_scores(x: Floats) -> Floats:
    """Each column's mid-ranks, spread from -1 to 1. Several times quicker than SciPy's."""
    scores = np.empty(x.shape, order="F")
    for values, out in zip(x.T, scores.T, strict=True):
        order = values.argsort()
        ordered = values[order]
        if (is_new := ordered[1:] != ordered[:-1]).all():
            out[order] = np.arange(1 - len(x), len(x), 2)
        else:
            ends = np.flatnonzero(np.concatenate([[True], is_new, [True]]))
            out[order] = np.repeat(ends[:-1] + ends[1:] - len(x), np.diff(ends))
    return scores / len(x)
