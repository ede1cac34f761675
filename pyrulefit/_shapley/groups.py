"""The players of the game: single predictors, named groups, or clusters of dependent ones."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._data.messages import check_integer, listed
from pyrulefit._data.schema import Schema

_MOST_ROWS_CLUSTERED = 5000
_MOST_MEMBERS_NAMED = 4


@dataclass(frozen=True)
class Players:
    """``members`` has each player's predictors, and ``owner`` each predictor's player."""

    members: dict[str, list[str]]
    owner: Ints

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def names(self) -> list[str]:
        return list(self.members)


def players_of(groups: Any, schema: Schema, background: Callable[[], Floats]) -> Players:
    """Read the ``groups`` option. The background's rows are asked for only to cluster."""
    if isinstance(groups, Integral):
        check_integer("groups", groups, 1, len(schema))
        members = _clusters(schema, background(), int(groups))
    else:
        members = _named({} if groups is None else groups, schema)
    owner = {name: player for player, inside in enumerate(members.values()) for name in inside}
    return Players(members, np.array([owner[name] for name in schema.names]))


def _named(groups: Any, schema: Schema) -> dict[str, list[str]]:
    """The groups, followed by each predictor that none of them names."""
    if not isinstance(groups, Mapping):
        raise ValueError(
            'groups must map names to predictors, as in {"body": ["bmi", "waist"]}, or be the '
            f"number of clusters to find, not {groups!r}."
        )
    members = {
        str(name): list(given) if pd.api.types.is_list_like(given) else [given]
        for name, given in groups.items()
    }
    predictors = set(schema.names)
    for name, inside in members.items():
        if not inside:
            raise ValueError(f"The group {name!r} is empty. Give it predictors or leave it out.")
        for unknown in (member for member in inside if member not in predictors):
            schema.position(unknown, f"The group {name!r}")
    uses = Counter(member for inside in members.values() for member in inside)
    if repeated := [member for member, times in uses.items() if times > 1]:
        raise ValueError(f"groups names {listed(repeated)} more than once. Groups cannot overlap.")
    alone = {name: [name] for name in schema.names if name not in uses}
    if clashes := [name for name in alone if name in members]:
        raise ValueError(
            f"{listed(clashes)} is both a group and a predictor outside it. Rename the group."
        )
    return members | alone


def _clusters(schema: Schema, x: Floats, n_groups: int) -> dict[str, list[str]]:
    """Average linkage on one minus the predictors' association."""
    from scipy.cluster.hierarchy import cut_tree, linkage
    from scipy.spatial.distance import squareform

    if n_groups == len(schema):
        return _named({}, schema)
    distance = (1 - _association(schema, sampled_rows(x, _MOST_ROWS_CLUSTERED))).clip(0)
    tree = linkage(squareform(distance, checks=False), "average")
    labels = cut_tree(tree, n_groups)[:, 0]
    names = np.array(schema.names, dtype=object)
    clusters = [names[labels == label].tolist() for label in range(n_groups)]
    return {_cluster_name(cluster): cluster for cluster in clusters}


def _cluster_name(members: list[str]) -> str:
    if len(members) > _MOST_MEMBERS_NAMED:
        return f"{members[0]} + {members[1]} + {len(members) - 2:,} more"
    return " + ".join(members)


def _association(schema: Schema, x: Floats) -> Floats:
    """The root mean square of each pair's canonical correlations, on ranks or indicators.

    That is the size of Spearman's correlation for two numbers, the correlation ratio for a
    number and a factor, and Cramér's V for two factors.
    """
    ranks = pd.DataFrame(x).rank()
    ranks = (ranks - ranks.mean()).fillna(0).to_numpy()
    bases = []
    for column, codes, ranked in zip(schema.columns, x.T, ranks.T, strict=True):
        if column.kind == "factor":
            block = (codes[:, None] == np.arange(len(column.levels))).astype(float)
            basis, sizes, _ = np.linalg.svd(block - block.mean(axis=0), full_matrices=False)
            kept = sizes > 1e-8
            bases.append(basis[:, kept] if kept.any() else np.zeros((len(x), 1)))
        else:
            bases.append(ranked[:, None] / (np.linalg.norm(ranked) or 1))
    widths = np.array([basis.shape[1] for basis in bases])
    starts, joined = widths.cumsum() - widths, np.hstack(bases)
    squares = np.add.reduceat(np.add.reduceat((joined.T @ joined) ** 2, starts), starts, axis=1)
    return np.sqrt(squares / np.minimum.outer(widths, widths))
