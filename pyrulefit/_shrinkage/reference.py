"""``engine="reference"``: the fits of the R packages ``horseshoe`` and ``infHS`` themselves."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._shrinkage.shrinkage import Run
from pyrulefit._terms.design import Design

_CURE = 'Use engine="bundled", which fits the same model.'
_PACKAGES = {
    "reference_horseshoe": "horseshoe",
    "reference_informative": "infHS",
    "reference_variational": "infHS",
}


def unsupported(what: str) -> ValueError:
    return ValueError(f'engine="reference" cannot fit {what}. Use engine="bundled".')


def call_package(
    function: str, design: Design, run: Run, **arguments: Any
) -> Mapping[str, np.ndarray]:
    """Call a function of reference.R on the design's rows, and refuse a result that is no fit."""
    package, x = _PACKAGES[function], design.matrix()
    if design.is_unpenalized.any():
        raise unsupported("unpenalized predictors")
    if len(design) < 2:
        raise unsupported("a model of fewer than two terms")
    if package == "infHS":
        x = np.column_stack([np.ones(len(x)), x])
    fit = run.call(function, x=x, y=design.y, **arguments)
    if not all(np.isfinite(values).all() for values in fit.values()):
        raise FloatingPointError(
            f"The R package {package} returned numbers that are not finite. {_CURE}"
        )
    return fit


def variational_posterior(design: Design, run: Run, **arguments: Any) -> Posterior:
    fit = call_package("reference_variational", design, run, **arguments)
    if arguments["tol"] > 0 and not fit["stopped_early"][0]:
        warnings.warn(
            f"infHS did not converge in {arguments['max_iter']} sweeps. Raise max_iter, or tol "
            "if the predictions have settled.",
            ConvergenceWarning,
            stacklevel=2,
        )
    details = {name: fit[name] for name in ("gamma", "tau2", "sigma2")}
    sigma2 = np.repeat(fit["sigma2"], arguments["draws"])
    return Posterior.from_coded(
        design, fit["beta"].T, sigma2, estimate=fit["mean"], details=details
    )
