"""A yes/no outcome, modelled by the log odds of its event."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from pandas.api.types import is_hashable
from scipy.special import expit, log_expit, logit

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.label_words import event_by_words
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import level_label
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import Family, Feature, Parameters, Point, Target
from pyrulefit._families.labels import class_codes, label_position, outcome_classes
from pyrulefit._families.links import LOGIT
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.words import BinomialWords

_LARGEST_LOG_ODDS_IN_TREES = 12
_LARGEST_EXPONENT = 700
_NODES, _WEIGHTS = hermegauss(24)


def usual_event(classes: Sequence[Any]) -> Any:
    """The label that reads as the event, as "case" does against "control", or else the last."""
    is_worded = any(isinstance(label, str) for label in classes)
    return classes[0] if is_worded and event_by_words(classes) == 0 else classes[1]


class Binomial(Family):
    """The coded outcome is 1 for ``event``, and 0 for the other of the sorted ``classes``."""

    name = "binomial"
    likelihood = "binomial"
    glmnet = "binomial"
    link = LOGIT
    wording = BinomialWords
    measures = ("auc", "log_loss", "brier")
    features = frozenset({Feature.LASSO, Feature.AUGMENTATION, Feature.RANDOM_INTERCEPTS})

    @classmethod
    def of(cls, outcome: pd.Series, event: Any = None) -> Self:
        labels = outcome_classes(outcome)
        if len(labels) > 2:
            raise InputError(
                f"The outcome {outcome.name!r} has the values {listed(labels)}, and a yes/no "
                "outcome has two.",
                "Recode it, or use " + parameter("family", "auto") + ".",
            )
        classes = tuple(labels.tolist())
        if event is not None and not (is_hashable(event) and event in classes):
            raise ValueError(f"event must be one of {listed(classes)}, not {event!r}.")
        return cls(
            classes, usual_event(classes) if event is None else classes[classes.index(event)]
        )

    def code(self, outcome: pd.Series) -> Floats:
        return (class_codes(outcome, self.classes) == self.classes.index(self.event)).astype(float)

    def null_fit(self, sample: Outcomes) -> Point:
        offset = sample.offset - sample.mean(sample.offset)
        return Point(offset[None] + logit(sample.mean(sample.y)))

    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        risk = expit(at.eta)
        return Expansion(
            weights @ log_expit((2 * y - 1) * at.eta[0]),
            weights * (y - risk),
            weights * risk * expit(-at.eta),
        )

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        if target.output is not None and self._label(target) != self.event:
            eta = -eta
        if "cluster_sd" not in parameters:
            return self.link.inverse(eta[0])
        # A new row's cluster is unknown, so its risk is the mean over all clusters.
        against = np.exp(-eta[0].clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        shifts = np.outer(_NODES, parameters["cluster_sd"])
        risk, part = np.zeros(against.shape), np.empty(against.shape)
        # expit(eta + shift) is odds / (odds + against), which needs no exponential for each row.
        for odds, weight in zip(
            np.exp(shifts.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)), _WEIGHTS, strict=True
        ):
            risk += np.divide(weight * odds, np.add(against, odds, out=part), out=part)
        return risk / sum(_WEIGHTS)

    def _label(self, target: Target) -> Any:
        return self.classes[label_position(target.output, self.classes, "class")]

    def for_glmnet(self, sample: Outcomes) -> list[dict[str, Any]]:
        return [{"family": self.glmnet, "y": sample.y, "kind": sample.y + 1, "least": 2}]

    def n_informative(self, y: Floats) -> float:
        return min(y.sum(), len(y) - y.sum())

    def split_strata(self, y: Floats) -> Ints:
        return y.astype(int)

    def events(self, y: Floats) -> Mask:
        return y == 1

    def rows_by_class(self, y: Floats) -> dict[str, Mask]:
        other = next(label for label in self.classes if label != self.event)
        return {level_label(other): y == 0, level_label(self.event): y == 1}

    def tree_response(self, sample: Outcomes, at: Point, *, is_first: bool) -> Floats:
        """Pearson's residuals, or for the first tree the log loss, as in ``pre``."""
        risk = expit(at.eta.clip(-_LARGEST_LOG_ODDS_IN_TREES, _LARGEST_LOG_ODDS_IN_TREES))
        if is_first:
            return -np.log(np.where(sample.y, risk, 1 - risk))
        return (sample.y - risk) / np.sqrt(risk * (1 - risk))
