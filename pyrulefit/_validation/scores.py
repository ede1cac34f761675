"""Measures of predictive performance, with intervals for them and for their differences.

Each measure gives its estimate and every row's influence on it. The standard error of a measure,
or of a difference on the same rows, is that of the mean influence. For the AUC this is DeLong's.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_expit, ndtri

from pyrulefit._data.arrays import Floats
from pyrulefit._families.study import Study

OURS, LINEAR, SPLINES = MODELS = "rule ensemble", "linear", "splines"


class Prediction(NamedTuple):
    """The linear predictor, of shape (outputs, rows), and each row's mean response."""

    eta: Floats
    mean: Floats

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        return cls(np.hstack([p.eta for p in parts]), np.concatenate([p.mean for p in parts]))


class Score(NamedTuple):
    estimate: float
    influence: Floats

    def bounds(self, study: Study, level: float) -> tuple[float, float, float]:
        half_width = ndtri((1 + level) / 2) * study.standard_error(self.influence)
        return self.estimate, self.estimate - half_width, self.estimate + half_width

    def less(self, other: "Score") -> "Score":
        return Score(self.estimate - other.estimate, self.influence - other.influence)


def _r2(y: Floats, prediction: Prediction, study: Study) -> Score:
    errors, deviations = (y - prediction.mean) ** 2, (y - study.mean(y)) ** 2
    ratio = study.mean(errors) / study.mean(deviations)
    return Score(1 - ratio, (ratio * deviations - errors) / study.mean(deviations))


def _rmse(y: Floats, prediction: Prediction, study: Study) -> Score:
    errors = (y - prediction.mean) ** 2
    root = float(np.sqrt(study.mean(errors)))
    return Score(root, errors / (2 * root or 1))


def _auc(y: Floats, prediction: Prediction, study: Study) -> Score:
    rank = np.unique(prediction.eta[0], return_inverse=True)[1]

    def share_below(members: Floats) -> Floats:
        """The weighted share of a class that ranks below each row, with ties counted as half."""
        mass = np.bincount(rank, members if study.weights is None else members * study.weights)
        return ((mass.cumsum() - mass / 2) / mass.sum())[rank]

    # The share of the other class that each row is ranked correctly against.
    placement = np.where(y == 1, share_below(1 - y), 1 - share_below(y))
    prevalence = study.mean(y)
    auc = study.mean(placement * y) / prevalence
    return Score(auc, (placement - auc) / np.where(y == 1, prevalence, 1 - prevalence))


def _log_loss(y: Floats, prediction: Prediction, study: Study) -> Score:
    losses = -log_expit((2 * y - 1) * prediction.eta[0])
    return Score(study.mean(losses), losses)


def _brier(y: Floats, prediction: Prediction, study: Study) -> Score:
    losses = (y - prediction.mean) ** 2
    return Score(study.mean(losses), losses)


class Measure(NamedTuple):
    """``limits`` bound its values. If it ``scores_risks``, their calibration can be judged too."""

    score: Callable[[Floats, Prediction, Study], Score]
    limits: tuple[float, float] = (0, np.inf)
    scores_risks: bool = False


MEASURES = {
    "r2": Measure(_r2, (-np.inf, 1)),
    "rmse": Measure(_rmse),
    "auc": Measure(_auc, (0, 1)),
    "log_loss": Measure(_log_loss, scores_risks=True),
    "brier": Measure(_brier, (0, 1), scores_risks=True),
}


def score_tables(
    measures: Sequence[str],
    y: Floats,
    predictions: Sequence[Prediction],
    study: Study,
    level: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The named scores of each of ``MODELS``, and the rule ensemble's less each rival's."""
    scores, differences = {}, {}
    for name in measures:
        measure = MEASURES[name]
        by_model = {
            model: measure.score(y, prediction, study)
            for model, prediction in zip(MODELS, predictions, strict=True)
        }
        for model, score in by_model.items():
            scores[name, model] = np.clip(score.bounds(study, level), *measure.limits)
            if model != OURS:
                differences[name, model] = by_model[OURS].less(score).bounds(study, level)
    return _table(scores, "model"), _table(differences, "against")


def _table(cells: dict, name: str) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(list(cells), names=["measure", name])
    return pd.DataFrame(list(cells.values()), index, ["estimate", "lower", "upper"])
