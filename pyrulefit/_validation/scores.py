"""Measures of predictive performance, with intervals for them and for their differences.

Each measure gives its estimate and every row's influence on it. The standard error of a measure,
or of a difference on the same rows, is that of the mean influence. For the AUC this is DeLong's.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, kl_div, logit

from pyrulefit._data.arrays import Floats
from pyrulefit._families import Binomial, Gaussian, Poisson
from pyrulefit._families.family import Family
from pyrulefit._families.survival.concordance import concordance
from pyrulefit._families.survival.follow_up import NO_ENTRY, FollowUp
from pyrulefit._validation.held_out import OURS, HeldOut, Prediction, Score
from pyrulefit._validation.matched import conditional_log_loss, matched_concordance

_LEAST_RISK = 1e-15


class Scale(NamedTuple):
    """What kind of mean is predicted, and the regression and link by which it is calibrated."""

    name: str
    family: Family
    link: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]


MEAN = Scale("mean", Gaussian(), np.positive, np.positive)
RATE = Scale("rate", Poisson(), np.log, np.exp)
RISK = Scale("risk", Binomial(), lambda risk: logit(np.clip(risk, 1e-12, 1 - 1e-12)), expit)


def _explained(held: HeldOut, losses: Floats, null_losses: Floats) -> Score:
    ratio = held.mean(losses).over(held.mean(null_losses))
    return Score(1 - ratio.estimate, -ratio.influence)


def _r2(held: HeldOut, prediction: Prediction) -> Score:
    y = held.y
    return _explained(held, (y - prediction.means[0]) ** 2, (y - held.study.mean(y)) ** 2)


def _deviance_explained(held: HeldOut, prediction: Prediction) -> Score:
    """The share of Poisson's deviance explained, against a constant rate with the offset."""
    y, study = held.y, held.study
    exposure = np.ones(len(y)) if study.offset is None else np.exp(study.offset)
    constant = exposure * study.mean(y) / study.mean(exposure)
    return _explained(held, kl_div(y, prediction.means[0]), kl_div(y, constant))


def _squared_error(held: HeldOut, prediction: Prediction) -> Score:
    return held.mean((held.observed[0] - prediction.means[0]) ** 2)


def _rmse(held: HeldOut, prediction: Prediction) -> Score:
    square, errors = _squared_error(held, prediction)
    return Score(root := float(np.sqrt(square)), errors / (2 * root or 1))


def _auc(held: HeldOut, prediction: Prediction, target: int = 0) -> Score:
    y, known = held.observed[target], held.follow_up.weights
    rank = np.unique(prediction.means[target], return_inverse=True)[1]

    def share_below(members: Floats) -> Floats:
        """The weighted share of a class that ranks below each row, with ties counted as half."""
        mass = np.bincount(rank, members * known * held.weights)
        return ((mass.cumsum() - mass / 2) / mass.sum())[rank]

    # The share of the other class that each row is ranked correctly against.
    placement = np.where(y == 1, share_below(1 - y), 1 - share_below(y))
    cases, controls = held.study.mean(known * y), held.study.mean(known * (1 - y))
    auc = held.study.mean(known * placement * y) / cases
    return Score(auc, held.mean((placement - auc) / np.where(y == 1, cases, controls)).influence)


def _mean_auc(held: HeldOut, prediction: Prediction) -> Score:
    """The mean AUC of each class that occurs, against all the others."""
    aucs = [_auc(held, prediction, int(k)) for k in np.flatnonzero(held.observed.any(axis=1))]
    return Score(*(np.mean(parts, axis=0) for parts in zip(*aucs, strict=True)))


def _log_loss(held: HeldOut, prediction: Prediction) -> Score:
    chances = (held.observed * prediction.means).sum(axis=0)
    if len(prediction.means) == 1:
        chances += (1 - held.observed[0]) * (1 - prediction.means[0])
    return held.mean(-np.log(np.maximum(chances, _LEAST_RISK)))


def _concordance(held: HeldOut, prediction: Prediction) -> Score:
    return Score(*concordance(FollowUp.of(held.y), prediction.eta[0], held.weights))


def _ordinal_concordance(held: HeldOut, prediction: Prediction) -> Score:
    """The concordance of the expected class, which unlike eta compares across folds."""
    ones, expected = np.ones(len(held.y), int), np.arange(len(prediction.means)) @ prediction.means
    as_times = FollowUp(held.y.max() - held.y, ones, NO_ENTRY * ones, 0 * ones)
    return Score(*concordance(as_times, expected.round(12), held.weights))


class Measure(NamedTuple):
    """``scale`` is that of the predictions which it scores, and ``limits`` bound its values."""

    score: Callable[[HeldOut, Prediction], Score]
    scale: Scale
    limits: tuple[float, float] = (0, np.inf)


MEASURES = {
    "r2": Measure(_r2, MEAN, (-np.inf, 1)),
    "rmse": Measure(_rmse, MEAN),
    "r2_of_log": Measure(_r2, MEAN, (-np.inf, 1)),
    "rmse_of_log": Measure(_rmse, MEAN),
    "deviance_explained": Measure(_deviance_explained, RATE, (-np.inf, 1)),
    "auc": Measure(_auc, RISK, (0, 1)),
    "log_loss": Measure(_log_loss, RISK),
    "brier": Measure(_squared_error, RISK, (0, 1)),
    "ordinal_concordance": Measure(_ordinal_concordance, RISK, (0, 1)),
    "mean_auc": Measure(_mean_auc, RISK, (0, 1)),
    "concordance": Measure(_concordance, RISK, (0, 1)),
    "matched_concordance": Measure(matched_concordance, MEAN, (0, 1)),
    "conditional_log_loss": Measure(conditional_log_loss, MEAN),
    "auc_at_horizon": Measure(_auc, RISK, (0, 1)),
    "brier_at_horizon": Measure(_squared_error, RISK, (0, 1)),
}


def scale_of(family: Family) -> Scale:
    return MEASURES[family.measures[0]].scale


def score_tables(
    held: HeldOut, predictions: Mapping[str, Prediction], level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The family's scores of each model, and the rule ensemble's less each rival's."""
    scores, differences = {}, {}
    for name in held.family.measures:
        measure = MEASURES[name]
        by_model = {
            model: measure.score(held, prediction) for model, prediction in predictions.items()
        }
        for model, score in by_model.items():
            scores[name, model] = np.clip(score.bounds(held.study, level), *measure.limits)
            if model != OURS:
                differences[name, model] = by_model[OURS].less(score).bounds(held.study, level)
    return interval_table(scores, "model"), interval_table(differences, "against")


def interval_table(cells: dict, name: str) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(list(cells), names=["measure", name])
    return pd.DataFrame(list(cells.values()), index, ["estimate", "lower", "upper"], float)
