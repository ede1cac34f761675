"""Which way CatBoost's splits on categories send each combination of levels.

Such a split compares a target statistic, looked up by a hash of one or several columns. Rather
than repeat that, CatBoost is given one stump for each split, and asked for its leaves.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pyrulefit._shapley.trees.lookup_trees import Lookup, TooManyNodesError

_MOST_CELLS = 50_000_000

Split = dict[str, Any]
Axes = tuple[tuple[int, tuple[float, ...] | None], ...]
"""The columns that a split reads: a number with its borders, or a category with None."""


def tabulate_splits(
    content: dict[str, Any], levels: Mapping[int, np.ndarray], n_columns: int
) -> dict[int, Lookup]:
    """For each ``split_index`` that is not a threshold, its table over the given ``levels``."""
    import catboost

    by_axes: dict[Axes, list[Split]] = defaultdict(list)
    for split, axes in _splits_with_axes(content):
        by_axes[axes].append(split)
    if not by_axes:
        return {}
    grids = {axes: [_grid(levels, *axis) for axis in axes] for axes in by_axes}
    if sum(math.prod(map(len, grid)) for grid in grids.values()) * n_columns > _MOST_CELLS:
        raise TooManyNodesError
    stumps = _stumps(content, list(chain(*by_axes.values())))
    lookups: dict[int, Lookup] = {}
    usual = np.array([levels[j][0] if j in levels else 0.0 for j in range(n_columns)], dtype=object)
    for axes, splits in by_axes.items():
        shape = tuple(map(len, grids[axes]))
        rows = np.tile(usual, (math.prod(shape), 1))
        for (column, _), values, cell in zip(axes, grids[axes], np.indices(shape), strict=True):
            rows[:, column] = values[cell.ravel()]
        pool = catboost.Pool(rows, cat_features=list(levels))
        leaves = stumps.calc_leaf_indexes(pool, len(lookups), len(lookups) + len(splits))
        for split, goes_right in zip(splits, leaves.T.astype(bool), strict=True):
            lookups[split["split_index"]] = Lookup(axes, goes_right.reshape(shape))
    return lookups


def _grid(levels: Mapping[int, np.ndarray], column: int, borders: tuple[float, ...] | None) -> Any:
    """Every level, or a number from each interval between the borders."""
    return levels[column] if borders is None else np.array([*borders, np.inf], dtype=object)


def _splits_with_axes(content: dict[str, Any]) -> Iterator[tuple[Split, Axes]]:
    info = content["features_info"]
    numbers, categories = (info.get(f"{kind}_features", []) for kind in ("float", "categorical"))
    number_column, category_column = (
        {feature["feature_index"]: feature["flat_feature_index"] for feature in features}
        for features in (numbers, categories)
    )
    # Splits are numbered through the numbers' borders, the one-hot values, then the statistics'.
    first = sum(len(feature.get("borders") or []) for feature in numbers)
    first += sum(len(feature.get("values") or []) for feature in categories)
    statistics = [ctr for ctr in info.get("ctrs", []) for _ in ctr["borders"]]
    splits = chain(
        *(tree["splits"] or [] for tree in content.get("oblivious_trees", [])),
        *map(_nested_splits, content.get("trees", [])),
    )
    for index, split in {split["split_index"]: split for split in splits}.items():
        if split["split_type"] == "FloatFeature":
            continue
        is_one_hot = split["split_type"] == "OneHotFeature"
        borders, categorical = defaultdict(set), set()
        for element in [split] if is_one_hot else statistics[index - first]["elements"]:
            if "cat_feature_index" in element:
                categorical.add(category_column[element["cat_feature_index"]])
            else:
                borders[number_column[element["float_feature_index"]]].add(element["border"])
        numeric = ((column, tuple(sorted(borders[column]))) for column in sorted(borders))
        yield split, (*numeric, *((column, None) for column in sorted(categorical)))


def _nested_splits(node: dict[str, Any]) -> Iterator[Split]:
    if "split" in node:
        yield node["split"]
        yield from chain(_nested_splits(node["left"]), _nested_splits(node["right"]))


def _stumps(content: dict[str, Any], splits: list[Split]) -> Any:
    import catboost

    trees = [{"splits": [split], "leaf_values": [0, 1], "leaf_weights": [1, 1]} for split in splits]
    kept = {name: content[name] for name in ("features_info", "ctr_data") if name in content}
    with TemporaryDirectory() as folder:
        path = Path(folder, "stumps.json")
        path.write_text(json.dumps(kept | {"model_info": {}, "oblivious_trees": trees}))
        return catboost.CatBoost().load_model(str(path), format="json")
