"""Joint tests of groups of correlated predictors, none of which is significant alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._shapley.explain import explain

_STRONG, _MODERATE = 0.7, 0.4


class Groups(NamedTuple):
    """The groups that are clear, largest first, and the mean correlation that joined them."""

    clear: list[list[str]]
    correlation: float


def judge_groups(
    model: RuleFitModel,
    X: pd.DataFrame,
    is_clear: pd.Series,
    level: float,
    *,
    output: Any = None,
    weights: Any = None,
) -> Groups | None:
    """The verdict on groups of correlated, unclear predictors; None if there is no group.

    ``is_clear`` is the verdict on each predictor, by name and with the most important first.
    Looser groups are tried only if nothing at all is clear, since each try is another chance
    of a false finding. ``output`` is the class or cause, and ``weights`` are the rows'.
    """
    ensemble = fitted_of(model).ensemble
    schema, x = ensemble.schema, ensemble.rows(X).x
    by_name = dict(zip(schema.names, zip(schema.columns, x.T, strict=True), strict=True))
    columns = {}
    for name in is_clear.index[~is_clear]:
        column, values = by_name[name]
        if np.ptp(values) and (column.kind != "factor" or len(column.levels) == 2):
            columns[name] = values
    if len(columns) < 2:
        return None
    names = np.array(list(columns), dtype=object)
    distance = 1 - np.abs(np.corrcoef(pd.DataFrame(columns).rank(), rowvar=False))
    tree, found = linkage(squareform(distance.clip(0), checks=False), "average"), None
    for correlation in (_STRONG,) if is_clear.any() else (_STRONG, _MODERATE):
        labels = fcluster(tree, 1 - correlation, "distance")
        members = (names[labels == label].tolist() for label in np.unique(labels))
        # A group takes the name of its first member, which no other player can have.
        if groups := {group[0]: group for group in members if len(group) > 1}:
            explanation = explain(model, X, groups=groups, output=output, sample_weight=weights)
            order = explanation._mean(explanation.values[list(groups)].abs()).sort_values(
                ascending=False
            )
            matters = explanation._verdict(level)["matters"]
            found = Groups([groups[name] for name in order.index if matters[name]], correlation)
            if found.clear:
                break
    return found
