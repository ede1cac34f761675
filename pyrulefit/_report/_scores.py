"""Measures of predictive performance, with intervals for them and for their differences.

Each measure gives its estimate and every row's influence on it. The standard error of a measure,
or of a difference on the same rows, is that of the mean influence. For the AUC this is DeLong's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, ndtri
from scipy.stats import rankdata

from pyrulefit._data.arrays import Floats

OURS, LINEAR, SPLINES = MODELS = "rule ensemble", "linear", "splines"
_RANGES = {"r2": (-np.inf, 1), "auc": (0, 1), "brier": (0, 1)}


class Score(NamedTuple):
    estimate: float
    influence: Floats

    def bounds(self, level: float) -> tuple[float, float, float]:
        error = self.influence.std(ddof=1) / np.sqrt(len(self.influence))
        half_width = ndtri((1 + level) / 2) * error
        return self.estimate, self.estimate - half_width, self.estimate + half_width

    def less(self, other: "Score") -> "Score":
        return Score(self.estimate - other.estimate, self.influence - other.influence)


def _r2(y: Floats, fit: Floats) -> Score:
    errors, deviations = (y - fit) ** 2, (y - y.mean()) ** 2
    ratio = errors.mean() / deviations.mean()
    return Score(1 - ratio, (ratio * deviations - errors) / deviations.mean())


def _rmse(y: Floats, fit: Floats) -> Score:
    errors = (y - fit) ** 2
    root = float(np.sqrt(errors.mean()))
    return Score(root, errors / (2 * root or 1))


def _auc(y: Floats, log_odds: Floats) -> Score:
    ranks, is_event = rankdata(log_odds), y == 1
    # The share of the other class that each row is ranked correctly against.
    placement = np.empty(len(y))
    placement[is_event] = (ranks[is_event] - rankdata(log_odds[is_event])) / (~is_event).sum()
    placement[~is_event] = 1 - (ranks[~is_event] - rankdata(log_odds[~is_event])) / is_event.sum()
    auc = placement[is_event].mean()
    return Score(auc, (placement - auc) / np.where(is_event, y.mean(), 1 - y.mean()))


def _log_loss(y: Floats, log_odds: Floats) -> Score:
    losses = -log_expit((2 * y - 1) * log_odds)
    return Score(losses.mean(), losses)


def _brier(y: Floats, log_odds: Floats) -> Score:
    losses = (y - expit(log_odds)) ** 2
    return Score(losses.mean(), losses)


_NUMERIC: dict[str, Callable[[Floats, Floats], Score]] = {"r2": _r2, "rmse": _rmse}
_BINARY = {"auc": _auc, "log_loss": _log_loss, "brier": _brier}


def score_tables(
    y: Floats, fits: Floats, *, binary: bool, level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Scores and differences. ``fits`` has a column for each model, as log odds if binary."""
    scores, differences = {}, {}
    for name, measure in (_BINARY if binary else _NUMERIC).items():
        own = {model: measure(y, fit) for model, fit in zip(MODELS, fits.T, strict=True)}
        for model, score in own.items():
            scores[model, name] = np.clip(score.bounds(level), *_RANGES.get(name, (0, np.inf)))
            if model != OURS:
                differences[model, name] = own[OURS].less(score).bounds(level)
    return _table(scores, "model"), _table(differences, "against")


def _table(cells: dict, name: str) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples([key[::-1] for key in cells], names=["measure", name])
    return pd.DataFrame(list(cells.values()), index, ["estimate", "lower", "upper"])
