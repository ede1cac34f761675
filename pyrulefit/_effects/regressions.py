"""The crude and the regression-adjusted estimate of a contrast, to set beside the ensemble's.

With ``sample`` the coded training rows, as ``Rows.coded(fitted)`` gives them::

    result = quiet_contrast(model, X, "smoke", measure="ratio", weights=weights)
    crude = regression_contrast(result, sample, adjusted=False)
    adjusted = regression_contrast(result, sample, adjusted=True)
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pyrulefit._data.arrays import Floats
from pyrulefit._effects.crude_risks import compares_groups_over_time, crude_estimates
from pyrulefit._effects.result import ContrastResult, Question, results_by_time, stacked_by_time
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.periods import split
from pyrulefit._families.survival.step_estimator import for_many_draws, with_step_estimator
from pyrulefit._imputation.rubin import Estimate, pooled
from pyrulefit._model.ensemble import RuleSet
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._study.effects import Effects
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample, WorkingModel
from pyrulefit._study.units import Matrix
from pyrulefit._study.variance import Variance
from pyrulefit._terms.linear import linear_terms
from pyrulefit._terms.term import Term, term_values

_STEP = 1e-6
_BASELINE_DRAWS = 400
# The standard error of a log ratio passes this only when there is no finite estimate.
_LARGEST_LOG_ERROR = 10


def regression_contrast(result: ContrastResult, sample: Sample, *, adjusted: bool) -> pd.DataFrame:
    """The rows of ``result.table``, from the family's ordinary regression on linear terms.

    The regression has every predictor if ``adjusted``, and else only the contrasted one. It has no
    interactions, so pass a result without subgroups. It is standardised over the same rows, on the
    same measure. ``lower`` and ``upper`` are a confidence interval by the delta method. Its
    variance is the corrected sandwich with weights, clusters or strata, and where the family has
    a free dispersion. With clusters the effect is averaged over the population. A ratio that has no
    finite estimate, as when one group has no event, is NaN. Crude risks of groups by a time are
    Kaplan-Meier or Aalen-Johansen estimates, and Cox's regression has Breslow's baseline. The
    hazard ratio of a period comes from a regression on that period's follow-up alone. With gaps,
    the estimates of the sample's imputations are pooled by Rubin's rules.
    """
    if parts := results_by_time(result):
        return stacked_by_time(
            {t: regression_contrast(part, sample, adjusted=adjusted) for t, part in parts.items()}
        )
    question = result._question
    columns = list(range(len(sample.schema))) if adjusted else [question.column]
    found = []
    for completed in _completions(sample, columns):
        if (period := question.measure.period) is not None:
            completed = _during(completed, question.fitted.family.cuts, period)
            if not _can_compare(question, completed):
                return question.table(np.full((3, 1, len(question.values) - 1), np.nan), [None])
        if not adjusted and compares_groups_over_time(question, completed):
            found.append(crude_estimates(question, completed))
        else:
            found.append(_regression_estimates(question, completed, columns))
    estimate, variance, freedom = pooled(Estimate(*map(np.array, zip(*found, strict=True))))
    reach = stdtrit(freedom, (1 + question.level) / 2) * np.sqrt(variance)
    return question.table(
        np.array([estimate, estimate - reach, estimate + reach]), question.subgroups
    )


def _completions(sample: Sample, columns: list[int]) -> Iterator[Sample]:
    """The sample under each imputation in turn, or under one if they agree in these columns."""
    first = sample.completed(0)
    yield first
    if any(not np.array_equal(x[:, columns], first.x[:, columns]) for x in sample.imputations):
        yield from map(sample.completed, range(1, len(sample.imputations)))


def _regression_estimates(question: Question, sample: Sample, columns: list[int]) -> Estimate:
    """The contrast in one complete table, of shape (subgroups, later values)."""
    sample = replace(
        sample, family=with_step_estimator(sample.family, sample.y, [question.measure.target])
    )
    regression = _Regression(sample, linear_terms(sample.schema, sample.x, columns, 0))
    effects = regression.effects(question, regression.steps)
    estimate = effects[..., 0]
    slopes = (effects[..., 1:] - effects[..., :1]) / regression.step_size
    variance, freedom = regression.variance(slopes)
    if question.measure.target.time is not None:
        still = np.zeros((_BASELINE_DRAWS, regression.steps.shape[1]))
        variance += regression.effects(question, still, np.random.default_rng(0)).var(axis=2)
    if question.measure.is_ratio and regression.estimates.diverges:
        estimate[np.maximum(np.sqrt(variance), np.abs(estimate)) > _LARGEST_LOG_ERROR] = np.nan
    return Estimate(estimate, variance, freedom)


def _during(sample: Sample, cuts: tuple[float, ...], period: int) -> Sample:
    """The follow-up that lies in one period, as R's ``survSplit`` cuts it."""
    members, rows = list(split(FollowUp.of(sample.y), cuts))[period]
    return replace(sample.take(members), y=rows.coded())


def _can_compare(question: Question, sample: Sample) -> bool:
    """Whether a period has an event, and still has rows at risk with each compared value."""
    values = sample.x[:, question.column]
    if not np.any(FollowUp.of(sample.y).cause == 1 + question.measure.outputs[0]):
        return False
    if sample.schema.columns[question.column].is_numeric:
        return bool(np.ptp(values))
    return bool(np.isin(question.values, values).all())


def standardised_design(terms: list[Term], x: Floats) -> tuple[Floats, Floats, Floats]:
    """The terms' values as columns of unit size, and their means and standard deviations."""
    design = term_values(terms, x).T
    centres, scales = design.mean(axis=0), design.std(axis=0)
    scales[np.ptp(design, axis=0) == 0] = np.inf
    return (design - centres) / scales, centres, scales


class _Regression:
    """A fitted regression. ``steps`` are for finite differences: none, then each coefficient's."""

    def __init__(self, sample: Sample, terms: list[Term]) -> None:
        self._sample = replace(sample, working=WorkingModel(), effects=Effects())
        self._terms = terms
        design, self._centres, self._scales = standardised_design(terms, sample.x)
        self.estimates = maximum_likelihood(self._sample, design)
        self._design = np.column_stack([np.ones(len(design)), design])
        self.step_size = _STEP * sample.family.location_and_unit(sample)[1]
        size = len(self.estimates.covariance)
        self.steps = self.step_size * np.eye(1 + size, size, -1)

    def variance(self, slopes: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of effects with these slopes in the coefficients."""
        sample = self._sample
        shape = slopes.shape[:-1]
        gradients = slopes.reshape(-1, slopes.shape[-1]).T
        contrasts = self.estimates.covariance @ gradients
        implied = np.einsum("ij,ij->j", gradients, contrasts)
        if sample.has_independent_factors and not sample.family.has_dispersion:
            return implied.reshape(shape), np.full(shape, np.inf)
        design = Matrix.of(self._design)
        variance = Variance.at(sample, self.estimates.at, {}).corrected(design)
        found = variance.of_contrasts(design, contrasts, implied)
        sandwich = np.einsum("ij,ij->j", contrasts, variance.covariance(design) @ contrasts)
        return found.variance(sandwich).reshape(shape), found.freedom.reshape(shape)

    def effects(
        self, question: Question, moves: Floats, generator: np.random.Generator | None = None
    ) -> Floats:
        """The contrast after each move, of shape (subgroups, later values, moves).

        With a ``generator``, each move also gets a random draw of any baseline hazard.
        """
        sample, fit, whole = self._sample, self.estimates, question.fitted
        best = np.column_stack([fit.intercept, fit.coef])
        coef = best[:, None] + moves[:, : best.size].reshape(-1, *best.shape).swapaxes(0, 1)
        eta = self._design @ coef.swapaxes(1, 2) + sample.offset[:, None]
        own_coef = fit.at.own + moves[:, best.size :]
        parameters = sample.family.parameters(sample, own_coef, iter([eta]), generator)
        ensembles = []
        for draws in coef:
            slopes = draws[:, 1:] / self._scales
            intercepts = draws[:, 0] - slopes @ self._centres
            posterior = Posterior(intercepts[0], slopes[0], intercepts, slopes, parameters)
            rule_set = RuleSet(np.arange(len(self._terms)), posterior)
            ensembles.append(replace(whole.ensemble, terms=self._terms, rule_sets=[rule_set]))
        fitted = replace(whole.with_sums(ensembles), noise=None)
        family = sample.family if generator is None else for_many_draws(sample.family)
        return question.draws(replace(fitted, family=family))[0]
