"""Reading a LightGBM model from its text form, and asking it for raw scores."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._shapley.scales import PREDICTION, Scale, Scales, linked_scales
from pyrulefit._shapley.trees.forest import Forest, Request, Tree, codes_in

# The parts of a split's decision_type. Its upper bits say what counts as missing.
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_ZERO_IS_MISSING = 1
_ZERO_WIDTH = float(np.float32(1e-35))

Fields = dict[str, str]


def feature_names(model: Any) -> list[str] | None:
    names = _booster_of(model).feature_name()
    return None if names == [f"Column_{j}" for j in range(len(names))] else names


def category_columns(model: Any) -> list[int]:
    """The categorical columns, whose entry lists codes where a number's has a range."""
    entries = _header(model)["feature_infos"].split()
    return [j for j, entry in enumerate(entries) if entry != "none" and entry[0] != "["]


def scales(model: Any) -> Scales:
    booster, header = _booster_of(model), _header(model)
    objective, *options = header.get("objective", "custom").split()
    n_margins, classes = int(header["num_tree_per_iteration"]), getattr(model, "classes_", [])
    divisor = _n_averaged(booster, header)

    def margin(rows: Any) -> Any:
        return model.predict(rows, raw_score=True) / divisor

    if "sqrt" in options or objective == "cross_entropy_lambda":
        name = "signed square root of prediction" if "sqrt" in options else "raw score"
        return Scales(Scale(margin, name), Scale(model.predict, PREDICTION))
    if objective in ("poisson", "gamma", "tweedie"):
        return linked_scales(margin, np.exp, n_margins, [])
    if objective == "cross_entropy" or (objective, options) == ("binary", ["sigmoid:1"]):
        return linked_scales(margin, expit, n_margins, classes)
    if objective in ("binary", "multiclassova"):
        slope = float(options[-1].removeprefix("sigmoid:"))
        return linked_scales(margin, lambda score: expit(slope * score), n_margins, classes)
    return linked_scales(margin, softmax if objective == "multiclass" else None, n_margins, classes)


def read(request: Request) -> Forest | None:
    """The model's trees; None if there is none, or if the leaves hold linear models."""
    booster = _booster_of(request.model)
    # Like predict, this stops at the best iteration.
    head, *blocks = booster.model_to_string().partition("end of trees")[0].split("\nTree=")
    header = _fields(head)
    text = "".join(blocks[request.output :: int(header["num_tree_per_iteration"])])
    if not text or "\nis_linear=1" in text:
        return None
    features, decisions = _numbers(text, "split_feature", int), _numbers(text, "decision_type", int)
    is_categorical = (decisions & _IS_CATEGORICAL) > 0
    encode = partial(
        _encode,
        categories=booster.pandas_categorical or [],
        categorical=np.unique(features[is_categorical]),
        zero_is_missing=np.unique(features[~is_categorical & (decisions >> 2 == _ZERO_IS_MISSING)]),
    )
    trees = _trees(text, features, decisions, 1 / _n_averaged(booster, header))
    return Forest([trees], lambda x: encode(request.rows(x)))


def _booster_of(model: Any) -> Any:
    return getattr(model, "booster_", model)


def _header(model: Any) -> Fields:
    return _fields(_booster_of(model).model_to_string(num_iteration=1).partition("\nTree=")[0])


def _n_averaged(booster: Any, header: Fields) -> int:
    """What the raw score is divided by: a random forest's number of trees, or else 1."""
    if "average_output" not in header:
        return 1
    return booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()


def _fields(block: str) -> Fields:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _lines(text: str, name: str) -> list[str]:
    return re.findall(f"\n{name}=(.*)", text)


def _numbers(text: str, name: str, dtype: type = float) -> np.ndarray:
    """One field of all the trees, end to end."""
    return np.array(" ".join(_lines(text, name)).split(), dtype=dtype)


def _trees(text: str, features: Ints, decisions: Ints, weight: float) -> Tree:
    """LightGBM numbers each tree's splits from 0 up, and its leaves from -1 down.

    Here the splits of all the trees come first, and then all their leaves.
    """
    leaves, thresholds = _numbers(text, "leaf_value"), _numbers(text, "threshold")
    n_splits = _numbers(text, "num_leaves", int) - 1
    first_split = n_splits.cumsum() - n_splits
    first_leaf = len(decisions) + first_split + np.arange(len(n_splits))

    def with_leaves(of_splits: np.ndarray, filler: int = 0) -> np.ndarray:
        return np.concatenate([of_splits, np.full(len(leaves), filler)])

    def children(side: str) -> Ints:
        child = _numbers(text, side, int)
        as_leaf = first_leaf.repeat(n_splits) + ~child
        as_split = first_split.repeat(n_splits) + child
        return with_leaves(np.where(child < 0, as_leaf, as_split), -1)

    # A split that met no missing value in training takes one for 0.
    missing_left = np.where(decisions >> 2, decisions & _DEFAULT_LEFT, thresholds >= 0)
    categorical = np.flatnonzero(decisions & _IS_CATEGORICAL)
    missing_left[categorical] = 0
    # The threshold of a categorical split is the number of its set within its tree.
    n_sets = _numbers(text, "num_cat", int)
    set_numbers = (n_sets.cumsum() - n_sets).repeat(n_splits) + thresholds
    sets = list(_category_sets(text))
    return Tree(
        children("left_child"),
        children("right_child"),
        with_leaves(features),
        with_leaves(thresholds),
        with_leaves(missing_left),
        np.concatenate([np.zeros(len(decisions)), weight * leaves]),
        np.concatenate([_numbers(text, "internal_count"), _leaf_counts(text)]),
        {node: sets[int(set_numbers[node])] for node in categorical.tolist()},
        np.where(n_splits > 0, first_split, first_leaf).tolist(),
    )


def _leaf_counts(text: str) -> Floats:
    """Some releases write no count for a tree that is a single leaf."""
    return np.array(
        " ".join(line or "1" for line in _lines(text, "leaf_count")).split(), dtype=float
    )


def _category_sets(text: str) -> Iterator[tuple[int, ...]]:
    for bounds, line in zip(
        _lines(text, "cat_boundaries"), _lines(text, "cat_threshold"), strict=True
    ):
        words = np.array(line.split(), dtype=np.int64)
        yield from (codes_in(words[a:b]) for a, b in pairwise(map(int, bounds.split())))


def _encode(
    rows: Any, categories: list[list[Any]], categorical: np.ndarray, zero_is_missing: np.ndarray
) -> np.ndarray:
    if isinstance(rows, pd.DataFrame):
        rows = rows.copy(deep=False)
        columns = [
            j for j, dtype in enumerate(rows.dtypes) if isinstance(dtype, pd.CategoricalDtype)
        ]
        for column, trained in zip(columns, categories, strict=False):
            codes = rows.iloc[:, column].cat.set_categories(trained).cat.codes
            rows.isetitem(column, codes.where(codes >= 0))
        rows = rows.to_numpy(dtype=float, na_value=np.nan)
    elif sparse.issparse(rows):
        rows = rows.toarray()
    elif rows.dtype != np.float64:
        rows = rows.astype(np.float32)
    numbers = np.where(np.abs(rows) <= _ZERO_WIDTH, 0, rows).astype(float)
    numbers[:, categorical] = np.trunc(numbers[:, categorical])
    zeros = numbers[:, zero_is_missing]
    numbers[:, zero_is_missing] = np.where(zeros == 0, np.nan, zeros)
    return numbers
