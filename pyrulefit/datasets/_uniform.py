"""The truths whose predictors are uniform on [0, 1] and named x.1, x.2, and so on."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pyrulefit._data.arrays import Floats
from pyrulefit.datasets._components import Product, SineOfProduct
from pyrulefit.datasets._truth import Truth

_LINEAR_SLOPES = (10.0, -8.0, 6.0, -4.0, 2.0)
_LINEAR_R2 = 0.7


def d1() -> Truth:
    """Friedman's (1991) first function, with the thesis's noise."""
    components = (
        SineOfProduct(("x.1", "x.2"), height=10),
        Product({"x.3": lambda x: 20 * (x - 0.5) ** 2}),
        Product({"x.4": lambda x: 10 * x}),
        Product({"x.5": lambda x: 5 * x}),
    )
    return Truth(components, noise_sd=5**0.5)


def d2() -> Truth:
    """The thesis's second function as its tables use it; its text differs in x.1 and x.4."""
    components = (
        Product({"x.1": lambda x: 2 * x * (1 - np.sin(4 * np.pi * x))}),
        Product({"x.2": lambda x: 4 * x}),
        Product({"x.3": lambda x: (2 + 2 * (x >= 0.5)) * x}),
        Product({"x.4": lambda x: (8 * x - 4) * (x > 0.5)}),
        Product({"x.5": lambda x: 4 * x * (abs(x - 0.5) > 0.25)}),
        Product({"x.6": lambda x: 4 * x, "x.7": lambda x: x > 0.75}),
    )
    return Truth(components, noise_sd=2**0.5)


def linear() -> Truth:
    """Five straight lines of different slopes."""
    lines = [_line(f"x.{number}", slope) for number, slope in enumerate(_LINEAR_SLOPES, start=1)]
    signal_variance = sum(slope**2 for slope in _LINEAR_SLOPES) / 12
    return Truth(lines, noise_sd=(signal_variance * (1 / _LINEAR_R2 - 1)) ** 0.5)


def noise() -> Truth:
    """No predictor matters."""
    return Truth((), noise_sd=1.0)


def _line(name: str, slope: float) -> Product:
    return Product({name: lambda x: slope * x})


def draw_predictors(
    rng: np.random.Generator, n_rows: int, n_predictors: int, correlation: float
) -> pd.DataFrame:
    """Uniform columns, joined by a Gaussian copula with one correlation for all pairs."""
    normal = rng.standard_normal((n_rows, n_predictors))
    normal *= np.sqrt(1 - correlation)
    normal += np.sqrt(correlation) * rng.standard_normal((n_rows, 1))
    return as_frame(ndtr(normal, out=normal))


def as_frame(values: Floats) -> pd.DataFrame:
    """The columns under the names that R gives them."""
    names = [f"x.{column + 1}" for column in range(values.shape[1])]
    return pd.DataFrame(values, columns=names, copy=False)
