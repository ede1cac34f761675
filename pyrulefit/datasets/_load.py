"""The data sets that come with the package."""

import gzip
from dataclasses import dataclass, field
from importlib.resources import files

import pandas as pd

from pyrulefit._data.r_random import RRandom
from pyrulefit.datasets import _uniform
from pyrulefit.datasets._truth import Truth

_DATA = files("pyrulefit.datasets") / "data"
_THESIS_TRUTHS = {"d1": _uniform.d1, "d2": _uniform.d2}
_THESIS_PREDICTORS = 100

_NHANES_LABELS = {
    "chol": "Total cholesterol (mg/dL)",
    "age": "Age (years)",
    "sex": "Sex",
    "eth": "Race and Hispanic origin",
    "bmi": "Body mass index (kg/m²)",
    "sbp": "Systolic blood pressure (mmHg)",
    "smoke": "Smoking",
    "diabetes": "Diabetes",
    "educ": "Education",
    "income": "Family income (ratio to poverty line)",
}
_NHANES_FACTORS = {
    "sex": "category",
    "eth": "category",
    "smoke": pd.CategoricalDtype(["never", "former", "current"]),
    "diabetes": pd.CategoricalDtype(["no", "borderline", "yes"]),
    "educ": pd.CategoricalDtype(
        ["1 <9th", "2 9-11th", "3 HS", "4 some college", "5 college"], ordered=True
    ),
}


def load_nhanes() -> pd.DataFrame:
    """Total cholesterol and nine predictors for 4,937 adults in NHANES 2017-2018.

    The data are from the US National Center for Health Statistics and in the public
    domain. They were taken from the package ``nhanes`` 0.5.1 by Russ Poldrack (MIT
    licence). The extract has no survey weights, so it is an example and gives no estimate
    for the population.

    Returns
    -------
    DataFrame of shape (4937, 10)
        The outcome is ``chol``, and 3,974 rows are complete. Factors are categorical,
        ``educ`` is ordered, and ``attrs["labels"]`` maps each column to its label.

    Examples
    --------
    >>> nhanes = load_nhanes()
    >>> nhanes.attrs["labels"]["chol"]
    'Total cholesterol (mg/dL)'
    """
    with (_DATA / "nhanes.csv").open("rb") as file:
        frame = pd.read_csv(file, dtype=_NHANES_FACTORS)
    frame.attrs["labels"] = dict(_NHANES_LABELS)
    return frame


@dataclass(frozen=True, eq=False)
class ThesisData:
    """What `load_thesis` returns.

    Attributes
    ----------
    X_train, y_train : DataFrame of shape (1000, 100), Series
    X_test, y_test : DataFrame of shape (10000, 100), Series
    rules : list of str
        The rules that ``pre`` grew on the training rows, then those of ``horserule``.
    truth : Truth
        The function that generated the outcome.
    """

    X_train: pd.DataFrame = field(repr=False)
    y_train: pd.Series = field(repr=False)
    X_test: pd.DataFrame = field(repr=False)
    y_test: pd.Series = field(repr=False)
    rules: list[str] = field(repr=False)
    truth: Truth


def load_thesis(name: str) -> ThesisData:
    """The rows and rules behind Tables 4.1 and 4.2 of Spadaccini (2023).

    The rows are those that R draws after ``set.seed(42)`` for training and
    ``set.seed(41)`` for testing. Loading them needs no R.

    Parameters
    ----------
    name : {"d1", "d2"}

    Returns
    -------
    ThesisData
        With ``X_train``, ``y_train``, ``X_test``, ``y_test``, ``rules`` and ``truth``.

    Examples
    --------
    >>> d1 = load_thesis("d1")
    >>> d1.X_train.shape, len(d1.rules)
    ((1000, 100), 2550)
    """
    if name not in _THESIS_TRUTHS:
        raise ValueError(f"name must be 'd1' or 'd2', not {name!r}.")
    truth = _THESIS_TRUTHS[name]()
    rules = gzip.decompress((_DATA / f"{name}_rules.txt.gz").read_bytes()).decode().splitlines()
    train = _draw_as_in_r(truth, n_rows=1000, seed=42)
    test = _draw_as_in_r(truth, n_rows=10_000, seed=41)
    return ThesisData(*train, *test, rules, truth)


def _draw_as_in_r(truth: Truth, *, n_rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    assert truth.noise_sd is not None
    stream = RRandom(seed)
    X = _uniform.as_frame(stream.uniform(n_rows * _THESIS_PREDICTORS).reshape(-1, n_rows).T)
    return X, pd.Series(truth.predict(X) + truth.noise_sd * stream.normal(n_rows), name="y")
