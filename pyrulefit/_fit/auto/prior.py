"""The prior of ``shrinkage="auto"``, at the lengths of a real fit and of a preliminary one."""

import math

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._fit.auto.tuning import TUNING, Style
from pyrulefit._shrinkage.horseshoe import AmountOfData, Horseshoe
from pyrulefit._terms.design import Design

_ROWS_FOR_SIZES = 5000


class _CappedHorseshoe(Horseshoe):
    """Its linear terms cannot take the place of the noise, however many they are."""

    def _slab_units(self, design: Design) -> Floats:
        """At least the size of the values that inform a penalized coefficient, √(Σx⁴ / Σx²).

        A rare flag's SD is so small that a slab for each SD would allow any odds ratio at all.
        """
        squares = design.take(sampled_positions(len(design.sample), _ROWS_FOR_SIZES))[:, 1:] ** 2
        sizes = np.sqrt(np.einsum("ij,ij->j", squares, squares) / (squares.sum(axis=0) + 1e-300))
        return np.maximum(super()._slab_units(design), sizes * design.penalized_columns()[0])

    def _most_plausible(self, kind: str, amount: AmountOfData) -> float:
        rows = _effective_rows(amount) / amount.sample.working.design_effect
        return rows / TUNING.rows_per_linear_term if kind == "linear" else math.inf


class DefaultHorseshoe(_CappedHorseshoe):
    """Not public, so that "auto" can stay the prior that measures best."""

    def _n_plausible(self, kind: str, size: int, amount: AmountOfData) -> float:
        if kind == "difference":
            return TUNING.scale_of_differences * size
        rows, peak = _effective_rows(amount), TUNING.rows_of_the_highest_floors
        rise = max(1, TUNING.rows_of_a_small_sample / max(rows, peak))
        factor = 1 if kind == "linear" else rise * min(1, rows / peak)
        return factor * TUNING.plausible_terms[kind]


def _effective_rows(amount: AmountOfData) -> float:
    return max(1, min(len(amount.sample), TUNING.rows_per_event * amount.n_informative))


def default_horseshoe(n_rule_sets: int, style: Style) -> Horseshoe:
    # One rule set is quick to sample, and is often compared with R digit by digit.
    chains, thin = (4, 2) if n_rule_sets == 1 else (2, 1)
    draws = max(100, math.ceil(TUNING.pooled_draws / (chains * n_rule_sets)))
    return DefaultHorseshoe(
        mu=style.mu,
        eta=style.eta,
        global_scale="kind",
        draws=draws,
        warmup=TUNING.warmup // thin,
        thin=thin,
        chains=chains,
    )


def short_horseshoe() -> Horseshoe:
    """A horseshoe whose chain is long enough for a posterior mean, but not for an interval."""
    return _CappedHorseshoe(global_scale="kind", warmup=30, draws=30, thin=2, chains=1)
