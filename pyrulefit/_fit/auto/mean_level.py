"""Making the default's mean prediction the observed mean, under a log link.

The exponential turns any excess spread of the draws into an excess mean. A negative binomial
likelihood does not fix the total count, and a lognormal mean is wrong unless the errors are normal.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from pyrulefit._families.links import LOG
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.sample import Sample

_MOST_VARIANCE_FACTOR = 4.0


def at_observed_mean(fitted: Fitted, sample: Sample) -> Fitted:
    """The model whose weighted mean prediction over ``sample`` is that of the outcome."""
    family = fitted.family
    if family.link != LOG or not (family.has_intercept and fitted.ensemble.n_draws):
        return fitted
    if family.mean_needs_noise:
        return fitted if fitted.noise is None else _smeared(fitted, sample)
    shift = float(
        np.log(sample.mean(sample.y) / sample.mean(fitted.mean(sample.x, offset=sample.offset)))
    )
    return replace(fitted, ensemble=fitted.ensemble.shifted(shift))


def _smeared(fitted: Fitted, sample: Sample) -> Fitted:
    """The model with the variance in exp(η + σ²/2) scaled, much as by Duan's (1983) smearing.

    The errors are scaled back, so intervals for a new outcome stay as they are.
    """
    noise, means = fitted.noise, fitted.mean(sample.x, offset=sample.offset)
    assert noise is not None
    halves = fitted.parameters(sample.x, as_draws=False)["sigma"][:, 0] ** 2 / 2
    observed = sample.mean(np.exp(sample.y))

    def excess(factor: float) -> float:
        return float(sample.mean(means * np.exp((factor - 1) * halves)) - observed)

    least, most = 1 / _MOST_VARIANCE_FACTOR, _MOST_VARIANCE_FACTOR
    factor = (
        least if excess(least) > 0 else most if excess(most) < 0 else brentq(excess, least, most)
    )
    scaled = replace(
        noise,
        intercept=noise.intercept + float(np.log(factor)) / 2,
        errors=noise.errors / np.sqrt(factor),
    )
    return replace(fitted, noise=scaled)
