"""Handing a design and a prior to the Gibbs sampler in R."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.messages import check_choice, check_integer, check_number
from pyrulefit._families.family import Feature
from pyrulefit._families.sample import Sample
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._shrinkage.reference import call_package, unsupported
from pyrulefit._shrinkage.shrinkage import Run, Shrinkage
from pyrulefit._terms.design import Coding, Design

# Under separation the horseshoe's tails leave the posterior without a mean. A Gaussian slab on
# the log odds ratio, per standard deviation of a ramp or for a rule that fires, gives it one.
_LOG_ODDS_SLAB_SD = 2.5
_INTERCEPT_SLAB_SD = 10.0
# For a numeric outcome the slab only keeps an exact fit from making the precision singular.
_RIDGE_PER_ROW = 1e-10


class BayesianShrinkage(Shrinkage):
    """The parameters and the sampler that both horseshoes share."""

    mu: float | None
    eta: float | None
    draws: int
    warmup: int
    thin: int
    chains: int
    engine: str

    def _check(self, binary: bool) -> None:
        for name, exponent in (("mu", self.mu), ("eta", self.eta)):
            if exponent is not None:
                check_number(name, exponent, 0)
        check_integer("draws", self.draws, 10)
        check_integer("warmup", self.warmup, 0)
        check_integer("thin", self.thin, 1)
        check_integer("chains", self.chains, 1)
        check_choice("engine", self.engine, ("bundled", "reference"))
        if binary and self.engine == "reference":
            raise unsupported("a binary outcome")

    def _coding(self) -> Coding:
        return Coding(self.mu, self.eta)

    def _workload(self) -> tuple[int, int, int]:
        return self.chains, self.warmup + self.draws, self.draws

    def _reads_rows(self, sample: Sample, n_terms: int) -> bool:
        return (
            sample.family.supports(Feature.AUGMENTATION)
            or len(sample) <= n_terms
            or self.engine == "reference"
        )

    def _chain_length(self) -> dict[str, int]:
        return {"warmup": self.warmup, "draws": self.draws, "thin": self.thin}

    def _data(self, design: Design, with_ones: bool) -> dict[str, Any]:
        """The argument that ``regression_rows`` reads in R."""
        n_rows = len(design.y)
        if not self._reads_rows(design.sample, len(design)):
            return {"gram": design.gram if with_ones else design.gram[1:, 1:], "n": n_rows}
        x = np.vstack([np.ones(n_rows), design.matrix().T]).T if with_ones else design.matrix()
        return {"x": x, "y": design.y, "n": n_rows}

    def _sample(self, design: Design, run: Run, group: Ints, **prior: Any) -> Posterior:
        """``group`` numbers the global scales, and starts with the intercept's if it is sampled."""
        with_ones = len(group) > len(design)
        fit = run.call(
            "fit_gibbs",
            data=self._data(design, with_ones),
            prior={"group": group, "slab": slab_precision(design)[-len(group) :], **prior},
            binary=design.sample.family.supports(Feature.AUGMENTATION),
            **self._chain_length(),
        )
        return chain_posterior(design, run, fit)

    def _sample_by_package(
        self, function: str, design: Design, run: Run, **prior: Any
    ) -> Posterior:
        fit = call_package(function, design, run, **self._chain_length(), **prior)
        return chain_posterior(design, run, fit)


def chain_posterior(design: Design, run: Run, fit: Mapping[str, np.ndarray]) -> Posterior:
    """One chain's draws as R returns them, with or without the intercept's."""
    details = {f"{name}_draws": fit[name].T for name in ("tau", "gamma") if fit[name].size}
    draws, sigma2 = fit["beta"].T, fit["sigma2"]
    estimate = draws.mean(axis=0)
    if draws.shape[1] == len(design):
        # With centred columns the intercept is independent of the slopes, given sigma.
        intercept = np.random.default_rng(run.seed).normal(0, np.sqrt(sigma2 / len(design.y)))
        draws, estimate = np.column_stack([intercept - intercept.mean(), draws]), np.r_[0, estimate]
    sigma2 = sigma2[:0] if design.sample.family.supports(Feature.AUGMENTATION) else sigma2
    return Posterior.from_coded(
        design, draws, sigma2, estimate=estimate, n_chains=1, details=details
    )


def slab_precision(design: Design) -> Floats:
    """The slab's precision for the intercept and each coded column."""
    if not design.sample.family.supports(Feature.AUGMENTATION):
        return _RIDGE_PER_ROW * len(design.y) * np.r_[1, (design.scale * design.sd) ** 2]
    unit = np.where([term.is_ramp for term in design.terms], design.sd, 1)
    return np.r_[1 / _INTERCEPT_SLAB_SD, design.scale * unit / _LOG_ODDS_SLAB_SD] ** 2
