"""Boosted conditional inference trees, the rule generator of the ``pre`` package."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from pyrulefit._data.arrays import Ints
from pyrulefit._data.messages import check_choice, check_integer, check_number
from pyrulefit._data.r_random import RRandom
from pyrulefit._data.sample import Sample
from pyrulefit._rules.conditional_splits import ConditionalSplitter
from pyrulefit._rules.linear_fit import linear_residuals
from pyrulefit._rules.rule import MAX_DEPTH, Rule, evaluate
from pyrulefit._rules.source import RuleSource
from pyrulefit._rules.tree import grow_tree

# R's way to draw a subsample takes quadratic time.
MOST_ROWS_MATCHING_R = 25_000


class ConditionalTrees(RuleSource):
    """Boosted conditional inference trees: a node splits only if a test says that it should.

    With the defaults and ``random_state=k``, these are the rules that ``pre`` grows after
    ``set.seed(k)``, for up to 25,000 rows.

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
    on_residuals : bool, default=False
        Grow the trees on the residuals of a linear fit, so that rules need not imitate slopes.

    Examples
    --------
    >>> source = ConditionalTrees(n_trees=200, max_depth=2)
    """

    def __init__(
        self,
        *,
        n_trees: int = 500,
        max_depth: int = 3,
        learning_rate: float = 0.01,
        subsample: float = 0.5,
        alpha: float = 0.05,
        on_residuals: bool = False,
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.alpha = alpha
        self.on_residuals = on_residuals

    def _check(self) -> None:
        check_integer("n_trees", self.n_trees, 1)
        check_integer("max_depth", self.max_depth, 1, MAX_DEPTH)
        check_number("learning_rate", self.learning_rate, 0, 1, ends="[]")
        check_number("subsample", self.subsample, 0, 1, ends="(]")
        check_number("alpha", self.alpha, 0, 1, ends="(]")
        check_choice("on_residuals", self.on_residuals, (False, True))

    def _propose(self, sample: Sample, seed: int) -> Iterator[list[Rule]]:
        sample = linear_residuals(sample) if self.on_residuals else sample
        splitter = ConditionalSplitter(sample.schema, sample.x, self.alpha)
        fit = np.full(len(sample), logit(sample.y.mean()) if sample.binary else sample.y.mean())
        for rows in self._subsamples(len(sample), seed):
            splitter.response = sample.y - (expit(fit) if sample.binary else fit)
            nodes = list(grow_tree(sample.x, rows, splitter, self.max_depth))
            # The root's second child is only the complement of its first.
            yield [n.rule for n in nodes if n.depth > 1 or (n.depth == 1 and n.is_left)]
            leaves = [node for node in nodes if node.is_leaf]
            means = [splitter.response[leaf.rows].sum() / len(leaf.rows) for leaf in leaves]
            fired = evaluate([leaf.rule for leaf in leaves], sample.x)
            fit += self.learning_rate * (np.array(means) @ fired)

    def _subsamples(self, n_rows: int, seed: int) -> Iterator[Ints]:
        size = max(1, round(self.subsample * n_rows))
        r_stream, generator = RRandom(seed), np.random.default_rng(seed)
        for _ in range(self.n_trees):
            if n_rows <= MOST_ROWS_MATCHING_R:
                yield r_stream.subsample(n_rows, size)
            else:
                yield np.sort(generator.choice(n_rows, size, replace=False, shuffle=False))
