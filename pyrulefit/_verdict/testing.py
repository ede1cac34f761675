"""Testing each predictor and each strong pair, at the end of a fit.

A test takes the predictor's own component out of the fit, and asks whether the residuals then
follow a fixed basis of that predictor, beyond what the other predictors' bases explain. The
ensemble supplies the rest of the signal, whatever its shape. The prior plays no part in the tested
direction, so the z-scores are standard normal under the null, whatever the other effects are.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import comb

import numpy as np
from scipy.special import chdtrc

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._families.family import Point
from pyrulefit._imputation.rubin import pooled_z_scores
from pyrulefit._study.sample import Sample
from pyrulefit._study.variance import Variance
from pyrulefit._verdict.bases import is_smooth, pair_basis, predictor_basis
from pyrulefit._verdict.components import FittedTerms, Team, fitted_components, strongest_pairs
from pyrulefit._verdict.evidence import Evidence, smooth_p_value
from pyrulefit._verdict.nuisance import Nuisance, basis_sizes, choose_nuisance
from pyrulefit._verdict.z_scores import Scores, scores_of

MOST_IMPUTATIONS = 10
# The tests of a larger table use a random choice of its rows, with at most so many cells.
_MOST_CELLS = 3_000_000
_LEAST_ROWS_KEPT = 5000
_MOST_PAIRS = 12
# A predictor can matter through an interaction alone. This share of the level is kept for that.
_SHARE_FOR_PAIRS = 0.05


def gather_evidence(
    ensembles: Sequence[FittedTerms],
    completed: Sequence[Sample],
    overfit: Floats,
    named: Sequence[int] = (),
) -> list[Evidence]:
    """The tests of each output. ``completed`` has the training rows once for each imputation.

    ``overfit`` is the fit's leverage correction, as in ``Variance``. ``named`` has any exposure
    and then its modifiers, whose tests are not adjusted for multiplicity.
    """
    completed, overfit = affordable_rows(completed, overfit)
    first = completed[0]
    named_pairs = [tuple(sorted((named[0], modifier))) for modifier in named[1:]]
    pairs = list(
        dict.fromkeys([*named_pairs, *strongest_pairs(ensembles, completed[0].x, _MOST_PAIRS)])
    )
    # Each competing cause has tests of the size that its own events allow.
    counts = completed[0].family.informative_counts(completed[0].y)
    tests = {n: _scores(ensembles, completed, overfit, pairs, n) for n in set(counts)}
    return [
        _pool(first, tests[n][0], [scores[output] for scores in tests[n][1]], named)
        for output, n in enumerate(counts)
    ]


def affordable_rows(
    completed: Sequence[Sample], overfit: Floats, tests_per_predictor: int = 1
) -> tuple[Sequence[Sample], Floats]:
    first = completed[0]
    most = max(_LEAST_ROWS_KEPT, _MOST_CELLS // len(first.schema) // tests_per_predictor)
    if len(first) <= most:
        return completed, overfit
    rows = first.study.subsample(len(first), most, np.random.default_rng(0))
    return [sample.take(rows) for sample in completed], overfit[:, rows]


def _scores(
    ensembles: Sequence[FittedTerms],
    completed: Sequence[Sample],
    overfit: Floats,
    pairs: Sequence[Team],
    n_informative: float,
) -> tuple[Nuisance, list[list[Scores]]]:
    """The nuisance columns, and for each imputation the scores of every output."""
    sizes, nuisance, results = basis_sizes(completed[0], n_informative), None, []
    for sample in completed:
        variance = replace(variance_at_fit(ensembles, sample), overfit=overfit)
        bases = _bases(sample, pairs, sizes)
        components = fitted_components(ensembles, sample.x, pairs)
        if nuisance is None:
            precision = variance.expansion.information.sum(axis=1)[:, None, None]
            in_errors = components * np.sqrt(precision)
            nuisance = choose_nuisance(sample, bases, in_errors, pairs, n_informative)
        results.append(scores_of(variance, nuisance, bases, components))
    assert nuisance is not None
    return nuisance, results


def variance_at_fit(ensembles: Sequence[FittedTerms], sample: Sample) -> Variance:
    # Each test finds its own design effect.
    sample = replace(sample, working=replace(sample.working, design_effect=1.0))
    estimates = ensembles[0].auxiliary_estimates
    eta = np.array([ensemble.predict(sample.x) for ensemble in ensembles]) + sample.offset
    return Variance.at(sample, Point(eta, sample.family.own_coefficients(estimates)), estimates)


def _bases(sample: Sample, pairs: Sequence[Team], sizes: Ints) -> list[Floats]:
    columns = sample.schema.columns
    bases = list(map(predictor_basis, columns, sample.x.T, sizes))
    for a, b in pairs:
        bases.append(pair_basis(bases[a], bases[b], (is_smooth(columns[a]), is_smooth(columns[b]))))
    return bases


def _pool(
    sample: Sample, nuisance: Nuisance, imputations: Sequence[Scores], named: Sequence[int]
) -> Evidence:
    smooth = [is_smooth(column) for column in sample.schema.columns]
    n_predictors = len(smooth)
    smooth += [smooth[a] and smooth[b] for a, b in nuisance.pairs]
    p_values = np.array([p_value(imputations, test, flag) for test, flag in enumerate(smooth)])
    alone, pairs = p_values[:n_predictors], np.array(nuisance.pairs, dtype=int).reshape(-1, 2)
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
    trended = nuisance.trend_columns
    return Evidence(
        np.minimum(1, predictors),
        pairs,
        adjusted,
        trended,
        np.array([scores.estimates for scores in imputations]),
        np.mean([scores.covariances for scores in imputations], axis=0),
        np.min([scores.freedom for scores in imputations], axis=0),
    )


def p_value(imputations: Sequence[Scores], test: int, is_ordered: bool) -> float:
    """One test's p-value, pooled over the imputations by Rubin's rules."""
    size = min(len(scores.z_scores[test]) for scores in imputations)
    z_scores = np.array([scores.z_scores[test][:size] for scores in imputations])
    if not z_scores.any():
        return 1.0
    freedom = np.array([scores.z_freedom[test][:size] for scores in imputations])
    pooled = pooled_z_scores(z_scores, freedom)
    if is_ordered:
        return smooth_p_value(pooled)
    return float(chdtrc(np.count_nonzero(pooled), pooled @ pooled))
