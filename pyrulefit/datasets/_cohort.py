"""An invented cohort: correlated predictors of mixed kinds, of which six matter."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pyrulefit._data.arrays import Floats
from pyrulefit.datasets._components import Product, by_level
from pyrulefit.datasets._truth import Truth

Margin = Callable[[Floats], Floats | pd.Categorical]


def _normal(mean: float, sd: float, decimals: int) -> Margin:
    return lambda z: np.round(mean + sd * z, decimals)


def _skewed(median: float, log_sd: float, decimals: int) -> Margin:
    return lambda z: np.round(median * np.exp(log_sd * z), decimals)


def _factor(shares: dict[str, float], *, ordered: bool = False) -> Margin:
    cuts = np.cumsum(list(shares.values()))[:-1]
    return lambda z: pd.Categorical.from_codes(
        np.searchsorted(cuts, ndtr(z)), list(shares), ordered=ordered
    )


_EDUCATION = {"primary": 0.15, "secondary": 0.35, "vocational": 0.25, "university": 0.25}
_ACTIVITY = {"low": 0.3, "moderate": 0.45, "high": 0.25}

# Each predictor is a standard normal, passed through its margin. The normals are correlated
# through their loadings on four hidden traits: ageing, metabolism, wealth and maleness.
# The predictors that matter come first, so that a narrower cohort keeps them.
_PREDICTORS: dict[str, tuple[tuple[float, float, float, float], Margin]] = {
    "age": ((0.9, 0, 0, 0), lambda z: np.round(20 + 60 * ndtr(z))),
    "sex": ((0, 0, 0, 0.9), _factor({"female": 0.52, "male": 0.48})),
    "bmi": ((0.1, 0.85, -0.15, 0), _skewed(26.5, 0.18, 1)),
    "glucose": ((0.3, 0.5, 0, 0.1), _skewed(5.4, 0.16, 1)),
    "smoking": ((0, 0, -0.35, 0.2), _factor({"never": 0.55, "former": 0.25, "current": 0.2})),
    "education": ((-0.2, 0, 0.75, 0), _factor(_EDUCATION, ordered=True)),
    "waist": ((0.15, 0.85, -0.1, 0.3), _normal(93, 13, 0)),
    "sbp": ((0.55, 0.35, 0, 0.15), _normal(128, 18, 0)),
    "dbp": ((0.25, 0.45, 0, 0.2), _normal(79, 11, 0)),
    "height": ((-0.15, 0, 0.15, 0.8), _normal(170, 10, 0)),
    "income": ((0.1, 0, 0.75, 0.1), _skewed(32, 0.6, 1)),
    "region": ((0, 0, 0.2, 0), _factor({"north": 0.2, "east": 0.25, "south": 0.2, "west": 0.35})),
    "activity": ((-0.25, -0.35, 0.2, 0), _factor(_ACTIVITY, ordered=True)),
    "alcohol": ((0, 0, 0.2, 0.35), lambda z: np.floor(3 * np.exp(z))),
    "crp": ((0.15, 0.5, -0.15, -0.1), _skewed(1.6, 1.0, 2)),
    "creatinine": ((0.3, 0, 0, 0.6), _skewed(76, 0.2, 0)),
    "heart_rate": ((0, 0.3, -0.1, -0.15), _normal(70, 11, 0)),
    "sleep": ((-0.1, -0.1, 0.1, 0), _normal(7, 1.1, 1)),
    "medication": ((0.55, 0.3, 0, 0), _factor({"no": 0.8, "yes": 0.2})),
    "family_history": ((0, 0.2, 0, 0), _factor({"no": 0.7, "yes": 0.3})),
}
N_NAMED = len(_PREDICTORS)
_MARKER = ((0.2, 0.3, 0.0, 0.0), _skewed(1, 0.5, 3))


def draw_predictors(rng: np.random.Generator, n_rows: int, n_predictors: int) -> pd.DataFrame:
    """The named predictors, then as many skewed markers as are needed."""
    markers = {f"marker_{marker + 1}": _MARKER for marker in range(n_predictors - N_NAMED)}
    traits = rng.standard_normal((n_rows, 4))
    columns = {}
    for name, (loadings, margin) in list((_PREDICTORS | markers).items())[:n_predictors]:
        own_sd = np.sqrt(1 - np.dot(loadings, loadings))
        columns[name] = margin(traits @ loadings + own_sd * rng.standard_normal(n_rows))
    return pd.DataFrame(columns)


def cohort() -> Truth:
    """An outcome like total cholesterol in mmol/L, which the predictors explain poorly."""
    education = dict(zip(_EDUCATION, (0, -0.05, -0.1, -0.25), strict=True))
    components = (
        Product({"age": lambda age: -0.00055 * (age - 56) ** 2}),
        Product({"sex": by_level({"female": 0, "male": -0.15})}),
        Product({"bmi": lambda bmi: 0.022 * (bmi - 27)}),
        Product({"glucose": lambda glucose: 0.25 * (glucose > 6.1)}),
        Product({"smoking": by_level({"never": 0, "former": 0.05, "current": 0.25})}),
        Product({"education": by_level(education)}),
        Product({"age": lambda age: -0.013 * (age - 50), "sex": _is_male}),
    )
    return Truth(components, intercept=5.3, noise_sd=0.9)


def logistic() -> Truth:
    """The log-odds of a common disease."""
    education = dict(zip(_EDUCATION, (0, -0.1, -0.25, -0.5), strict=True))
    components = (
        Product({"age": lambda age: 0.025 * (age - 50) - 0.0008 * (age - 50) ** 2}),
        Product({"sex": by_level({"female": 0, "male": 0.4})}),
        Product({"bmi": lambda bmi: 0.06 * (bmi - 27)}),
        Product({"glucose": lambda glucose: 0.7 * (glucose > 6.1)}),
        Product({"smoking": by_level({"never": 0, "former": 0.2, "current": 0.7})}),
        Product({"education": by_level(education)}),
        Product({"age": lambda age: 0.025 * (age - 50), "sex": _is_male}),
    )
    return Truth(components, intercept=-1.41, noise_sd=None)


_is_male = by_level({"female": 0, "male": 1})
