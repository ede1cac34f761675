"""Rule sources that grow scikit-learn's regression trees."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from pyrulefit._data.messages import check_choice, check_integer, check_number
from pyrulefit._rules.cart import CartGrower, in_safe_units
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.linear_fit import linear_residuals
from pyrulefit._rules.rule import MAX_DEPTH, Rule
from pyrulefit._rules.source import RuleSource
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample

_FOREST = {"max_features": 1 / 3, "min_samples_leaf": 5}


class _CartSource(RuleSource):
    n_trees: int
    max_depth: int | None
    subsample: float | None
    min_support: float

    def _check(self) -> None:
        check_integer("n_trees", self.n_trees, 1)
        check_number("min_support", self.min_support, 0, 0.5)
        if self.max_depth is not None:
            check_integer("max_depth", self.max_depth, 1, MAX_DEPTH)
        if self.subsample is not None:
            check_number("subsample", self.subsample, 0, 1, ends="(]")

    def _admit(self, rules: list[Rule], seen: RuleFilter) -> list[Rule]:
        return seen.keep(rules, self.min_support)

    def _propose(self, sample: Sample, seed: int) -> Iterator[list[Rule]]:
        outputs = range(sample.family.n_outputs)
        for trees in zip(
            *(self._grow(LeastSquares.of(sample, k), seed) for k in outputs), strict=True
        ):
            yield [rule for tree in trees for rule in tree]

    @abstractmethod
    def _grow(self, working: LeastSquares, seed: int) -> Iterator[list[Rule]]:
        """The rules of one tree after another, for one output's working response."""

    def _size(self, random_leaves: int) -> dict[str, int]:
        if self.max_depth is None:
            return {"max_leaf_nodes": random_leaves, "max_depth": MAX_DEPTH}
        return {"max_depth": self.max_depth}


def _random_size(generator: np.random.Generator) -> int:
    return 2 + int(generator.exponential(2))


class BoostedTrees(_CartSource):
    """Gradient-boosted regression trees, as the ``horserule`` package grows them.

    Parameters
    ----------
    n_trees : int, default=250
    max_depth : int or None, default=None
        None gives each tree a random size, mostly of one or two splits.
    learning_rate : float, default=0.01
    subsample : float or None, default=None
        The share of the rows that each tree sees. None takes 11√n + 1 of the n rows.
    min_support : float, default=0.025
        Drop a rule that holds, or fails, for less than this share of the rows.
    on_residuals : bool, default=False
        Grow the trees on the residuals of a linear fit.

    Examples
    --------
    >>> horserule_rules = [RandomForest(), BoostedTrees()]
    """

    _name = "boosted"

    def __init__(
        self,
        *,
        n_trees: int = 250,
        max_depth: int | None = None,
        learning_rate: float = 0.01,
        subsample: float | None = None,
        min_support: float = 0.025,
        on_residuals: bool = False,
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.min_support = min_support
        self.on_residuals = on_residuals

    def _check(self) -> None:
        super()._check()
        check_number("learning_rate", self.learning_rate, 0, 1, ends="[]")
        check_choice("on_residuals", self.on_residuals, (False, True))

    def _grow(self, working: LeastSquares, seed: int) -> Iterator[list[Rule]]:
        generator = np.random.default_rng(seed)
        grower = CartGrower(working, generator)
        y = working.y
        residual = in_safe_units(linear_residuals(working) if self.on_residuals else y - y.mean())
        for _ in range(self.n_trees):
            rows = grower.subsample(self.subsample)
            size = self._size(_random_size(generator) // 2 + 1)
            tree, grown = grower.grow(rows, residual[rows], min_samples_leaf=10, **size)
            residual = residual - self.learning_rate * tree.predict(grower.features)
            yield grown


class RandomForest(_CartSource):
    """Small random-forest trees, as the ``horserule`` package grows them.

    Parameters
    ----------
    n_trees : int, default=250
    max_depth : int or None, default=None
        None gives each tree a random size, mostly of two to five leaves.
    subsample : float or None, default=None
        The share of the rows that each tree sees. None takes 11√n + 1 of the n rows.
    min_support : float, default=0.025
        Drop a rule that holds, or fails, for less than this share of the rows.
    on_residuals : bool, default=False
        Grow the trees on the residuals of a linear fit.

    Examples
    --------
    >>> source = RandomForest(n_trees=100, max_depth=2)
    """

    _name = "forest"

    def __init__(
        self,
        *,
        n_trees: int = 250,
        max_depth: int | None = None,
        subsample: float | None = None,
        min_support: float = 0.025,
        on_residuals: bool = False,
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.subsample = subsample
        self.min_support = min_support
        self.on_residuals = on_residuals

    def _check(self) -> None:
        super()._check()
        check_choice("on_residuals", self.on_residuals, (False, True))

    def _grow(self, working: LeastSquares, seed: int) -> Iterator[list[Rule]]:
        generator = np.random.default_rng(seed)
        grower = CartGrower(working, generator)
        response = in_safe_units(linear_residuals(working) if self.on_residuals else working.y)
        for _ in range(self.n_trees):
            rows = grower.subsample(self.subsample)
            size = self._size(_random_size(generator))
            yield grower.grow(rows, response[rows], **_FOREST, **size)[1]


class SmoothingForest(_CartSource):
    """Trees grown on fresh outcomes simulated from a forest, as in RuleSHAP (arXiv:2505.00571).

    A random forest is fitted to the residuals of a linear fit. Each rule tree then sees a
    bootstrap sample whose outcome is the forest's out-of-bag prediction plus new noise, so that
    its rules follow the signal and not the observed errors. Every subset of a path's conditions
    is a rule.

    Parameters
    ----------
    n_trees : int, default=150
    max_depth : int, default=3
    min_support : float, default=0.025
        Drop a rule that holds, or fails, for less than this share of the rows.

    Examples
    --------
    >>> source = SmoothingForest(n_trees=50)
    """

    subsample = None

    _name = "smoothing"

    def __init__(
        self, *, n_trees: int = 150, max_depth: int = 3, min_support: float = 0.025
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.min_support = min_support

    def _check(self) -> None:
        super()._check()
        check_integer("max_depth", self.max_depth, 1, MAX_DEPTH)

    def _grow(self, working: LeastSquares, seed: int) -> Iterator[list[Rule]]:
        generator, n_rows = np.random.default_rng(seed), len(working)
        grower = CartGrower(working, generator)
        residual = in_safe_units(linear_residuals(working))
        grower.rank_levels(np.arange(n_rows), residual)
        forest = RandomForestRegressor(100, oob_score=True, random_state=seed, **_FOREST)
        smooth = forest.fit(grower.features, residual, grower.weights).oob_prediction_
        noise_sd = np.sqrt(np.mean((residual - smooth) ** 2))
        for _ in range(self.n_trees):
            rows = generator.integers(n_rows, size=n_rows)
            simulated = generator.normal(smooth[rows], noise_sd)
            _, paths = grower.grow(rows, simulated, max_depth=self.max_depth, **_FOREST)
            yield [
                part
                for path in paths
                for k in range(len(path))
                for part in combinations(path, k + 1)
            ]
