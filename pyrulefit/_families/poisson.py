"""A count, rate or cost, modelled by the log of its mean."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import count
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import Family, Feature, Parameters, Point, Target
from pyrulefit._families.labels import outcome_numbers, refuse_constant
from pyrulefit._families.links import LOG
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.words import PoissonWords

# Gradient steps diverge where the mean exceeds 2 over the learning rate, which is 0.01 by default.
_LARGEST_STABLE_COUNT = 200


class Poisson(Family):
    """Quasi-Poisson: only the mean is modelled, and the variance is the sandwich estimate."""

    name = "poisson"
    likelihood = "poisson"
    glmnet: ClassVar[str | None] = "poisson"
    link = LOG
    wording = PoissonWords
    measures = ("deviance_explained", "rmse")
    features = frozenset({Feature.LASSO, Feature.QUASI_LIKELIHOOD})

    @classmethod
    def of(cls, outcome: pd.Series, event: Any = None) -> Self:
        family = cls()
        refuse_constant(str(outcome.name), family.code(outcome))
        return family

    def code(self, outcome: pd.Series) -> Floats:
        y = outcome_numbers(outcome)
        if n_negative := int(np.sum(y < 0)):
            raise InputError(
                f"The outcome {outcome.name!r} has {count(n_negative, 'negative value')}, such as "
                f"{y.min():g}, and {self.words.outcome} can have none.",
                "Mark codes for gaps as missing, or use " + parameter("family", "gaussian") + ".",
            )
        return y

    def null_fit(self, sample: Outcomes) -> Point:
        offset = sample.offset - sample.offset.max()
        rate = sample.mean(sample.y) / sample.mean(np.exp(offset))
        return Point(offset[None] + np.log(rate))

    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        mean = np.exp(at.eta)
        return Expansion(weights @ (y * at.eta[0] - mean[0]), weights * (y - mean), weights * mean)

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        return self.link.inverse(eta[0])

    def n_informative(self, y: Floats) -> float:
        return int(np.count_nonzero(y))

    def location_and_unit(self, sample: Outcomes) -> tuple[float, float]:
        return float(self.null_fit(sample).eta[0, 0] - sample.offset[0]), 1.0

    def curvature(self, shift: Floats) -> Floats:
        return np.expm1(shift) - shift

    def tree_response(self, sample: Outcomes, at: Point, *, is_first: bool) -> Floats:
        gradient = super().tree_response(sample, at, is_first=is_first)
        return gradient / max(1, sample.y.max() / _LARGEST_STABLE_COUNT)
