"""A positive, skewed outcome whose logarithm has normal errors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, InputWarning, parameter
from pyrulefit._data.messages import count
from pyrulefit._families.family import Parameters, Point, Target
from pyrulefit._families.gaussian import Gaussian, noise_sd
from pyrulefit._families.links import LOG
from pyrulefit._families.misfit import spike
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.words import LognormalWords


class Lognormal(Gaussian):
    """The coded outcome is the logarithm."""

    name = "lognormal"
    link = LOG
    wording = LognormalWords
    measures = ("r2_of_log", "rmse_of_log")
    mean_needs_noise = True

    def code(self, outcome: pd.Series) -> Floats:
        y = super().code(outcome)
        if n_faulty := int(np.sum(y <= 0)):
            cure = (
                "Use "
                + parameter("family", "poisson")
                + ", which takes zeros and gives ratios of means."
            )
            raise InputError(
                f"The outcome {outcome.name!r} has {count(n_faulty, 'value')} of 0 or less, which "
                "have no logarithm.",
                cure
                if y.min() == 0
                else "Correct them, or use " + parameter("family", "gaussian") + ".",
            )
        return np.log(y)

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        return self.link.inverse(eta[0] + noise_sd(parameters) ** 2 / 2)

    def misfit(self, y: Floats, at: Point, outcome: str) -> InputWarning | None:
        return spike(y, outcome)

    def observation_bounds(
        self, eta: Floats, parameters: Parameters, probabilities: list[float], shape: Floats | None
    ) -> Floats:
        return np.exp(super().observation_bounds(eta, parameters, probabilities, shape))

    def parameters(
        self,
        sample: Outcomes,
        own_coef: Floats,
        eta: Iterator[Floats],
        generator: np.random.Generator | None,
    ) -> dict[str, Floats]:
        """For a point estimate, the residual SD: the mean needs it, and a lasso gives none."""
        if generator is not None:
            return {}
        return {"sigma": np.sqrt(sample.mean((sample.y[:, None] - next(eta)[0]) ** 2))}
