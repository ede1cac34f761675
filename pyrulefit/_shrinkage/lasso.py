"""The lasso of the original RuleFit, by glmnet's cross-validation."""

import numpy as np

from pyrulefit._data.errors import parameter
from pyrulefit._data.messages import check_choice, check_integer
from pyrulefit._families.family import Feature
from pyrulefit._families.sample import Sample
from pyrulefit._shrinkage.posterior import posteriors_of
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._shrinkage.shrinkage import Fit, Run, Shrinkage
from pyrulefit._terms.design import Coding, Design

# The standard deviation of a rule of random support (Friedman and Popescu, 2008).
_TYPICAL_RULE_SD = 0.4


class Lasso(Shrinkage):
    """RuleFit's lasso, through ``cv.glmnet``. It gives a sparse model and no intervals.

    Parameters
    ----------
    n_folds : int, default=10
    choice : {"1se", "min"}, default="1se"
        The strongest penalty within one standard error of the best, or the best.

    Examples
    --------
    >>> shrinkage = Lasso(choice="min")
    """

    _name = "lasso"

    def __init__(self, *, n_folds: int = 10, choice: str = "1se") -> None:
        self.n_folds = n_folds
        self.choice = choice

    def _check(self, sample: Sample) -> None:
        sample.family.require(Feature.LASSO, "Use " + parameter("shrinkage", "auto") + ".")
        check_integer("n_folds", self.n_folds, 3)
        check_choice("choice", self.choice, ("1se", "min"))

    def _coding(self) -> Coding:
        return Coding(linear_weight=_TYPICAL_RULE_SD)

    def _workload(self) -> tuple[int, int, int]:
        return 1, 1, 0

    def _reads_rows(self, sample: Sample, n_terms: int) -> bool:
        return True

    def _fit(self, design: Design, run: Run) -> Fit:
        y = design.y
        n_uncommon = len(y) - np.unique(y, return_counts=True)[1].max()
        if n_uncommon < 3:
            raise ValueError(
                f"All but {n_uncommon} of the outcomes are equal, which is too few for the lasso's "
                'cross-validation. Use shrinkage="horseshoe".'
            )
        x = design.matrix()
        # In a balanced experiment every term can be exactly unrelated to the outcome. Then none
        # enters at any penalty, and glmnet fails.
        n_used = len(design) if np.any(np.abs(y @ x) > 1e-12 * len(y)) else 0
        fit = run.call(
            "fit_lasso",
            x=x[:, :n_used],
            y=y,
            family=design.sample.family.glmnet,
            penalized=~design.is_unpenalized[:n_used],
            n_folds=min(self.n_folds, len(y)),
            choice=self.choice,
        )
        estimate = np.pad(fit["beta"], (0, len(design) - n_used))
        problem, no_draws = Problem(design, has_ones=True), np.empty((0, len(estimate)))
        details = {"lambda": fit["lambda"]}
        return Fit(posteriors_of(problem, no_draws, {}, details, estimate=estimate), "glmnet")
