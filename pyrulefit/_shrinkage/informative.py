"""The informative horseshoe, whose local scales follow co-data."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import InputError, either
from pyrulefit._data.messages import check_choice, check_integer, check_number
from pyrulefit._families.family import Feature
from pyrulefit._shrinkage.codata import codata_sources, codata_tables
from pyrulefit._shrinkage.gibbs import BayesianShrinkage
from pyrulefit._shrinkage.posterior import posteriors_of
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._shrinkage.reference import call_package
from pyrulefit._shrinkage.shrinkage import Fit, Run
from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Coding, Design

_KAPPA_PRIOR = np.array([1.0, 10.0])
_ANY_TAU = np.array([0, np.inf])
_USE_GIBBS = "Use " + either('method="gibbs"', "--set shrinkage__method=gibbs") + "."


class InformativeHorseshoe(BayesianShrinkage):
    """A horseshoe that learns from co-data which terms to shrink less (Spadaccini, 2023).

    Parameters
    ----------
    codata : str, DataFrame or a sequence of them, default=("kind",)
        "kind" (linear, hinge, rule or product), "depth", "support", "source" (which rule source
        grew it), or a table with a row for each predictor, indexed by name. A rule takes the mean
        of its predictors' rows.
    mu, eta : float or None, default=None
        The structured penalty, as in ``Horseshoe``.
    center : bool, default=True
        Whether to centre the columns.
    method : {"gibbs", "variational"}, default="gibbs"
        The variational fit is deterministic, and its intervals are approximate.
    noise_prior : (float, float), default=(1, 10)
        Shape and rate of the inverse gamma prior of the standardised noise variance. The default
        inflates the variance when rows are few; (0.01, 0.01) does not.
    max_iter : int, default=2000
    tol : float, default=1e-3
        The variational fit stops when its bound changes by at most this. With 0 it runs
        ``max_iter`` sweeps and does not warn.
    draws, warmup, thin, chains : int
        As in ``Horseshoe``. The variational fit gives ``draws * chains`` independent draws.
    engine : {"bundled", "reference"}, default="bundled"
        "reference" calls the R package ``infHS``, which you must install yourself.

    Examples
    --------
    >>> shrinkage = InformativeHorseshoe(codata=("kind", "depth"), method="variational")
    """

    _name = "informative"

    def __init__(
        self,
        *,
        codata: Any = ("kind",),
        mu: float | None = None,
        eta: float | None = None,
        center: bool = True,
        method: str = "gibbs",
        noise_prior: tuple[float, float] = (1, 10),
        max_iter: int = 2000,
        tol: float = 1e-3,
        draws: int = 1000,
        warmup: int = 250,
        thin: int = 1,
        chains: int = 4,
        engine: str = "bundled",
    ) -> None:
        self.codata = codata
        self.mu = mu
        self.eta = eta
        self.center = center
        self.method = method
        self.noise_prior = noise_prior
        self.max_iter = max_iter
        self.tol = tol
        self.draws = draws
        self.warmup = warmup
        self.thin = thin
        self.chains = chains
        self.engine = engine

    def _check(self, sample: Sample) -> None:
        super()._check(sample)
        codata_sources(self.codata)
        check_choice("center", self.center, (True, False))
        check_choice("method", self.method, ("gibbs", "variational"))
        check_integer("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0)
        if np.shape(self.noise_prior) != (2,):
            raise ValueError(f"noise_prior must be (shape, rate), not {self.noise_prior!r}.")
        for value in self.noise_prior:
            check_number("Each number in noise_prior", value, 0)
        if self.method == "variational":
            sample.family.require(Feature.VARIATIONAL, _USE_GIBBS)
            if not sample.study.is_simple:
                raise InputError(
                    "The variational fit takes no weights, clusters or strata.", _USE_GIBBS
                )

    def _coding(self) -> Coding:
        return Coding(self.mu, self.eta, center=self.center)

    def _workload(self) -> tuple[int, int, int]:
        if self.method == "variational":
            return 1, self.max_iter, self.draws * self.chains
        return super()._workload()

    def _hyperpriors(self) -> dict[str, Any]:
        return {"sigma_prior": np.array(self.noise_prior, float), "kappa_prior": _KAPPA_PRIOR}

    def _fit(self, design: Design, run: Run) -> Fit:
        if self.method == "variational" and design.is_unpenalized.any():
            raise InputError("The variational fit has no unpenalized terms.", _USE_GIBBS)
        family = design.sample.family
        problem = Problem(design, has_ones=family.has_intercept or not len(design))
        if design.is_unpenalized.all() and self.engine == "bundled":
            return self._fit_without_penalty(problem, run)
        tables = codata_tables(self.codata, design)
        codata = np.hstack(tables)
        source = np.repeat(np.arange(len(tables)) + 1, [table.shape[1] for table in tables])
        if self.engine == "reference":
            return self._fit_by_package(problem, run, codata=codata, source=source)
        if self.method == "variational":
            return self._fit_variational(problem, run, codata, source)
        # A row of zeros gives the intercept a plain half-Cauchy scale. Only an outcome with
        # Gaussian noise is standardised, so any other's intercept is left unpenalized.
        group = np.r_[family.supports(Feature.GAUSSIAN_NOISE), ~design.is_unpenalized].astype(int)
        first = int(not problem.has_ones)
        return self._sample(
            problem,
            run,
            problem.for_all(group[first:]),
            codata=np.pad(codata, [(1, 0), (0, 0)])[first:],
            source=source,
            tau_range=_ANY_TAU,
            **self._hyperpriors(),
        )

    def _fit_without_penalty(self, problem: Problem, run: Run) -> Fit:
        """The fit of a rule set without penalized terms, in which co-data inform nothing.

        The draws are laid out like those of the other rule sets, which may have found some.
        """
        n_chains, _, n_draws = self._workload()
        sampler = clone(self).set_params(draws=n_draws, chains=n_chains)
        group = problem.for_all(np.zeros(problem.width, dtype=int))
        fit = sampler._sample(problem, run, group, tau_range=np.empty(0), **self._hyperpriors())
        if self.method == "gibbs":
            return fit
        return Fit([replace(posterior, n_chains=0) for posterior in fit.posteriors], "variational")

    def _fit_by_package(self, problem: Problem, run: Run, **prior: Any) -> Fit:
        prior |= self._hyperpriors()
        if self.method == "gibbs":
            return self._sample_by_package("reference_informative", problem, run, **prior)
        length = {"max_iter": self.max_iter, "tol": self.tol, "draws": self.draws * self.chains}
        fit = call_package("reference_variational", problem.design, run, **length, **prior)
        if self.tol > 0 and not fit["stopped_early"][0]:
            _warn_of_early_end(f"infHS did not converge in {self.max_iter} sweeps.")
        return _variational_fit(problem, fit)

    def _fit_variational(self, problem: Problem, run: Run, codata: Floats, source: Ints) -> Fit:
        design = problem.design
        data: dict[str, Any] = {"n": len(design.sample)}
        if self._reads_rows(design.sample, len(design)):
            data |= {"x": np.vstack([chunk for _, chunk in design.chunks()]), "y": design.y}
        else:
            data["gram"] = sum(chunk.T @ chunk for _, chunk in problem.columns(design.y[None])())
        fit = run.call(
            "fit_variational",
            data=data,
            codata=codata,
            source=source,
            **self._hyperpriors(),
            max_iter=self.max_iter,
            tol=self.tol,
            draws=self.draws * self.chains,
        )
        if 0 < self.tol < fit["last_change"][0]:
            _warn_of_early_end(
                f"The variational bound still changed by {fit['last_change'][0]:.2g} after "
                f"{self.max_iter} sweeps."
            )
        return _variational_fit(problem, fit)


def _warn_of_early_end(problem: str) -> None:
    message = f"{problem} Raise max_iter, or tol if the predictions have settled."
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _variational_fit(problem: Problem, fit: Mapping[str, np.ndarray]) -> Fit:
    names = [name for name in ("gamma", "tau2", "sigma2", "sweeps") if name in fit]
    details, draws = {name: fit[name].astype(float) for name in names}, fit["beta"].T
    sigma = np.repeat(problem.design.y_sd * np.sqrt(fit["sigma2"]), len(draws))
    posteriors = posteriors_of(problem, draws, {"sigma": sigma}, details, estimate=fit["mean"])
    return Fit(posteriors, "variational")
