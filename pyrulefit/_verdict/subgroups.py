"""The tests of each predictor within each level of a modifier, and of differences between levels.

Within a level, they are the usual tests on that level's rows, beside the whole ensemble's fit.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._study.sample import Sample
from pyrulefit._verdict.bases import is_smooth, predictor_basis
from pyrulefit._verdict.components import FittedTerms, fitted_components
from pyrulefit._verdict.evidence import Evidence
from pyrulefit._verdict.nuisance import Nuisance, basis_sizes, choose_nuisance
from pyrulefit._verdict.testing import affordable_rows, gather_evidence, p_value, variance_at_fit
from pyrulefit._verdict.z_scores import Scores, scores_of

# A difference is tested on a trend, a hump and a wave.
_SIZE_OF_DIFFERENCES = 3
# With fewer rows or events, a score is too far from normal, and a level gets no finding.
_LEAST_INFORMATIVE = 5


def with_subgroups(
    evidence: Sequence[Evidence],
    ensembles: Sequence[FittedTerms],
    completed: Sequence[Sample],
    overfit: Floats,
    modifiers: Sequence[int],
) -> list[Evidence]:
    """Each output's evidence, with the tests of every level of these predictors."""
    cells = [(k, value) for k in modifiers for value in np.unique(completed[0].x[:, k]).tolist()]
    within = np.array([_within(ensembles, completed, overfit, *cell) for cell in cells])
    between = np.vstack([_between(ensembles, completed, overfit, k) for k in modifiers])
    return [
        replace(
            tests,
            subgroups=np.array(cells, dtype=float),
            subgroup_p_values=within[:, output],
            difference_p_values=between[:, output],
        )
        for output, tests in enumerate(evidence)
    ]


def _within(
    ensembles: Sequence[FittedTerms],
    completed: Sequence[Sample],
    overfit: Floats,
    modifier: int,
    value: float,
) -> Floats:
    """Shape (outputs, predictors). A row counts if every imputation puts it in the level."""
    rows = np.flatnonzero(np.all([sample.x[:, modifier] == value for sample in completed], axis=0))
    first = completed[0]
    if not len(rows) or first.family.n_informative(first.y[rows]) < _LEAST_INFORMATIVE:
        return np.ones((len(ensembles), len(first.schema)))
    # A part's weights have the mean 1 again, and its scores scale with them.
    overfit = overfit[:, rows] / first.weights[rows].mean()
    tests = gather_evidence(ensembles, [sample.take(rows) for sample in completed], overfit)
    return np.array([own.predictors for own in tests])


def _between(
    ensembles: Sequence[FittedTerms], completed: Sequence[Sample], overfit: Floats, modifier: int
) -> Floats:
    """Shape (levels, outputs, predictors): whether a level's curve is that of all the others."""
    values = np.unique(completed[0].x[:, modifier])
    completed, overfit = affordable_rows(completed, overfit, len(values))
    columns = completed[0].schema.columns
    others = [k for k in range(len(columns)) if k != modifier]
    by_imputation = [_scores(ensembles, sample, overfit, modifier, values) for sample in completed]
    p_values = np.ones((len(values), len(ensembles), len(columns)))
    for output, scores in enumerate(zip(*by_imputation, strict=True)):
        found = [
            p_value(scores, len(columns) + test, is_smooth(columns[others[test % len(others)]]))
            for test in range(len(values) * len(others))
        ]
        p_values[:, output, others] = np.reshape(found, (len(values), len(others)))
    return p_values


def _scores(
    ensembles: Sequence[FittedTerms], sample: Sample, overfit: Floats, modifier: int, values: Floats
) -> list[Scores]:
    """The scores of the predictors, and then of each level's product with each other predictor."""
    columns, n_informative = sample.schema.columns, sample.family.n_informative(sample.y)
    sizes = basis_sizes(sample, n_informative).clip(max=_SIZE_OF_DIFFERENCES)
    bases = list(map(predictor_basis, columns, sample.x.T, sizes))
    others = [k for k in range(len(columns)) if k != modifier]
    pairs = [tuple(sorted((k, modifier))) for k in others]
    variance = replace(variance_at_fit(ensembles, sample), overfit=overfit)
    alone, joint = np.split(fitted_components(ensembles, sample.x, pairs), [len(columns)], axis=1)
    precision = variance.expansion.information.sum(axis=1)[:, None, None]
    adjusted = choose_nuisance(sample, bases, alone * np.sqrt(precision), [], n_informative).sizes
    adjusted[modifier] = len(bases[modifier])
    products = []
    for value in values:
        is_member = sample.x[:, modifier] == value
        n_own = sample.family.n_informative(sample.y[is_member]) if is_member.any() else 0
        level = (is_member - is_member.mean()) * (n_own >= _LEAST_INFORMATIVE)
        for k in others:
            basis = bases[k]
            size = basis_sizes(sample, n_own)[k] if is_smooth(columns[k]) else len(basis)
            products.append(level * basis[:size])
    nuisance = Nuisance(pairs * len(values), np.r_[adjusted, np.zeros(len(products), dtype=int)])
    components = np.hstack([alone, *[joint] * len(values)])
    return scores_of(variance, nuisance, bases + products, components)
