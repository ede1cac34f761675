"""The informative horseshoe, whose local scales follow co-data."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.messages import check_choice, check_integer, check_number
from pyrulefit._families.family import Feature
from pyrulefit._shrinkage.codata import codata_sources, codata_tables
from pyrulefit._shrinkage.gibbs import BayesianShrinkage
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._shrinkage.reference import variational_posterior
from pyrulefit._shrinkage.shrinkage import Run
from pyrulefit._terms.design import Coding, Design

_KAPPA_PRIOR = np.array([1.0, 10.0])
_ANY_TAU = np.array([0, np.inf])


class InformativeHorseshoe(BayesianShrinkage):
    """A horseshoe that learns from co-data which terms to shrink less (Spadaccini, 2023).

    Parameters
    ----------
    codata : str, DataFrame or a sequence of them, default=("kind",)
        "kind" (linear term, hinge or rule), "depth", "support", "source" (which rule source grew
        it), or a table with a row for each predictor, indexed by name. A rule takes the mean of
        its predictors' rows.
    mu, eta : float or None, default=None
        The structured penalty, as in :class:`Horseshoe`.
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
        As in :class:`Horseshoe`. The variational fit gives ``draws * chains`` independent draws.
    engine : {"bundled", "reference"}, default="bundled"
        "reference" calls the R package ``infHS``, which you must install yourself.

    Examples
    --------
    >>> shrinkage = InformativeHorseshoe(codata=("kind", "depth"), method="variational")
    """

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

    def _check(self, binary: bool) -> None:
        super()._check(binary)
        codata_sources(self.codata)
        check_choice("center", self.center, (True, False))
        check_choice("method", self.method, ("gibbs", "variational"))
        check_integer("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0)
        if np.shape(self.noise_prior) != (2,):
            raise ValueError(f"noise_prior must be (shape, rate), not {self.noise_prior!r}.")
        for value in self.noise_prior:
            check_number("Each number in noise_prior", value, 0)
        if binary and self.method == "variational":
            raise ValueError('The variational fit needs a numeric outcome. Use method="gibbs".')

    def _coding(self) -> Coding:
        return Coding(self.mu, self.eta, center=self.center)

    def _workload(self) -> tuple[int, int, int]:
        if self.method == "variational":
            return 1, self.max_iter, self.draws * self.chains
        return super()._workload()

    def _hyperpriors(self) -> dict[str, Any]:
        return {"sigma_prior": np.array(self.noise_prior, float), "kappa_prior": _KAPPA_PRIOR}

    def _fit(self, design: Design, run: Run) -> Posterior:
        if self.method == "variational" and design.is_unpenalized.any():
            raise ValueError('The variational fit has no unpenalized terms. Use method="gibbs".')
        if design.is_unpenalized.all() and self.engine == "bundled":
            return self._fit_without_penalty(design, run)
        tables = codata_tables(self.codata, design)
        codata = np.hstack(tables)
        source = np.repeat(np.arange(len(tables)) + 1, [table.shape[1] for table in tables])
        if self.engine == "reference":
            return self._fit_by_package(design, run, codata=codata, source=source)
        if self.method == "variational":
            return self._fit_variational(design, run, codata, source)
        # A row of zeros gives the intercept a plain half-Cauchy scale. Log odds are not
        # centred, so a classifier's intercept is left unpenalized.
        group = np.r_[
            not design.sample.family.supports(Feature.AUGMENTATION), ~design.is_unpenalized
        ].astype(int)
        return self._sample(
            design,
            run,
            group,
            codata=np.pad(codata, [(1, 0), (0, 0)])[group > 0],
            source=source,
            tau_range=_ANY_TAU,
            **self._hyperpriors(),
        )

    def _fit_without_penalty(self, design: Design, run: Run) -> Posterior:
        """No rule was found, so co-data have nothing to inform.

        The draws are laid out like those of the other rule sets, which may have found some.
        """
        _, _, n_draws = self._workload()
        sampler = clone(self).set_params(draws=n_draws)
        group = np.zeros(len(design) + 1, dtype=int)
        posterior = sampler._sample(design, run, group, tau_range=_ANY_TAU, **self._hyperpriors())
        return replace(posterior, n_chains=int(self.method == "gibbs"))

    def _fit_by_package(self, design: Design, run: Run, **prior: Any) -> Posterior:
        prior |= self._hyperpriors()
        if self.method == "gibbs":
            return self._sample_by_package("reference_informative", design, run, **prior)
        length = {"max_iter": self.max_iter, "tol": self.tol, "draws": self.draws * self.chains}
        return variational_posterior(design, run, **length, **prior)

    def _fit_variational(self, design: Design, run: Run, codata: Floats, source: Ints) -> Posterior:
        n_draws = self.draws * self.chains
        fit = run.call(
            "fit_variational",
            data=self._data(design, with_ones=True),
            codata=codata,
            source=source,
            **self._hyperpriors(),
            max_iter=self.max_iter,
            tol=self.tol,
            draws=n_draws,
        )
        if 0 < self.tol < fit["last_change"][0]:
            warnings.warn(
                f"The variational bound still changed by {fit['last_change'][0]:.2g} after "
                f"{self.max_iter} sweeps. Raise max_iter, or tol if the predictions have settled.",
                ConvergenceWarning,
                stacklevel=2,
            )
        details = {name: fit[name].astype(float) for name in ("gamma", "tau2", "sigma2", "sweeps")}
        sigma2 = np.repeat(fit["sigma2"], n_draws)
        return Posterior.from_coded(
            design, fit["beta"].T, sigma2, estimate=fit["mean"], details=details
        )
