"""Unordered classes, by the log odds of each against the first."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._families.classes import Classes
from pyrulefit._families.expansion import Columns, Expansion, cross_products
from pyrulefit._families.family import Feature, Parameters, Point, Target
from pyrulefit._families.links import LOGIT
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.words import MultinomialWords


@dataclass(frozen=True)
class _MultinomialExpansion(Expansion):
    chances: Floats
    weights: Floats

    def derivatives(self, columns: Columns) -> tuple[Floats, Floats]:
        outputs = range(len(self.score))
        gradient: Any = 0
        blocks: list[list[Any]] = [[0 for _ in outputs] for _ in outputs]
        for rows, x in columns():
            gradient = gradient + self.score[:, rows] @ x
            for a, b in combinations_with_replacement(outputs, 2):
                joint = self.weights[rows] * self.chances[a, rows] * self.chances[b, rows]
                block = cross_products(x, self.information[a, rows] if a == b else joint)
                blocks[a][b] = blocks[b][a] = blocks[a][b] + (block if a == b else -block)
        return gradient.ravel(), np.block(blocks)

    def row_scores(self, columns: Columns) -> Iterator[tuple[slice, Floats]]:
        for rows, x in columns():
            yield rows, np.hstack([x * score[rows, None] for score in self.score])


class Multinomial(Classes):
    name = "multinomial"
    likelihood = "multinomial"
    glmnet = "multinomial"
    link = LOGIT
    wording = MultinomialWords
    measures = ("mean_auc", "log_loss")
    features = frozenset({Feature.LASSO})
    most_classes = 12

    @property
    def outputs(self) -> tuple[Any, ...]:
        return self.classes[1:]

    def output_position(self, output: Any) -> int:
        if output is None and self.n_outputs == 1:
            return 0
        if (code := self.class_of(Target(output))) == 0:
            raise InputError(
                f"{output!r} is the reference class, so its log odds against itself are 0.",
                "Name another class, or use "
                + parameter("scale", "response")
                + " for its probability.",
            )
        return code - 1

    def null_fit(self, sample: Outcomes) -> Point:
        shares, offset = np.log(self.shares(sample)), sample.offset - sample.offset.mean()
        return Point((shares[1:] - shares[0])[:, None] + offset)

    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        log_chances = _log_chances(at.eta)
        chances, has_class = np.exp(log_chances[1:]), y == np.arange(1, len(self.classes))[:, None]
        return _MultinomialExpansion(
            weights @ log_chances[y.astype(int), np.arange(len(y))],
            weights * (has_class - chances),
            weights * chances * (1 - chances),
            chances,
            weights,
        )

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        return _chances(eta)[self.class_of(target)]

    def means(self, eta: Floats, parameters: Parameters, targets: list[Target]) -> Iterator[Floats]:
        chances = _chances(eta)
        return (chances[self.class_of(target)] for target in targets)


def _chances(eta: Floats) -> Floats:
    return softmax(np.concatenate([np.zeros_like(eta[:1]), eta]), axis=0)


def _log_chances(eta: Floats) -> Floats:
    return log_softmax(np.concatenate([np.zeros_like(eta[:1]), eta]), axis=0)
