"""The default horseshoe for a binary outcome with thousands of rows and hundreds of events.

Pólya-Gamma sweeps pass over every row, which takes half an hour at the size of a large cohort.
With that many events the log likelihood is nearly quadratic, so it is replaced by its expansion
around the posterior mean, and the sampler for a numeric outcome runs on one Gram matrix. The
prior stays exact. docs/methods.md compares the two.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, logit

from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Feature
from pyrulefit._families.sample import Sample
from pyrulefit._shrinkage.gibbs import chain_posterior, slab_precision
from pyrulefit._shrinkage.horseshoe import Horseshoe
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._shrinkage.shrinkage import Run
from pyrulefit._terms.design import Design
from pyrulefit._terms.term import weighted_sum

_MOST_ROWS_SAMPLED_EXACTLY = 2_000
_LEAST_EVENTS = 100
# With few events the expansion narrows some intervals, so it waits until exact sweeps are slow.
_LEAST_ROWS_TIMES_EVENTS = 1_000_000
_MOST_NEWTON_STEPS = 10
# The root mean square change in log odds. The error of the expansion is of the third order in it.
_SMALL_STEP = 0.15
_PILOT = {"warmup": 20, "draws": 30, "thin": 2}
# An inverse gamma prior this sharp fixes the variance of the working outcome at 1.
_UNIT_NOISE = np.array([1e12, 1e12])


def is_large_and_binary(sample: Sample) -> bool:
    n_rarer = min(sample.y.sum(), len(sample) - sample.y.sum())
    enough = max(_LEAST_EVENTS, _LEAST_ROWS_TIMES_EVENTS / len(sample))
    return (
        sample.family.supports(Feature.AUGMENTATION)
        and len(sample) > _MOST_ROWS_SAMPLED_EXACTLY
        and n_rarer >= enough
    )


class LargeSampleHorseshoe(Horseshoe):
    """Not public: ``shrinkage="auto"`` chooses it, and a named shrinkage is always exact."""

    def _reads_rows(self, sample: Sample, n_terms: int) -> bool:
        return False

    def _fit(self, design: Design, run: Run) -> Posterior:
        y = design.y
        log_odds = np.full(len(y), logit(y.mean()))
        # At the start all weights are equal, so the cached cross-products serve.
        weight, last = y.mean() * (1 - y.mean()), np.eye(len(design) + 2)
        last[[0, -1], -1] = log_odds[0] - y.mean() / weight, 1 / weight
        gram = weight * last.T @ design.gram @ last
        for _ in range(_MOST_NEWTON_STEPS):
            pilot = self._chain(design, replace(run, progress=None), gram, **_PILOT)
            step = pilot.intercept + weighted_sum(design.terms, pilot.coef, design.sample.x)
            step -= log_odds
            log_odds = log_odds + _step_length(y, log_odds, step) * step
            weights = np.maximum(expit(log_odds) * expit(-log_odds), 1e-10)
            gram = design.weighted_gram(log_odds + (y - expit(log_odds)) / weights, weights)
            if np.average(step**2, weights=weights) < _SMALL_STEP**2:
                break
        return self._chain(design, run, gram, **self._chain_length())

    def _chain(self, design: Design, run: Run, gram: Floats, **length: int) -> Posterior:
        prior = self._prior(design) | {"sigma_prior": _UNIT_NOISE, "slab": slab_precision(design)}
        data = {"gram": gram, "n": len(design.y)}
        fit = run.call("fit_gibbs", data=data, prior=prior, binary=False, **length)
        return chain_posterior(design, run, fit)


def _step_length(y: Floats, log_odds: Floats, step: Floats) -> float:
    """With rare events a whole Newton step can overshoot by far."""

    def misfit(length: float) -> float:
        return -log_expit((2 * y - 1) * (log_odds + length * step)).sum()

    return minimize_scalar(misfit, bounds=(0, 1), options={"xatol": 0.01}).x
