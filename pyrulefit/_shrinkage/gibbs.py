"""Handing a design and a prior to the compiled sampler in R."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.messages import check_choice, check_integer, check_number
from pyrulefit._families.family import Feature
from pyrulefit._shrinkage.chains import Chains
from pyrulefit._shrinkage.posterior import Posterior, joined_draws, posteriors_of
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._shrinkage.recentring import recentred
from pyrulefit._shrinkage.reference import USE_BUNDLED, call_package, unsupported
from pyrulefit._shrinkage.routes import Sampler
from pyrulefit._shrinkage.sandwich import with_sandwich
from pyrulefit._shrinkage.shrinkage import Fit, Run, Shrinkage
from pyrulefit._shrinkage.tuning import SAMPLING
from pyrulefit._study.sample import Sample
from pyrulefit._terms.copies import near_copies
from pyrulefit._terms.design import Coding, Design

# Under separation the horseshoe's tails leave the posterior without a mean. A Gaussian slab on
# the log ratio, per standard deviation of a ramp or for a rule that fires, gives it one.
_LOG_RATIO_SLAB_SD = 2.5
_INTERCEPT_SLAB_SD = 10.0
# With Gaussian noise the slab only keeps an exact fit from making the precision singular.
_RIDGE_PER_ROW = 1e-10
# The sampler counts in 32 bits, and an unmixed fit multiplies thin.
_LONGEST_CHAIN = 10_000_000


class BayesianShrinkage(Shrinkage):
    """The parameters and the sampler that both horseshoes share."""

    mu: float | None
    eta: float | None
    draws: int
    warmup: int
    thin: int
    chains: int
    engine: str

    def _check(self, sample: Sample) -> None:
        for name, exponent in (("mu", self.mu), ("eta", self.eta)):
            if exponent is not None:
                check_number(name, exponent, 0)
        check_integer("draws", self.draws, 10, _LONGEST_CHAIN)
        check_integer("warmup", self.warmup, 0, _LONGEST_CHAIN)
        check_integer("thin", self.thin, 1, _LONGEST_CHAIN)
        check_integer("chains", self.chains, 1)
        check_choice("engine", self.engine, ("bundled", "reference"))
        if self.engine == "reference":
            sample.family.require(Feature.REFERENCE_ENGINE, USE_BUNDLED)
            if not sample.study.is_simple:
                raise unsupported("weights, clusters or strata")

    def _coding(self) -> Coding:
        return Coding(self.mu, self.eta)

    def _workload(self) -> tuple[int, int, int]:
        return self.chains, self.warmup + self.draws, self.draws

    def _reads_rows(self, sample: Sample, n_terms: int) -> bool:
        if sample.family.supports(Feature.GAUSSIAN_NOISE):
            return len(sample) <= n_terms or self.engine == "reference"
        return len(sample) <= SAMPLING.most_rows_always_exact or sample.has_random_intercepts

    def _slab_precision(self, problem: Problem) -> Floats:
        design, sample = problem.design, problem.sample
        if sample.family.supports(Feature.GAUSSIAN_NOISE):
            sds = np.r_[1, design.scale * design.sd, np.ones(design.n_columns - len(design))]
            slab = _RIDGE_PER_ROW * len(sample) * sds**2
        else:
            slab = np.r_[1 / _INTERCEPT_SLAB_SD, self._slab_units(design) / _LOG_RATIO_SLAB_SD] ** 2
        return slab if problem.has_ones else slab[1:]

    def _slab_units(self, design: Design) -> Floats:
        """For each column, the change in it whose log ratio has the slab as its prior."""
        of_terms = design.scale * np.where([term.has_slope for term in design.terms], design.sd, 1)
        return np.r_[of_terms, np.ones(design.n_columns - len(design))]

    def _chain_length(self) -> dict[str, int]:
        return {"warmup": self.warmup, "draws": self.draws, "thin": self.thin}

    def _sample(
        self,
        problem: Problem,
        run: Run,
        group: Ints,
        sigma_prior: Floats,
        codata: Floats | None = None,
        **prior: Any,
    ) -> Fit:
        """The fit by the compiled sampler.

        ``group`` numbers the global scale of every coefficient, with 0 for none.
        """
        family = problem.sample.family
        own_slab = np.array(family.own_prior_sd, dtype=float) ** -2
        prior["group"] = group
        prior["slab"] = problem.for_all(self._slab_precision(problem), own_slab)
        if codata is not None:
            prior["codata"] = problem.for_all(codata)
        pairs = (
            near_copies(problem.design, SAMPLING.copies_per_term, SAMPLING.least_copy_correlation)
            + problem.has_ones
        )
        pairs = np.vstack([pairs + output * problem.width for output in range(family.n_outputs)])
        length = self._chain_length()
        sampler = Sampler(problem, prior, sigma_prior, length, self.chains, run, pairs)
        return _fit_of(problem, run, sampler.sample(), prior)

    def _sample_by_package(self, function: str, problem: Problem, run: Run, **prior: Any) -> Fit:
        prior |= self._chain_length()
        chain = partial(call_package, function, problem.design, **prior)
        return _fit_of(problem, run, Chains(run.each([chain] * self.chains), "gibbs"), prior)


def _fit_of(problem: Problem, run: Run, chains: Chains, prior: Mapping[str, Any]) -> Fit:
    fit = joined_draws([{key: values.T for key, values in chain.items()} for chain in chains.draws])
    design, (of_terms, own) = problem.design, np.hsplit(fit["beta"], [problem.n_terms])
    draws = np.hstack([of_terms, problem.sample.family.identified(own)])
    details = {f"{name}_draws": fit[name] for name in ("tau", "gamma") if fit[name].size}
    auxiliary, sigma = {}, design.y_sd * np.sqrt(fit["sigma2"].ravel())
    has_noise = problem.sample.family.supports(Feature.GAUSSIAN_NOISE)
    if has_noise:
        auxiliary["sigma"] = sigma
    if problem.sample.has_random_intercepts:
        auxiliary["cluster_sd"] = sigma * np.sqrt(fit["cluster_ratio"].ravel())
    centre = problem.point(draws.mean(axis=0)) if run.is_pilot else None
    rescaled, overfit = draws, None
    if problem.sample.working.needs_sandwich:
        rescaled, variance = with_sandwich(problem, draws, auxiliary, prior, run.seed)
        overfit = variance.overfit
    if not run.is_pilot and (overfit is not None or design.cluster_means is not None):
        draws, auxiliary = _without_context(problem, draws, rescaled, auxiliary)
    if has_noise and not problem.has_ones:
        # With centred columns the intercept is independent of the slopes, given sigma.
        error = sigma / design.y_sd / np.sqrt(len(design.sample))
        intercept = np.random.default_rng(run.seed).normal(0, error)
        draws = np.column_stack([intercept - intercept.mean(), draws])
        problem = Problem(design, has_ones=True)
    posteriors: list[Posterior] = posteriors_of(
        problem, draws, auxiliary, details, n_chains=len(chains.draws), seed=run.seed
    )
    return Fit(posteriors, chains.route, overfit, centre, chains if run.may_approximate else None)


def _without_context(
    problem: Problem, sampled: Floats, rescaled: Floats, auxiliary: dict[str, Floats]
) -> tuple[Floats, dict[str, Floats]]:
    """The draws and parameters for a new cluster, whose contextual effect is not known."""
    design, cluster_sds = problem.design, None
    if (before := auxiliary.get("cluster_sd")) is not None:
        after = before
        if design.cluster_means is not None:
            variance = design.cluster_means.contextual_variance(sampled[:, problem.has_ones :])
            after = np.sqrt(before**2 + design.y_sd**2 * variance)
        auxiliary, cluster_sds = auxiliary | {"cluster_sd": after}, (before, after)
    return recentred(problem, sampled, rescaled, cluster_sds), auxiliary
