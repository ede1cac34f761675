"""Conditional inference trees (Redelmeier, Jullum and Aas, 2020), for mixed data."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.messages import check_integer, check_number
from pyrulefit._rules.conditional_splits import MIN_LEAF, MIN_SPLIT
from pyrulefit._rules.tree import Node, Split, grow_tree, grow_trees
from pyrulefit._shapley.approaches.approach import (
    Sampler,
    Setting,
    Steps,
    Stepwise,
    batch_size,
    check_n_samples,
)
from pyrulefit._shapley.approaches.completions import N_BATCHES, Completion, Draws, Leaves
from pyrulefit._shapley.approaches.ctree_splits import JointSplitter, Limits
from pyrulefit._shapley.approaches.sobol import uniforms

_MOST_COLUMNS = 1000


class CTree(Stepwise):
    """Conditional values for numbers and factors, from the background rows in a row's leaf.

    For each coalition, one tree predicts all the unknown predictors from the known. Every row of
    the leaf counts once, so nothing is sampled. It takes at most 1,000 columns, with one for each
    level of a factor.

    Parameters
    ----------
    alpha : float, default=0.05
        The level of the test that a split must pass, corrected for the number of predictors.
    min_split : int, default=20
        The fewest rows in a node that is split.
    min_leaf : int, default=7
    n_samples : int, default=256
        Only within ``Causal``, which samples: draws for each row and coalition.

    Examples
    --------
    >>> approach = CTree(min_leaf=30)
    """

    _name = "ctree"
    _takes_factors = True

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        min_split: int = MIN_SPLIT,
        min_leaf: int = MIN_LEAF,
        n_samples: int = 256,
    ) -> None:
        self.alpha = alpha
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.n_samples = n_samples

    def _check(self) -> None:
        check_number("alpha", self.alpha, 0, 1, ends="(]")
        check_integer("min_split", self.min_split, 2)
        check_integer("min_leaf", self.min_leaf, 1)
        check_n_samples(self.n_samples)

    def _splitter(self, setting: Setting) -> JointSplitter:
        width = sum(len(c.levels) if c.kind == "factor" else 1 for c in setting.schema.columns)
        if width > _MOST_COLUMNS:
            raise ValueError(
                f"The approach 'ctree' takes at most {_MOST_COLUMNS:,} columns, with one for each "
                f'level of a factor, and there are {width:,}. Merge rare levels, or use "gaussian".'
            )
        limits = Limits(self.alpha, self.min_split, self.min_leaf)
        return JointSplitter(setting.schema, setting.background, limits)

    def _fit(self, setting: Setting) -> Sampler:
        return _LeafSampler(setting, self._splitter(setting))

    def _fit_steps(self, setting: Setting, steps: Steps) -> Sampler:
        return _StepSampler(setting, self._splitter(setting), self.n_samples, steps)


class _LeafSampler(Sampler):
    """The explained rows are stacked below the background, and only their branches are grown."""

    def __init__(self, setting: Setting, splitter: JointSplitter) -> None:
        self._background, self._splitter = setting.background, splitter
        self._stacked = np.asfortranarray(np.vstack([setting.background, setting.x]))
        self._leaf_of: dict[bytes, Ints] = {}
        self.cells_per_row = len(setting.background)

    def complete_all(self, coalitions: Mask, rows: slice) -> Iterator[Completion]:
        for part in row_chunks(len(coalitions), len(self._stacked)):
            self._grow(coalitions[part])
            yield from super().complete_all(coalitions[part], rows)

    def complete(self, known: Mask, rows: slice) -> Completion:
        leaf_of, n = self._leaf_of[known.tobytes()], len(self._background)
        leaves, set_of = np.unique(leaf_of[n:][rows], return_inverse=True)
        members = leaf_of[:n] == leaves[:, None]
        return Leaves(self._background, members / members.sum(axis=1, keepdims=True), set_of)

    def _grow(self, coalitions: Mask) -> None:
        new = coalitions[[known.tobytes() not in self._leaf_of for known in coalitions]]
        n, every = len(self._background), np.arange(len(self._stacked))

        def find_splits(asked: list[tuple[int, Ints]]) -> list[Split | None]:
            known = new[[tree for tree, _ in asked]]
            nodes = [rows[: rows.searchsorted(n) if rows[-1] >= n else 0] for _, rows in asked]
            return self._splitter(nodes, known, ~known)

        # A leaf is labelled by its first row, which is in the background.
        leaf_of = np.empty((len(new), len(every)), dtype=np.min_scalar_type(n))
        for tree, node in grow_trees(self._stacked, [every] * len(new), find_splits, math.inf):
            if node.is_leaf:
                leaf_of[tree][node.rows] = node.rows[0]
        self._leaf_of.update(zip((known.tobytes() for known in new), leaf_of, strict=True))


class _Tree(NamedTuple):
    """The splits in the order of growth, and each leaf's background rows."""

    splits: list[Split | None]
    leaves: list[Ints]

    def leaves_of(self, x: Floats) -> Iterator[tuple[Node, Ints]]:
        replay = iter(self.splits)
        nodes = grow_tree(x, np.arange(len(x)), lambda _: next(replay), math.inf)
        return zip((node for node in nodes if node.is_leaf), self.leaves, strict=True)


class _StepSampler(Sampler):
    """Each step draws a background row from the leaf that the values so far lead to."""

    n_batches = N_BATCHES

    def __init__(
        self, setting: Setting, splitter: JointSplitter, n_samples: int, steps: Steps
    ) -> None:
        self._setting, self._splitter, self._steps = setting, splitter, steps
        self._size = batch_size(n_samples)
        self._trees: dict[bytes, _Tree] = {}
        self.cells_per_row = self._size * N_BATCHES * len(setting.schema)

    def complete_all(self, coalitions: Mask, rows: slice) -> Iterator[Completion]:
        steps = [np.array(step) for known in coalitions for step in self._steps(known)]
        new = list({s.tobytes(): s for s in steps if s.tobytes() not in self._trees}.values())
        for part in row_chunks(len(new), len(self._setting.background)):
            self._grow(np.array(new[part]))
        return super().complete_all(coalitions, rows)

    def complete(self, known: Mask, rows: slice) -> Completion:
        x, steps = self._setting.x[rows], self._steps(known)
        shares = uniforms(len(steps), self._size, self._setting.generator(known))
        filled = x.T.repeat(shares[0].size, axis=1)
        for step, step_shares in zip(steps, shares, strict=True):
            share = np.tile(step_shares.ravel(), len(x))
            drawn = np.empty(filled.shape[1], dtype=np.intp)
            for node, members in self._trees[np.array(step).tobytes()].leaves_of(filled.T):
                drawn[node.rows] = members[(share[node.rows] * len(members)).astype(np.intp)]
            filled[step[1]] = self._setting.background.T[step[1]].take(drawn, axis=1)
        return Draws(known, filled[~known].reshape(-1, len(x), *shares.shape[1:]))

    def _grow(self, steps: Mask) -> None:
        """``steps`` is (trees, 2, predictors): what is given, and what is drawn."""
        background = np.asfortranarray(self._setting.background)
        trees = [_Tree([], []) for _ in steps]

        def find_splits(asked: list[tuple[int, Ints]]) -> list[Split | None]:
            asked_steps = steps[[tree for tree, _ in asked]]
            splits = self._splitter(
                [rows for _, rows in asked], asked_steps[:, 0], asked_steps[:, 1]
            )
            for (tree, _), split in zip(asked, splits, strict=True):
                trees[tree].splits.append(split)
            return splits

        roots = [np.arange(len(background))] * len(steps)
        for tree, node in grow_trees(background, roots, find_splits, math.inf):
            if node.is_leaf:
                # Sorted by what is drawn, evenly spread numbers give evenly spread draws.
                order = np.lexsort(background[node.rows].T[steps[tree, 1]])
                trees[tree].leaves.append(node.rows[order])
        self._trees.update(zip((step.tobytes() for step in steps), trees, strict=True))
