"""``engine="reference"``: the fits of the R packages ``horseshoe`` and ``infHS`` themselves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pyrulefit._shrinkage.shrinkage import Run
from pyrulefit._terms.design import Design

_CURE = 'Use engine="bundled", which fits the same model.'
USE_BUNDLED = 'Use engine="bundled".'
_PACKAGES = {
    "reference_horseshoe": "horseshoe",
    "reference_informative": "infHS",
    "reference_variational": "infHS",
}


def unsupported(what: str) -> ValueError:
    return ValueError(f'engine="reference" cannot fit {what}. {USE_BUNDLED}')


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
