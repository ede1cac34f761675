"""A numeric outcome with normal errors."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputWarning
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import Family, Feature, Parameters, Point, Target
from pyrulefit._families.labels import outcome_numbers, refuse_constant
from pyrulefit._families.links import IDENTITY
from pyrulefit._families.misfit import never_negative, spike
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.words import GaussianWords, Words


class Gaussian(Family):
    name = "gaussian"
    likelihood = "gaussian"
    glmnet = "gaussian"
    link = IDENTITY
    wording: ClassVar[type[Words]] = GaussianWords
    measures = ("r2", "rmse")
    features = frozenset(
        {
            Feature.LASSO,
            Feature.VARIATIONAL,
            Feature.REFERENCE_ENGINE,
            Feature.GAUSSIAN_NOISE,
            Feature.RANDOM_INTERCEPTS,
            Feature.OBSERVATION_INTERVAL,
        }
    )

    @classmethod
    def of(cls, outcome: pd.Series, event: Any = None) -> Self:
        family = cls()
        refuse_constant(str(outcome.name), family.code(outcome))
        return family

    def code(self, outcome: pd.Series) -> Floats:
        return outcome_numbers(outcome)

    def null_fit(self, sample: Outcomes) -> Point:
        return Point(sample.offset[None] + sample.mean(sample.y - sample.offset))

    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        residual = y - at.eta[0]
        return Expansion(-weights @ residual**2 / 2, (weights * residual)[None], weights[None])

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        return eta[0]

    def observation_bounds(
        self, eta: Floats, parameters: Parameters, probabilities: list[float], shape: Floats | None
    ) -> Floats:
        # One fixed, evenly spread set of errors keeps a row's interval free of the other rows.
        shares = (np.random.default_rng(0).permutation(eta.shape[2]) + 0.5) / eta.shape[2]
        errors = ndtri(shares) if shape is None else np.quantile(shape, shares, method="hazen")
        return np.quantile(eta[0] + noise_sd(parameters) * errors, probabilities, axis=1)

    def misfit(self, y: Floats, at: Point, outcome: str) -> InputWarning | None:
        return never_negative(y, at.eta[0], outcome) or spike(y, outcome)

    def location_and_unit(self, sample: Outcomes) -> tuple[float, float]:
        y = sample.y - sample.offset
        return float(sample.mean(y)), float(sample.sd(y)) or 1.0


def noise_sd(parameters: Parameters) -> Floats:
    """The SD of a new row in a new cluster: the residual and the cluster's together."""
    return np.hypot(parameters["sigma"], parameters.get("cluster_sd", 0.0))
