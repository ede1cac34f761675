"""The coefficients that one rule set's fit gives, in original units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shrinkage.problem import Problem


@dataclass(frozen=True)
class Posterior:
    """Estimates and draws for one output, chain after chain. A lasso has no draws or chains.

    ``auxiliary`` has the draws of the family's own parameters, such as the noise's ``sigma``;
    without draws, it has their estimates as a single one. ``details`` holds what is particular to
    a shrinkage, on the standardised scale; an entry whose name ends in "_draws" has one row per
    draw. Of several outputs, only the first holds these two.
    """

    intercept: float
    coef: Floats
    intercept_draws: Floats
    coef_draws: Floats
    auxiliary: Mapping[str, Floats] = field(default_factory=dict)
    n_chains: int = 0
    details: Mapping[str, Floats] = field(default_factory=dict)


def posteriors_of(
    problem: Problem,
    draws: Floats,
    auxiliary: Mapping[str, Floats],
    details: Mapping[str, Floats],
    *,
    estimate: Floats | None = None,
    n_chains: int = 0,
    seed: int = 0,
) -> list[Posterior]:
    """One posterior for each output, from the problem's coefficients."""
    both = np.vstack([draws.mean(axis=0) if estimate is None else estimate, draws])
    if not np.isfinite(both).all():
        raise FloatingPointError("The fit in R gave coefficients that are not finite.")
    sample, known = problem.sample, both[1:] if len(draws) else both
    if problem.has_ones and not (sample.family.has_intercept or both.shape[1] > problem.n_terms):
        # The ones only stood in for an empty design. A baseline hazard absorbs their coefficient.
        both[:, :: problem.width] = 0
    eta = (
        problem.linear_predictors(known[part], of_model=True)
        for part in row_chunks(len(known), len(sample) // 8)
    )
    generator = np.random.default_rng(seed) if len(draws) else None
    of_family = sample.family.parameters(sample, known[:, problem.n_terms :], eta, generator)
    auxiliary, posteriors = {**auxiliary, **of_family}, []
    for coded in np.hsplit(both[:, : problem.n_terms], sample.family.n_outputs):
        ones = coded[:, 0] if problem.has_ones else np.zeros(len(coded))
        intercepts, coef = problem.design.original_units(ones, coded[:, int(problem.has_ones) :])
        estimates = float(intercepts[0]), coef[0]
        posteriors.append(
            Posterior(*estimates, intercepts[1:], coef[1:], auxiliary, n_chains, details)
        )
        auxiliary, details = {}, {}
    return posteriors


def joined_draws(parts: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
