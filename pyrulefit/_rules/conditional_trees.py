"""Boosted conditional inference trees, the rule generator of the ``pre`` package."""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.messages import check_integer, check_number
from pyrulefit._data.r_random import RRandom
from pyrulefit._families.family import Point
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.conditional_splits import ConditionalSplitter
from pyrulefit._rules.rule import MAX_DEPTH, Condition, Interval, Rule, evaluate
from pyrulefit._rules.source import RuleSource
from pyrulefit._rules.tree import Node, grow_tree
from pyrulefit._study.sample import Sample

# R's way to draw a subsample takes quadratic time.
MOST_ROWS_MATCHING_R = 25_000


class ConditionalTrees(RuleSource):
    """Boosted conditional inference trees: a node splits only if a test says that it should.

    With the defaults and ``random_state=k``, these are the rules that ``pre`` grows after
    ``set.seed(k)``, for a numeric, binary, Poisson or survival outcome and up to 25,000 rows. Rows
    are drawn in proportion to any weights, and clusters are drawn whole. Several classes or causes
    each get a tree in every round.

    Parameters
    ----------
    n_trees : int, default=500
    max_depth : int, default=3
        The most conditions in a rule, up to 10.
    learning_rate : float, default=0.01
        The share of each tree's prediction that is added to the fit.
    subsample : float, default=0.5
        The share of the rows that each tree sees.
    alpha : float, default=0.05
        The level of the test, corrected for the number of predictors. 1 always splits.

    Examples
    --------
    >>> source = ConditionalTrees(n_trees=200, max_depth=2)
    """

    _name = "conditional"

    def __init__(
        self,
        *,
        n_trees: int = 500,
        max_depth: int = 3,
        learning_rate: float = 0.01,
        subsample: float = 0.5,
        alpha: float = 0.05,
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.alpha = alpha

    def _check(self) -> None:
        check_integer("n_trees", self.n_trees, 1)
        check_integer("max_depth", self.max_depth, 1, MAX_DEPTH)
        check_number("learning_rate", self.learning_rate, 0, 1, ends="[]")
        check_number("subsample", self.subsample, 0, 1, ends="(]")
        check_number("alpha", self.alpha, 0, 1, ends="(]")

    def _propose(self, sample: Sample, seed: int) -> Iterator[list[Rule]]:
        splitter = ConditionalSplitter(sample.schema, sample.x, self.alpha, sample.weights)
        eta, own_coef = sample.family.null_fit(sample)
        eta = eta.copy()  # It is updated in place, and may be a view of the study's offset.
        stream = cache(lambda: self._stream_after_subsamples(len(sample), seed))
        for tree, rows in enumerate(self._subsamples(sample, seed)):
            responses = sample.family.tree_response(
                sample, Point(eta, own_coef), is_first=tree == 0
            )
            rules = []
            for fit, response in zip(eta, responses, strict=True):
                splitter.response = response
                nodes = list(grow_tree(sample.x, rows, splitter, self.max_depth))
                # The root's second child is only the complement of its first.
                rules += [n.rule for n in nodes if n.depth > 1 or (n.depth == 1 and n.is_left)]
                fit += self.learning_rate * _prediction(nodes, sample, response, stream)
            yield rules

    def _admit(self, rules: list[Rule], seen: RuleFilter) -> list[Rule]:
        if len(seen.x) > MOST_ROWS_MATCHING_R:
            return seen.keep(rules)
        # pre looks for equal columns after printing its rules. Looking at the same columns gives
        # its list; the rules that are kept have their exact thresholds.
        printed = {c: _as_printed(c, seen.x) for c in {c for rule in rules for c in rule}}
        return [rule for rule in rules if seen.admits(tuple(map(printed.__getitem__, rule)))]

    def _subsample_size(self, n_rows: int) -> int:
        return max(1, round(self.subsample * n_rows))

    def _stream_after_subsamples(self, n_rows: int, seed: int) -> RRandom:
        """R's random stream after ``pre`` has drawn all its subsamples, as it does first."""
        stream = RRandom(seed)
        for _ in range(self.n_trees if n_rows <= MOST_ROWS_MATCHING_R else 0):
            stream.uniform(self._subsample_size(n_rows))
        return stream

    def _subsamples(self, sample: Sample, seed: int) -> Iterator[Ints]:
        n_rows, size, study = len(sample), self._subsample_size(len(sample)), sample.study
        r_stream, generator = RRandom(seed), np.random.default_rng(seed)
        if study.is_clustered or n_rows > MOST_ROWS_MATCHING_R:
            return (_subsample(sample, size, generator) for _ in range(self.n_trees))
        if study.weights is None:
            return (r_stream.subsample(n_rows, size) for _ in range(self.n_trees))
        return r_stream.weighted_subsamples(study.weights, size, self.n_trees)


def _subsample(sample: Sample, size: int, generator: np.random.Generator) -> Ints:
    study, n_rows = sample.study, len(sample)
    if study.is_simple:
        return np.sort(generator.choice(n_rows, size, replace=False, shuffle=False))
    if study.weights is None:
        return study.subsample(n_rows, size, generator)
    # Two stages with equal sampling fractions: whole clusters, and then their rows by weight.
    n_first = math.ceil(math.sqrt(size * n_rows)) if study.is_clustered else n_rows
    rows = study.subsample(n_rows, n_first, generator)
    return rows[np.argsort(generator.exponential(1 / study.weights[rows]))[:size]]


def _prediction(
    nodes: list[Node], sample: Sample, response: Floats, stream: Callable[[], RRandom]
) -> Floats:
    x, weights, leaves = sample.x, sample.weights, [node for node in nodes if node.is_leaf]

    def mean(leaf: Node) -> float:
        return (weights[leaf.rows] * response[leaf.rows]).sum() / weights[leaf.rows].sum()

    fired = evaluate([leaf.rule for leaf in leaves], x)
    if np.count_nonzero(fired) == len(x):
        return np.array(list(map(mean, leaves))) @ fired
    prediction = np.empty(len(x))
    for leaf, rows in _routed(nodes, x, np.arange(len(x)), stream()):
        prediction[rows] = mean(leaf)
    return prediction


def _routed(
    nodes: list[Node], x: Floats, rows: Ints, stream: RRandom
) -> Iterator[tuple[Node, Ints]]:
    """The rows that reach each leaf, with partykit's draws for a level that a node never saw."""
    if nodes[0].is_leaf:
        yield nodes[0], rows
        return
    start = next(k for k in range(2, len(nodes)) if nodes[k].depth == nodes[1].depth)
    left, right = nodes[1], nodes[start]
    sides = next(pair for pair in zip(left.rule, right.rule, strict=True) if pair[0] != pair[1])
    goes_left, goes_right = (side.holds(x[:, side.column][rows]) for side in sides)
    strays = np.flatnonzero(goes_left == goes_right)
    larger_share = max(len(left.rows), len(right.rows)) / len(nodes[0].rows)
    to_larger = stream.uniform(len(strays)) <= larger_share
    goes_left[strays] = to_larger == (len(left.rows) > len(right.rows))
    for to_left in (goes_left[0], not goes_left[0]):
        branch = nodes[1:start] if to_left else nodes[start:]
        yield from _routed(branch, x, rows[goes_left == to_left], stream)


def _as_printed(condition: Condition, x: Floats) -> Condition:
    """The condition as ``pre`` reads it back from 15 digits, which can move one row across it.

    A bound with tied rows stays, or the split would be lost.
    """
    if not isinstance(condition, Interval):
        return condition
    values = x[:, condition.column]
    lower, upper = _printed_bound(condition.lower, values), _printed_bound(condition.upper, values)
    return Interval(condition.column, lower, upper)


def _printed_bound(bound: float, values: Floats) -> float:
    if math.isinf(bound) or (printed := float(f"{bound:.15g}")) >= bound:
        return bound
    n_moved = np.count_nonzero(values <= bound) - np.count_nonzero(values <= printed)
    return printed if n_moved == 1 else bound
