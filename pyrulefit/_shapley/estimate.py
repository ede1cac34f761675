"""The sampling options of ``explain``, and Shapley values with their Monte Carlo errors."""

from dataclasses import dataclass

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_choice, check_integer, check_number
from pyrulefit._shapley.draws import Draws


@dataclass(frozen=True)
class Effort:
    """The options of ``explain`` that say how coalitions are visited."""

    method: str
    tol: float
    max_samples: int | None
    seed: int

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("auto", "exact", "kernel", "permutation"))
        check_number("tol", self.tol, 0, 1, ends="()")
        if self.max_samples is not None:
            check_integer("max_samples", self.max_samples, 16)

    def shortfall(self, values: Floats, error: Floats, rounding: float) -> float:
        """The error as a multiple of what is tolerated, so that at most 1 has converged."""
        noise, size = error.max(axis=1).mean(), np.abs(values).max(axis=1).mean()
        return float(noise / max(self.tol * size, rounding))


@dataclass(frozen=True)
class Estimate:
    """Values and their standard errors, of shape (rows, players); ``method`` is in words."""

    values: Floats
    error: Floats
    baseline: float
    method: str
    converged: bool = True
    draws: Draws | None = None


def next_size(size: int, shortfall: float) -> int:
    """The sample size that should just converge, approached in steps as the error is noisy."""
    return int(size * np.clip(1.1 * min(shortfall, 2) ** 2, 1.25, 4)) + 1
