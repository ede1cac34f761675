"""Correlated predictors can stand in for each other, so that only their group is clear."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Schema
from pyrulefit._shapley.explanation import Explanation

_STRONG, _MODERATE = 0.7, 0.4


class Clusters(NamedTuple):
    """The groups that are clear, largest first, and the mean correlation that joined them."""

    clear: list[list[str]]
    correlation: float


def judge_clusters(
    schema: Schema,
    x: Floats,
    importance: pd.DataFrame,
    explain_groups: Callable[[dict[str, list[str]]], Explanation],
    level: float,
) -> Clusters | None:
    """Judge groups of the predictors that are not clear. None if there is no such group.

    Looser groups are tried only if nothing at all is clear, since each try is another chance
    of a false finding.
    """
    by_name = dict(zip(schema.names, zip(schema.columns, x.T, strict=True), strict=True))
    columns = {}
    for name in importance.index[~importance["matters"]]:
        column, values = by_name[name]
        if np.ptp(values) and (column.kind != "factor" or len(column.levels) == 2):
            columns[name] = values
    if len(columns) < 2:
        return None
    names = np.array(list(columns), dtype=object)
    distance = 1 - np.abs(np.corrcoef(pd.DataFrame(columns).rank(), rowvar=False))
    tree, found = linkage(squareform(distance.clip(0), checks=False), "average"), None
    for correlation in (_STRONG,) if importance["matters"].any() else (_STRONG, _MODERATE):
        labels = fcluster(tree, 1 - correlation, "distance")
        members = (names[labels == label].tolist() for label in np.unique(labels))
        # A group takes the name of its first member, which no other player can have.
        if groups := {own[0]: own for own in members if len(own) > 1}:
            explanation = explain_groups(groups)
            order = explanation.values[list(groups)].abs().mean().sort_values(ascending=False)
            matters = explanation.verdict(level)["matters"]
            found = Clusters([groups[name] for name in order.index if matters[name]], correlation)
            if found.clear:
                break
    return found
