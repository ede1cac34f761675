"""A count whose variance is its mean plus ``dispersion`` times its square."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc, digamma, gammaln

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._families.expansion import Expansion, OwnExpansion
from pyrulefit._families.family import Feature, Parameters, Point
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.poisson import Poisson
from pyrulefit._families.words import NegativeBinomialWords

# The family's own coefficient is the root of the dispersion, whose posterior is nearly normal even
# for Poisson data. The sampler's file adds the same floor.
_LEAST_DISPERSION = 1e-6
_DRAWS_FOR_BOUNDS = 200


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    name = "negative_binomial"
    likelihood = "negative_binomial"
    glmnet = None
    wording = NegativeBinomialWords
    features = frozenset({Feature.OBSERVATION_INTERVAL})

    @property
    def own_prior_sd(self) -> tuple[float, ...]:
        return (3.0,)

    def code(self, outcome: pd.Series) -> Floats:
        y = super().code(outcome)
        if (is_fraction := y % 1 != 0).any():
            raise InputError(
                f"The outcome {outcome.name!r} holds fractions, such as {y[is_fraction][0]:g}, "
                "and so is not a count.",
                "Use "
                + parameter("family", "poisson")
                + ", which takes any amount. For a rate, give the "
                "count itself, and the time at risk as "
                + either("its offset", parameter("offset"))
                + ".",
            )
        return y

    def null_fit(self, sample: Outcomes) -> Point:
        eta = super().null_fit(sample).eta
        mean = np.exp(eta[0])
        excess = sample.mean((sample.y - mean) ** 2 - mean) / sample.mean(mean**2)
        return Point(eta, np.sqrt(np.clip([excess], 0.05, 4)))

    def expected_information(self, y: Floats, at: Point) -> Floats:
        return 1 / (np.exp(-at.eta[0]) + at.own[0] ** 2)

    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        root, mean = at.own[0], np.exp(at.eta[0])
        dispersion = root**2 + _LEAST_DISPERSION
        size = 1 / dispersion
        spread = 1 + dispersion * mean
        log_spread = np.log1p(dispersion * mean)
        rising = gammaln(y + size) - gammaln(size) - y * np.log(size)
        by_dispersion = size**2 * (digamma(size) - digamma(y + size) + log_spread)
        by_dispersion += size * (y - mean) / spread
        # The information of the root vanishes at 0. The second term is the width of its posterior
        # there. The mean and the dispersion are orthogonal.
        squares = weights @ by_dispersion**2
        return OwnExpansion(
            weights @ (rising + y * at.eta[0] - (y + size) * log_spread),
            (weights * (y - mean) / spread)[None],
            (weights * mean * (1 + dispersion * y) / spread**2)[None],
            own_score=(2 * root * weights * by_dispersion)[:, None],
            cross_information=np.zeros((len(y), 1)),
            own_information=np.array([[4 * root**2 * squares + np.sqrt(squares)]]),
        )

    def for_sampler(self, y: Floats, weights: Floats) -> dict[str, Any]:
        counts, which = np.unique(y, return_inverse=True)
        return {"y": y, "counts": counts, "count_weights": np.bincount(which, weights)}

    def parameters(
        self,
        sample: Outcomes,
        own_coef: Floats,
        eta: Iterator[Floats],
        generator: np.random.Generator | None,
    ) -> dict[str, Floats]:
        return {"dispersion": own_coef[:, 0] ** 2 + _LEAST_DISPERSION}

    def identified(self, own_coef: Floats) -> Floats:
        return np.abs(own_coef)

    def own_coefficients(self, parameters: Parameters) -> Floats:
        return np.sqrt(parameters["dispersion"][:1])

    def observation_bounds(
        self, eta: Floats, parameters: Parameters, probabilities: list[float], shape: Floats | None
    ) -> Floats:
        """Quantiles of a new count, by bisection on the posterior mean distribution function."""
        step = max(1, eta.shape[2] // _DRAWS_FOR_BOUNDS)
        mean, size = np.exp(eta[0, :, ::step]), 1 / parameters["dispersion"][::step]
        goal, chance = np.array(probabilities)[:, None], size / (size + mean)
        # Markov's inequality gives a count that is large enough.
        high = np.ceil(np.minimum(mean.mean(axis=1) / (1 - goal), 2.0**50))
        low = np.full(high.shape, -1.0)
        while (high - low > 1).any():
            middle = np.ceil((low + high) / 2)
            is_enough = betainc(size, middle[..., None] + 1, chance).mean(axis=2) >= goal
            low = np.where(is_enough | (middle == high), low, middle)
            high = np.where(is_enough, middle, high)
        return high
