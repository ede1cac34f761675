"""What every way of shrinking coefficients has in common."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator

import r_bridge
from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Point
from pyrulefit._shrinkage.chains import Chains
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Coding, Design

SEED_LIMIT = 2**31


def derived_seed(seed: int, *numbers: int) -> int:
    """A seed for a numbered part of a fit. Part 0 has the user's own, as an R script would."""
    if not any(numbers):
        return seed
    return int(np.random.default_rng([seed, *numbers]).integers(SEED_LIMIT))


@dataclass(frozen=True)
class Run:
    """The fit of one rule set: its seed and cores, and how it reports progress and is cancelled.

    ``may_approximate`` allows a checked expansion of the likelihood, which a pilot fit need not
    check. ``earlier`` has any chains of the same fit that are to be continued.
    """

    seed: int
    progress: Callable[[int], None] | None = None
    cancel: threading.Event | None = None
    n_jobs: int = 1
    may_approximate: bool = False
    earlier: Chains | None = None
    is_pilot: bool = False

    def advance(self, steps: int) -> None:
        if self.progress is not None:
            self.progress(steps)

    def call(self, function: str, **arguments: Any) -> Mapping[str, np.ndarray]:
        return r_bridge.call(
            function, arguments, seed=self.seed, progress=self.progress, cancel=self.cancel
        )

    def each(self, works: Sequence[Callable[["Run"], Any]]) -> list[Any]:
        """The result of each chain's work, with a seed of its own."""
        runs = [replace(self, seed=derived_seed(self.seed, 0, k)) for k in range(len(works))]
        if min(self.n_jobs, len(works)) == 1:
            return [work(run) for work, run in zip(works, runs, strict=True)]
        calls = (delayed(work)(run) for work, run in zip(works, runs, strict=True))
        return Parallel(self.n_jobs, prefer="threads")(calls)

    def chains(
        self, n_chains: int, starts: Sequence[Mapping[str, Floats]] = (), **arguments: Any
    ) -> list[Mapping[str, np.ndarray]]:
        """The sampler's chains, from random states or from one of ``starts`` each."""
        every = [arguments | {"start": start} for start in starts] or [arguments] * n_chains
        return self.each([partial(_run_chain, own) for own in every])

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A copy sent to another process is silent, and is stopped with that process."""
        settings = self.n_jobs, self.may_approximate, self.earlier, self.is_pilot
        return Run, (self.seed, None, None, *settings)


def _run_chain(arguments: dict[str, Any], run: Run) -> Mapping[str, np.ndarray]:
    # Looked up here, since a worker on another machine has a library of its own.
    return run.call("fit_gibbs", library=r_bridge.sampler_argument(), **arguments)


class Fit(NamedTuple):
    """A posterior for each output, and the route by which it was reached.

    With a sandwich variance, ``overfit`` is what its leverage correction adds to each row's score.
    A pilot fit keeps its ``centre``, the posterior mean on the training rows. A fit
    that may be continued keeps its ``chains``.
    """

    posteriors: list[Posterior]
    route: str
    overfit: Floats | None = None
    centre: Point | None = None
    chains: Chains | None = None


class Shrinkage(BaseEstimator, ABC):
    """An option object that fits coefficients to a design."""

    _name: ClassVar[str]

    @abstractmethod
    def _check(self, sample: Sample) -> None:
        """Raise if a parameter is out of range, or does not suit the family or the study."""

    @abstractmethod
    def _coding(self) -> Coding: ...

    @abstractmethod
    def _workload(self) -> tuple[int, int, int]:
        """The number of runs for one rule set, and each one's progress steps and draws."""

    @abstractmethod
    def _reads_rows(self, sample: Sample, n_terms: int) -> bool:
        """Whether R needs the rows themselves, and not only their cross-products."""

    @abstractmethod
    def _fit(self, design: Design, run: Run) -> Fit: ...
