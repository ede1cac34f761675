"""An alternative to proportional odds: effects that grow or shrink from cut point to cut point."""

import numpy as np
from scipy.special import expit

from pyrulefit._data.arrays import Floats
from pyrulefit._families.expansion import cross_products
from pyrulefit._families.family import Departure, Point


def spreading_effects(y: Floats, weights: Floats, at: Point, x: Floats) -> Departure:
    """Scores and information for the products of ``x`` with the share below each cut point.

    One trend for each column keeps the test valid where some classes are rare.
    """
    codes, n_cuts, cuts = y.astype(int), len(at.own), np.r_[-np.inf, at.own, np.inf]
    trend = np.r_[0, np.bincount(codes, minlength=n_cuts + 1).cumsum()] / len(y) - 0.5
    which = np.eye(n_cuts + 2, n_cuts, -1)
    # The derivatives of each row's upper and lower bound on the logistic scale.
    upper, lower = (np.hstack([x * trend[k, None], -x, which[k]]) for k in (codes + 1, codes))
    above, below = expit(at.eta[0] - cuts[codes + 1]), expit(cuts[codes] - at.eta[0])
    pull = 1 / np.expm1(np.maximum(np.diff(cuts), 1e-9))[codes]
    scores = upper * (above + pull)[:, None] - lower * (below + pull)[:, None]
    information = (
        cross_products(upper, weights * above * (1 - above))
        + cross_products(lower, weights * below * (1 - below))
        + cross_products(upper - lower, weights * pull * (1 + pull))
    )
    return Departure(weights[:, None] * scores, information)
