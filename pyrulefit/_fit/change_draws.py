"""Posterior draws of how some slopes differ between periods, given a proportional-hazards fit.

Each period's partial likelihood is expanded to second order in its own slopes, as for ``coxph``'s
standard errors. Their common part is integrated out, and the sampler draws the contrasts between
periods under a horseshoe. The proportional-hazards fit already holds the common part's variance,
so the sum of the two draws has that of each period.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._families.expansion import in_one_chunk
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.risk_sets import CoxExpansion
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._shrinkage.shrinkage import Run
from pyrulefit._shrinkage.tuning import SAMPLING
from pyrulefit._study.sample import Sample
from pyrulefit._study.units import covariance_of_totals

UNSHRUNK, NAMED, OTHER = 0, 1, 2
_SWEEPS_PER_DRAW = 2
# As for any log ratio: per standard deviation of a number, or for a level.
_SLAB_SD = 2.5
_MOST_STEPS, _LONGEST_STEP = 12, 1.0
_SETTLED, _SETTLED_IF_EXACT = 0.1, 0.002


class _Contrasts(NamedTuple):
    """Each contrast's weights, its predictor's column and its standard error.

    The log likelihood is raised to ``power``, which is one over the design effect.
    """

    columns: Floats
    owners: Ints
    errors: Floats
    power: float


class _Quadratic(NamedTuple):
    """The log likelihood of the contrasts, and the slopes in all periods that go with them."""

    gram: Floats
    products: Floats
    origin: Floats
    directions: Floats

    def slopes(self, contrasts: Floats) -> Floats:
        return self.origin + contrasts @ self.directions.T


@dataclass(frozen=True)
class ChangeProblem:
    """The changes in the slopes of the columns ``x``, for one cause.

    ``pieces`` has each period's rows and their follow-up, with that cause coded 1. ``eta`` is the
    proportional-hazards fit. ``priors`` has ``UNSHRUNK``, ``NAMED`` or ``OTHER`` for each column.
    """

    sample: Sample
    pieces: list[tuple[Ints, FollowUp]]
    eta: Floats
    x: Floats
    priors: Ints

    def draws(self, n_draws: int, run: Run) -> Floats:
        """What each period adds to the slopes, of shape (draws, periods, columns)."""
        centre = np.zeros(len(self.pieces) * self.x.shape[1])
        quadratic = self._quadratic(centre, *self._at_null[:2])
        is_shrunk = self.priors.any()
        for _ in range(_MOST_STEPS):
            step = quadratic.slopes(self._mean(quadratic, run)) - centre
            if (length := np.abs(step).max()) < (_SETTLED if is_shrunk else _SETTLED_IF_EXACT):
                break
            centre = centre + step * min(1, _LONGEST_STEP / length)
            quadratic = self._quadratic(centre, *self._derivatives(self._expansions(centre)))
        contrasts = self._sampled(quadratic, n_draws, _SWEEPS_PER_DRAW, run)
        return quadratic.slopes(contrasts).reshape(n_draws, len(self.pieces), -1)

    def _expansions(self, slopes: Floats) -> list[CoxExpansion]:
        weights, by_period = self.sample.weights, np.split(slopes, len(self.pieces))
        return [
            CoxExpansion.of(piece, weights[rows], (self.eta[rows] + self.x[rows] @ own)[None])
            for (rows, piece), own in zip(self.pieces, by_period, strict=True)
        ]

    def _derivatives(self, expansions: list[CoxExpansion]) -> tuple[Floats, Floats]:
        pairs = zip(self.pieces, expansions, strict=True)
        found = [e.derivatives(in_one_chunk(self.x[rows])) for (rows, _), e in pairs]
        return np.concatenate([score for score, _ in found]), block_diag(*(i for _, i in found))

    @cached_property
    def _at_null(self) -> tuple[Floats, Floats, list[CoxExpansion]]:
        expansions = self._expansions(np.zeros(len(self.pieces) * self.x.shape[1]))
        return *self._derivatives(expansions), expansions

    @cached_property
    def _common(self) -> Floats:
        """The moves of each slope in all periods at once, as columns."""
        return np.tile(np.eye(self.x.shape[1]), (len(self.pieces), 1))

    def _on_common(self, information: Floats, scores: Floats) -> Floats:
        """The move in all periods at once that accounts for the sum of these scores."""
        common = self._common
        # The ridge settles only columns that are collinear, or constant in every risk set.
        precision = common.T @ information @ common + 1e-3 * np.eye(self.x.shape[1])
        return common @ np.linalg.solve(precision, common.T @ scores)

    @cached_property
    def _pull_of_prior(self) -> Floats:
        """The score that the first fit's shrinkage left, which this one must not undo."""
        score, information, _ = self._at_null
        return information @ self._on_common(information, score)

    @cached_property
    def _contrasts(self) -> _Contrasts:
        """The contrasts between periods.

        A slope may step at each cut. A shrunk one also has two smooth trends, which are cheaper
        under the prior than many small steps.
        """
        n_periods, width = len(self.pieces), self.x.shape[1]
        progress = (np.arange(n_periods) + 0.5) / n_periods
        trends = np.c_[np.log(progress), progress][:, : n_periods - 2]
        shapes = np.c_[np.tri(n_periods, n_periods - 1, -1), trends / np.ptp(trends, axis=0)]
        shape, owners = np.divmod(np.arange(shapes.shape[1] * width), width)
        is_kept: Mask = (shape < n_periods - 1) | (self.priors[owners] != UNSHRUNK)
        contrasts, information = (
            np.kron(shapes, np.eye(width)).astype(float)[:, is_kept],
            self._at_null[1],
        )
        contrasts -= self._on_common(information, information @ contrasts)
        sizes = np.einsum("ij,ij->j", contrasts, information @ contrasts)
        power = 1 / self._design_effect(contrasts, owners[is_kept], sizes)
        return _Contrasts(contrasts, owners[is_kept], (power * sizes + _SLAB_SD**-2) ** -0.5, power)

    def _design_effect(self, contrasts: Floats, owners: Ints, sizes: Floats) -> float:
        """The ratio of the contrasts' design-based variance to the likelihood's.

        It is their mean, or that of the exposure's if that is larger, and at least 1.
        """
        study, n_rows = self.sample.study, len(self.sample)
        if study.is_simple:
            return 1.0
        scores, by_period = np.zeros((n_rows, len(sizes))), np.split(contrasts, len(self.pieces))
        for (rows, _), expansion, own in zip(self.pieces, self._at_null[2], by_period, strict=True):
            scores[rows] += next(expansion.row_scores(in_one_chunk(self.x[rows])))[1] @ own
        found = covariance_of_totals(study, [(slice(None), scores - scores.mean(axis=0))])
        teams = np.ones(len(sizes), dtype=bool), self.priors[owners] != OTHER
        ratio = max(found.diagonal()[team].sum() / (sizes[team].sum() + 1e-9) for team in teams)
        # The variance of Student's t stands for the doubt in that ratio.
        return max(1.0, ratio * (1 + 2 / max(1, study.degrees_of_freedom(n_rows) - 2)))

    def _quadratic(self, centre: Floats, score: Floats, information: Floats) -> _Quadratic:
        """The expansion at ``centre``, with the contrasts in units of their standard errors."""
        contrasts, _, errors, power = self._contrasts
        products = score - self._pull_of_prior + information @ centre
        directions = (contrasts - self._on_common(information, information @ contrasts)) * errors
        return _Quadratic(
            power * directions.T @ information @ directions,
            power * products @ directions,
            self._on_common(information, products),
            directions,
        )

    @property
    def _slab(self) -> Floats:
        return (self._contrasts.errors / _SLAB_SD) ** 2

    def _mean(self, quadratic: _Quadratic, run: Run) -> Floats:
        if self.priors.any():
            return self._sampled(quadratic, 200, 1, run).mean(axis=0)
        return solve(quadratic.gram + np.diag(self._slab), quadratic.products)

    def _sampled(self, quadratic: _Quadratic, n_draws: int, thin: int, run: Run) -> Floats:
        priors = self.priors[self._contrasts.owners]
        used = np.setdiff1d(priors, UNSHRUNK)
        ranges = {
            NAMED: np.array(TUNING.scale_of_named_changes),
            OTHER: TUNING.scale_of_other_changes / np.array([max(1, sum(self.priors == OTHER)), 1]),
        }
        (chain,) = run.chains(
            1,
            problem={"gram": quadratic.gram, "products": quadratic.products, "squares": 0, "n": 0},
            likelihood={"name": self.sample.family.likelihood},
            prior={
                "group": used.searchsorted(priors, "right"),
                "slab": self._slab,
                "tau_range": np.ravel([ranges[prior] for prior in used.tolist()]),
            },
            control={
                "warmup": 100,
                "draws": n_draws,
                "thin": thin,
                "n_leading": SAMPLING.leading_terms + int(np.sum(priors == UNSHRUNK)),
                "swapping_strength": SAMPLING.swapping_strength,
                "pairs": np.empty((2, 0), dtype=int),
            },
        )
        return chain["beta"].T
