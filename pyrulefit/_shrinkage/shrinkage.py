"""What every way of shrinking coefficients has in common."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

import r_bridge
from pyrulefit._families.sample import Sample
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._terms.design import Coding, Design


@dataclass(frozen=True)
class Run:
    """One call of a fitter: its seed, and how it reports progress and is cancelled."""

    seed: int
    progress: Callable[[int], None] | None = None
    cancel: threading.Event | None = None

    def call(self, function: str, **arguments: Any) -> Mapping[str, np.ndarray]:
        return r_bridge.call(
            function, arguments, seed=self.seed, progress=self.progress, cancel=self.cancel
        )


class Shrinkage(BaseEstimator, ABC):
    """An option object that fits coefficients to a design."""

    @abstractmethod
    def _check(self, binary: bool) -> None:
        """Raise if a parameter is out of range or does not suit the outcome."""

    @abstractmethod
    def _coding(self) -> Coding: ...

    @abstractmethod
    def _workload(self) -> tuple[int, int, int]:
        """The number of runs for one rule set, and each one's progress steps and draws."""

    @abstractmethod
    def _reads_rows(self, sample: Sample, n_terms: int) -> bool:
        """Whether R needs the rows themselves, and not only their cross-products."""

    @abstractmethod
    def _fit(self, design: Design, run: Run) -> Posterior: ...
