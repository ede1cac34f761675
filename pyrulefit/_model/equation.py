"""A short model written out, so that a reader can compute a prediction without this library."""

import re
import textwrap
from dataclasses import dataclass

import pandas as pd

from pyrulefit._families.formulas import Line

_WIDTH = 96
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# A line of R may break after a plus or a minus, but not within a quoted name or level.
_SUMMANDS = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`|.)+?(?: [-+] |$)""")


@dataclass(frozen=True, repr=False, eq=False)
class Equation:
    """All that it takes to compute a model's prediction by hand. ``equation`` makes it.

    It prints as an R script, with each step in words and a worked example.

    Attributes
    ----------
    outcome : str
        What is predicted.
    terms : DataFrame
        Indexed by symbol: the ``term`` in words, its R ``code``, its ``position`` in ``terms_``,
        and its value in the ``example``.
    coefficients : DataFrame
        As printed, with a row for the intercept and each term, and a column for each linear
        predictor: one for each class or cause, and for each period if effects change over time.
    steps : list of (str, str)
        The steps from the terms to the prediction, in words and as R code.
    baseline : DataFrame or None
        For a survival outcome, the baseline hazard that each cause adds in each interval, by
        ``stratum`` and ``period`` from 1. An interval lasts ``until`` a time.
    baseline_risk : Series or None
        For each stratum, the risk where every linear predictor is 0.
    example : dict
        The invented value of each variable, as R code.
    results : dict
        The example's linear predictors, and its prediction or that of each class, as text.
    notes : list of str
    """

    outcome: str
    terms: pd.DataFrame
    coefficients: pd.DataFrame
    steps: list[Line]
    baseline: pd.DataFrame | None
    baseline_risk: pd.Series | None
    example: dict[str, str]
    results: dict[str, str]
    notes: list[str]

    def __repr__(self) -> str:
        terms = [
            f"{symbol} <- {code}  # {_one_line(words)}"
            for symbol, words, code in self.terms[["term", "code"]].itertuples()
        ]
        values = [f"{symbol} = {value:.6g}" for symbol, value in self.terms["example"].items()]
        results = [f"{name} = {value}" for name, value in self.results.items()]
        parts = [
            [_comment(f"The {self.outcome}."), *map(_comment, self.notes)],
            ["## Invented values", *(f"{name} <- {value}" for name, value in self.example.items())],
            ["## Equation", *terms],
            *([_comment(step.words), _wrapped(step.code)] for step in self.steps),
            ["## Worked example", *(_comment(", ".join(own)) for own in (values, results) if own)],
        ]
        return "\n\n".join("\n".join(lines) for lines in parts)


def _one_line(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)


def _comment(text: str) -> str:
    lines = textwrap.wrap(_one_line(text).replace(" = ", "\0=\0"), _WIDTH)
    return "\n".join(f"# {line}".replace("\0", " ") for line in lines)


def _wrapped(code: str) -> str:
    if "\n" in code:
        return code
    lines = [""]
    for summand in _SUMMANDS.findall(code):
        if lines[-1] and len(lines[-1] + summand) > _WIDTH:
            lines.append("  ")
        lines[-1] += summand
    return "\n".join(line.rstrip() for line in lines)
