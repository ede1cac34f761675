"""Choosing the columns, curves and products that a regression for imputation needs."""

from collections.abc import Collection

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._imputation.table import N_CURVES, Regressor, Table

_MOST_PAIRS = 20
_LEAST_CHI_SQUARED = 4


def standardised(values: Floats) -> Floats:
    """Columns with the mean 0 and the SD 1. A constant one becomes 0."""
    return (values - values.mean(axis=0)) / spread_of(values)


def spread_of(values: Floats) -> Floats:
    """Each column's SD, or infinity if it is constant but for rounding."""
    sd = values.std(axis=0)
    return np.where(sd > 1e-9 * np.abs(values).max(axis=0, initial=0) + 1e-12, sd, np.inf)


def closeness(values: Floats, targets: Floats) -> Floats:
    """Each column's largest absolute correlation with any of the targets."""
    products = standardised(targets).T @ values / spread_of(values) / len(values)
    return np.abs(products).max(axis=0, initial=0)


def residuals_of(targets: Floats, design: Floats) -> Floats:
    """The residuals of least squares. A slight ridge settles collinear columns."""
    gram = design.T @ design
    ridge = 1e-8 * gram.diagonal() + 1e-100
    return targets - design @ np.linalg.solve(gram + np.diag(ridge), design.T @ targets)


def further_regressors(
    table: Table,
    rows: Ints,
    linear: list[Regressor],
    score: Floats,
    information: Floats,
    most: int,
    favoured: Collection[int] = (),
) -> list[Regressor]:
    """Curves and products of the ``linear`` regressors, by forward selection on score tests.

    The threshold is Foster and George's 2 log(candidates), and half of it for a regressor on a
    ``favoured`` place.
    """
    if not (most and linear):
        return []
    places, values = [regressor.place for regressor in linear], table.values(linear, rows)
    candidates = [
        Regressor(place, 1 + curve)
        for place in places
        if not table.coding_at(place).is_discrete
        for curve in range(N_CURVES)
    ]
    first, second = np.nonzero(np.less.outer(table.owners[places], table.owners[places]))
    threshold = max(_LEAST_CHI_SQUARED, 2 * np.log(1 + len(candidates) + len(first)))
    scored = values * score[:, None]
    strength = (scored.T @ values) ** 2 / ((scored**2).T @ values**2 + 1e-100)
    for pair in np.argsort(-strength[first, second], kind="stable")[:_MOST_PAIRS]:
        candidates.append(Regressor(places[first[pair]], 0, places[second[pair]]))
    if not candidates:
        return []
    shares = np.array([0.5 if {c.place, c.partner} & set(favoured) else 1 for c in candidates])
    root = np.sqrt(information + 1e-12 * information.max() + 1e-100)[:, None]
    whole = root * table.values(candidates, rows)
    left = residuals_of(
        np.c_[whole, score[:, None] / root], root * np.c_[np.ones(len(rows)), values]
    )
    least, chosen = 1e-4 * np.einsum("ij,ij->j", whole, whole), []
    for _ in range(most):
        squares, residual = left[:, :-1] ** 2, left[:, -1]
        sizes = squares.sum(axis=0)
        # The larger of the two variances, since the robust one is too small in a sparse cell.
        variances = np.maximum(residual**2 @ squares, sizes * np.mean(residual**2)) + 1e-100
        excess = (sizes > least) * (residual @ left[:, :-1]) ** 2 / variances - shares * threshold
        # On a column with few values several curves are the same, and rounding must not choose.
        if excess[best := int(excess.round(4).argmax())] <= 0:
            break
        chosen.append(candidates[best])
        left -= np.outer(left[:, best], left[:, best] @ left / sizes[best])
    return chosen
