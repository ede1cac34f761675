"""The prior of ``shrinkage="auto"``, at the lengths of a real fit and of a preliminary one.

No one prior suits both a slope and a threshold, or both a weak effect and none, and the data
seldom tell which they hold. So the pooled rule sets run from priors that expect smooth curves to
priors that expect steps. The pooled intervals then carry the doubt about which is right.
"""

import math

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._shrinkage.horseshoe import AmountOfData, GlobalScales, Horseshoe
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._terms.design import Design

_ROWS_FOR_SIZES = 5000


class DefaultHorseshoe(Horseshoe):
    """Not public, so that "auto" can stay the prior that measures best."""

    def _slab_precision(self, problem: Problem) -> Floats:
        """With Gaussian noise, the terms of curves and interactions get a slab too.

        Without it, huge coefficients can cancel on the training rows, but not between them.
        """
        design, slab = problem.design, super()._slab_precision(problem)
        penalized, kinds = design.penalized_columns()
        sds = np.r_[design.scale * design.sd, np.ones(design.n_columns - len(design))]
        # The sampler takes a precision in units of the noise's.
        unit = design.sample.working.noise_sd / design.y_sd / TUNING.slab_sd
        curved = np.flatnonzero(penalized)[kinds != "linear"]
        slab[curved + problem.has_ones] += (unit * sds[curved]) ** 2
        return slab

    def _slab_units(self, design: Design) -> Floats:
        """At least the size of the values that inform a penalized coefficient, √(Σx⁴ / Σx²).

        A rare flag's SD is so small that a slab for each SD would allow any odds ratio at all.
        """
        squares = design.take(sampled_positions(len(design.sample), _ROWS_FOR_SIZES))[:, 1:] ** 2
        sizes = np.sqrt(np.einsum("ij,ij->j", squares, squares) / (squares.sum(axis=0) + 1e-300))
        return np.maximum(super()._slab_units(design), sizes * design.penalized_columns()[0])

    def _global_scales(
        self, design: Design, kinds: np.ndarray, sizes: Ints, amount: AmountOfData
    ) -> GlobalScales:
        """Each scale is the upper half of a half-Cauchy, which the data can only raise."""
        least, most = TUNING.plausible_terms
        position = np.where(kinds == "rule", design.roughness, 1 - design.roughness)
        rows = min(len(design.sample), TUNING.rows_per_event * amount.n_informative)
        room = max(1, rows / design.sample.working.design_effect) / TUNING.rows_per_plausible_term
        plausible = np.minimum(least * (most / least) ** position, room)
        errors = np.minimum(plausible / sizes, TUNING.widest_scale)
        errors[kinds == "difference"] = TUNING.scale_of_differences
        scales = errors / np.sqrt(amount.information)
        return GlobalScales(scales, scales, np.full(len(kinds), np.inf))


def default_horseshoe(n_rule_sets: int, *, has_own_rules: bool) -> Horseshoe:
    """Rules from a textbook source are many and overfitted, and keep HorseRule's penalties."""
    # One rule set is quick to sample, and is often compared with R digit by digit.
    chains, thin = (4, 2) if n_rule_sets == 1 else (2, 1)
    draws = max(100, math.ceil(TUNING.pooled_draws / (chains * n_rule_sets)))
    horseshoe = DefaultHorseshoe(
        global_scale="kind", draws=draws, warmup=TUNING.warmup // thin, thin=thin, chains=chains
    )
    return horseshoe.set_params(mu=TUNING.mu, eta=TUNING.eta) if has_own_rules else horseshoe


def short_horseshoe() -> Horseshoe:
    """A horseshoe whose chain is long enough for a posterior mean, but not for an interval."""
    return DefaultHorseshoe(global_scale="kind", warmup=30, draws=30, thin=2, chains=1)
