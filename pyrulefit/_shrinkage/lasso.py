"""The lasso of the original RuleFit, by glmnet's cross-validation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_choice, check_integer, count
from pyrulefit._families.family import Feature
from pyrulefit._shrinkage.posterior import posteriors_of
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._shrinkage.shrinkage import Fit, Run, Shrinkage
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Coding, Design

# The standard deviation of a rule of random support (Friedman and Popescu, 2008).
_TYPICAL_RULE_SD = 0.4


class Lasso(Shrinkage):
    """RuleFit's lasso, through ``cv.glmnet``. It gives a sparse model and no intervals.

    A survival model's folds are scored by Efron's deviance, where ``cv.glmnet`` uses Breslow's.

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
        sample = design.sample
        problem, x = Problem(design, has_ones=True), design.matrix()
        outcomes = sample.family.for_glmnet(
            replace(sample, y=design.y) if _is_scaled(sample) else sample
        )
        self._check_rows(sample, outcomes)
        # In a balanced experiment every term can be exactly unrelated to the outcome. Then none
        # enters at any penalty, and glmnet fails.
        scores = sample.expand(sample.family.null_fit(sample)).score @ x / design.y_sd
        n_used = len(design) if np.any(np.abs(scores) > 1e-12 * len(x)) else 0
        if design.is_unpenalized[:n_used].all():
            # With nothing to shrink, glmnet has no path to follow.
            fit = maximum_likelihood(sample, x[:, :n_used])
            coef = np.column_stack([fit.intercept - design.y_mean, fit.coef]) / design.y_sd
            coef, penalty = np.pad(coef, [(0, 0), (0, len(design) - n_used)]), np.zeros(1)
        else:
            fits = [self._cross_validated(design, x, outcome, run) for outcome in outcomes]
            coef, penalty = (
                np.concatenate([fit[key] for fit in fits]) for key in ("beta", "lambda")
            )
        no_draws, details = np.empty((0, coef.size)), {"lambda": penalty}
        return Fit(posteriors_of(problem, no_draws, {}, details, estimate=coef.ravel()), "glmnet")

    def _check_rows(self, sample: Sample, outcomes: list[dict[str, Any]]) -> None:
        cure = "Use " + parameter("shrinkage", "horseshoe") + "."
        for outcome in outcomes:
            counts = np.bincount(outcome["kind"].astype(int), minlength=2)[1:]
            if (fewest := counts.min()) < 3:
                rarity = (
                    f"All but {fewest} of the outcomes are equal"
                    if outcome["least"] == 1
                    else f"The rarest class or event occurs in {count(fewest, 'row')}"
                )
                problem = f"{rarity}, which is too few for the lasso's cross-validation."
                raise InputError(problem, cure)
        if 0 < sample.study.n_clusters < 3:
            raise InputError("The lasso's cross-validation needs at least 3 clusters.", cure)

    def _cross_validated(
        self, design: Design, x: Floats, outcome: dict[str, Any], run: Run
    ) -> Mapping[str, np.ndarray]:
        sample, study = design.sample, design.sample.study
        has_offset = not _is_scaled(sample) and (study.offset is not None or design.y_mean != 0)
        return run.call(
            "fit_lasso",
            x=x,
            outcome=outcome,
            penalized=~design.is_unpenalized,
            n_folds=min(self.n_folds, study.n_blocks or len(sample)),
            choice=self.choice,
            weights=study.weights,
            offset=sample.offset + design.y_mean if has_offset else None,
            clusters=None if study.blocks is None else study.blocks + 1,
        )


def _is_scaled(sample: Sample) -> bool:
    """Whether the outcome itself is standardised, less any offset."""
    return sample.family.supports(Feature.GAUSSIAN_NOISE)
