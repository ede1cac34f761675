"""Testing each predictor and each strong pair, at the end of a fit.

A test takes the predictor's own part out of the fit, and asks whether the residuals then follow a
fixed basis of that predictor, beyond what the other predictors' bases explain. The ensemble
supplies the rest of the signal, however it is shaped. The prior plays no part in the tested
direction, so the z-scores are standard normal under the null, whatever the other effects are.
"""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._study.sample import Sample
from pyrulefit._verdict.bases import is_smooth, pair_basis, predictor_basis
from pyrulefit._verdict.components import FittedTerms, Team, fitted_parts, strongest_pairs
from pyrulefit._verdict.evidence import Evidence, smooth_p_value
from pyrulefit._verdict.nuisance import (
    Plan,
    basis_sizes,
    freedom_and_inflation,
    make_plan,
    varies_between_clusters,
)
from pyrulefit._verdict.scores import Adjusted, Scorer

MOST_IMPUTATIONS = 5
# The tests of a larger table use a random choice of its rows, with at most so many cells.
_MOST_CELLS = 3_000_000
_LEAST_ROWS_KEPT = 5000
_MOST_PAIRS = 12
_TESTS_PER_BATCH = 60
# A predictor can matter through an interaction alone. This share of the level is kept for that.
_SHARE_FOR_PAIRS = 0.05


class _Scores(NamedTuple):
    """One output's results in one imputation: each test's z-scores, and the joint trends."""

    z_scores: list[Floats]
    estimates: Floats
    covariances: Floats


def gather_evidence(
    ensembles: Sequence[FittedTerms], completed: Sequence[Sample], named: Sequence[int] = ()
) -> list[Evidence]:
    """The tests of each output. ``completed`` has the training rows once for each imputation.

    ``named`` has any exposure and then its modifiers, whose tests are not adjusted for a search.
    """
    first = completed[0]
    if len(first) > (most := max(_LEAST_ROWS_KEPT, _MOST_CELLS // len(first.schema))):
        rows = first.study.subsample(len(first), most, np.random.default_rng(0))
        completed = [sample.take(rows) for sample in completed]
    named_pairs = [tuple(sorted((named[0], modifier))) for modifier in named[1:]]
    pairs = list(dict.fromkeys([*named_pairs, *strongest_pairs(ensembles, _MOST_PAIRS)]))
    is_between, plan, results = varies_between_clusters(completed[0]), None, []
    for sample in completed:
        eta = np.array([ensemble.predict(sample.x) for ensemble in ensembles])
        scorer = Scorer.of(sample, eta, ensembles[0].auxiliary_estimates)
        bases = _bases(sample, pairs, basis_sizes(sample, is_between))
        parts = scorer.attenuation * fitted_parts(ensembles, sample.x, pairs)
        if plan is None:
            information = scorer.sample.expand(scorer.at).information.sum(axis=1)
            scaled = parts * np.sqrt(information / scorer.dispersion)[:, None, None]
            plan = make_plan(sample, bases, scaled, pairs, is_between)
        results.append(_score(scorer, plan, bases, parts))
    assert plan is not None
    return [_pool(completed[0], plan, scores, named) for scores in zip(*results, strict=True)]


def _bases(sample: Sample, pairs: Sequence[Team], sizes: Ints) -> list[Floats]:
    columns = sample.schema.columns
    bases = list(map(predictor_basis, columns, sample.x.T, sizes))
    for a, b in pairs:
        bases.append(pair_basis(bases[a], bases[b], (is_smooth(columns[a]), is_smooth(columns[b]))))
    return bases


def _score(scorer: Scorer, plan: Plan, bases: list[Floats], parts: Floats) -> list[_Scores]:
    """Each output's z-scores, in batches so that a wide table needs no full Gram matrix."""
    sample, n_outputs = scorer.sample, len(parts)
    ones = np.ones((int(sample.family.has_intercept), len(sample)))
    allowed = np.vstack([ones, *(b[:n] for b, n in zip(bases, plan.n_allowed, strict=True))])
    starts = len(ones) + np.cumsum(plan.n_allowed) - plan.n_allowed
    trended = _trend_columns(plan)
    freedom, inflation = freedom_and_inflation(sample, plan)
    size = (1 + len(trended), len(trended))
    results = [_Scores([], np.zeros(size), np.zeros((2, size[1], size[1]))) for _ in parts]
    for first in range(0, len(bases), _TESTS_PER_BATCH):
        batch = range(first, min(first + _TESTS_PER_BATCH, len(bases)))
        further = [bases[team][plan.n_allowed[team] :] for team in batch]
        columns = np.vstack([allowed, *further, *parts[:, first : batch.stop]])
        derivatives, width = scorer.derivatives(columns.T), len(columns)
        by_output = np.add.outer(width * np.arange(n_outputs), np.arange(len(allowed))).ravel()
        nuisance = np.r_[by_output, n_outputs * width : len(derivatives.score)]
        adjusted = Adjusted(derivatives, nuisance)
        ends = len(allowed) + np.cumsum([len(vectors) for vectors in further])
        for output, result in enumerate(results):
            slopes = adjusted.inverse[output * len(allowed) + starts[trended]]
            for k, team in enumerate(batch):
                inside = starts[team] + np.arange(plan.n_allowed[team])
                tested = output * width + np.r_[inside, ends[k] - len(further[k]) : ends[k]]
                part = output * width + ends[-1] + output * len(batch) + k
                z_scores, effects = adjusted.z_scores(
                    tested, part, output * width + _products_with(team, plan, starts)
                )
                z_scores /= np.sqrt(np.maximum(1, inflation[team] * effects))
                result.z_scores.append(_as_normal(z_scores, freedom[team]))
                result.estimates[1:][trended == team] = (
                    slopes @ derivatives.information[nuisance, part]
                )
            if first == 0:
                result.estimates[0] = slopes @ derivatives.score[nuisance]
                result.covariances[:] = slopes[:, output * len(allowed) + starts[trended]]
                if derivatives.variance is not None:
                    result.covariances[1] = (
                        slopes @ derivatives.variance[np.ix_(nuisance, nuisance)] @ slopes.T
                    )
    return results


def _products_with(predictor: int, plan: Plan, starts: Ints) -> Ints:
    """The nuisance columns of its pairs, which would hide much of a rare predictor's effect."""
    first = len(starts) - len(plan.pairs)
    teams = [first + k for k, pair in enumerate(plan.pairs) if predictor in pair]
    return np.array([starts[t] + k for t in teams for k in range(plan.n_allowed[t])], dtype=int)


def _trend_columns(plan: Plan) -> Ints:
    return np.flatnonzero(plan.n_allowed[: len(plan.n_allowed) - len(plan.pairs)])


def _as_normal(t_scores: Floats, freedom: float) -> Floats:
    return -np.sign(t_scores) * ndtri(np.maximum(stdtr(freedom, -np.abs(t_scores)), 1e-300))


def _pool(
    sample: Sample, plan: Plan, imputations: Sequence[_Scores], named: Sequence[int]
) -> Evidence:
    smooth = [is_smooth(column) for column in sample.schema.columns]
    n_predictors = len(smooth)
    smooth += [smooth[a] and smooth[b] for a, b in plan.pairs]
    by_test = zip(*(scores.z_scores for scores in imputations), strict=True)
    p_values = np.array(
        [_p_value(z_scores, flag) for z_scores, flag in zip(by_test, smooth, strict=True)]
    )
    alone, pairs = p_values[:n_predictors], np.array(plan.pairs, dtype=int).reshape(-1, 2)
    # Most interactions are between predictors that matter alone, so those pairs get half of the
    # level. The tests of main effects are independent of those of products.
    is_clear = alone * n_predictors <= 0.05
    of_all, of_clear = 2 / max(1, comb(n_predictors, 2)), 2 / max(1, comb(is_clear.sum(), 2))
    shares = (of_all + of_clear * is_clear[pairs].all(axis=1)) / 4
    adjusted = np.minimum(1, p_values[n_predictors:] / shares)
    predictors = alone / (1 - _SHARE_FOR_PAIRS)
    through_pairs = adjusted / (_SHARE_FOR_PAIRS * n_predictors)
    for side in pairs.T:
        np.minimum.at(predictors, side, np.where(adjusted < _SHARE_FOR_PAIRS, through_pairs, 1))
    predictors[list(named[:1])] = alone[list(named[:1])]
    adjusted[: len(named[1:])] = p_values[n_predictors:][: len(named[1:])]
    trended = _trend_columns(plan)
    return Evidence(
        np.minimum(1, predictors),
        pairs,
        adjusted,
        trended,
        np.array([scores.estimates for scores in imputations]),
        np.mean([scores.covariances for scores in imputations], axis=0),
        freedom_and_inflation(sample, plan)[0][trended],
    )


def _p_value(imputations: Sequence[Floats], is_ordered: bool) -> float:
    """One test's p-value, with the variance between imputations added by Rubin's rules."""
    z_scores = np.array([scores[: min(map(len, imputations))] for scores in imputations])
    if not z_scores.any():
        return 1.0
    pooled = z_scores.mean(axis=0)
    if len(z_scores) > 1:
        pooled /= np.sqrt(1 + (1 + 1 / len(z_scores)) * z_scores.var(axis=0, ddof=1))
    if is_ordered:
        return smooth_p_value(pooled)
    return float(chdtrc(np.count_nonzero(pooled), pooled @ pooled))
