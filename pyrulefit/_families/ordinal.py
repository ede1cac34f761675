"""Ordered classes, by the cumulative logit: P(class k or lower) = expit(cut point k - eta)."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, logit

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.label_words import is_only_alphabetical, order_by_words
from pyrulefit._data.messages import listed
from pyrulefit._families.classes import Classes
from pyrulefit._families.expansion import Expansion, OwnExpansion
from pyrulefit._families.family import Departure, Parameters, Point, Target
from pyrulefit._families.links import LOGIT
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.proportional_odds import spreading_effects
from pyrulefit._families.words import OrdinalWords


class Ordinal(Classes):
    name = "ordinal"
    likelihood = "ordinal"
    link = LOGIT
    wording = OrdinalWords
    measures = ("ordinal_concordance", "log_loss")
    features = frozenset()
    has_intercept = False
    most_classes = 50

    @classmethod
    def of(cls, outcome: pd.Series, event: Any = None) -> Self:
        family = super().of(outcome, event)
        is_ordered = isinstance(outcome.dtype, pd.CategoricalDtype) and outcome.cat.ordered
        if not is_ordered and any(isinstance(label, str) for label in family.classes):
            flag = parameter("ordered", {outcome.name: ["LOWEST", "...", "HIGHEST"]})
            raise InputError(
                f"The classes of {outcome.name!r} are text, so their order is not known.",
                either(
                    "Pass pandas.Categorical(y, categories, ordered=True).",
                    "Give it with " + flag + ".",
                ),
            )
        if is_only_alphabetical(family.classes) and (order := order_by_words(family.classes)):
            raise InputError(
                f"The classes of {outcome.name!r} are in alphabetical order, "
                f"{listed(family.classes)}, which is not their order from low to high.",
                either(
                    f"Pass pandas.Categorical(y, {order}, ordered=True).",
                    "Give it with " + parameter("ordered", {outcome.name: order}) + ".",
                ),
            )
        return family

    @property
    def own_prior_sd(self) -> tuple[float, ...]:
        return (10.0,) * (len(self.classes) - 1)

    def null_fit(self, sample: Outcomes) -> Point:
        offset = sample.offset
        return Point(offset[None], logit(self.shares(sample).cumsum()[:-1]) + offset.mean())

    def expected_information(self, y: Floats, at: Point) -> Floats:
        return np.ones(len(y))  # With three or more classes it is nearly constant.

    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        codes, cuts = y.astype(int), np.r_[-np.inf, at.own, np.inf]
        upper, lower = cuts[codes + 1] - at.eta[0], cuts[codes] - at.eta[0]
        gaps = np.diff(cuts)
        pull = 1 / np.expm1(gaps)
        above, below = weights * expit(-upper), weights * expit(lower)
        at_upper, at_lower = above * expit(upper), below * expit(-lower)
        is_upper, is_lower = (np.eye(len(gaps), len(at.own), k)[codes] for k in (0, -1))
        pulled, parting = weights * pull[codes], np.diff(np.eye(len(at.own)), axis=0)
        cross = is_upper * at_upper[:, None] + is_lower * at_lower[:, None]
        stiffness = (np.bincount(codes, weights, len(gaps)) * pull * (1 + pull))[1:-1]
        return OwnExpansion(
            weights @ (log_expit(upper) + log_expit(-lower) + np.log(-np.expm1(-gaps))[codes]),
            (below - above)[None],
            (at_upper + at_lower)[None],
            own_score=is_upper * (above + pulled)[:, None] - is_lower * (below + pulled)[:, None],
            cross_information=-cross,
            own_information=np.diag(cross.sum(axis=0)) + parting.T * stiffness @ parting,
        )

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        cuts = np.pad(parameters["cut_points"], [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        code = self.class_of(target)
        return expit(cuts[:, code + 1] - eta[0]) - expit(cuts[:, code] - eta[0])

    def parameters(
        self,
        sample: Outcomes,
        own_coef: Floats,
        eta: Iterator[Floats],
        generator: np.random.Generator | None,
    ) -> dict[str, Floats]:
        # The sandwich can carry the cut points around a rare class past each other.
        return {"cut_points": np.sort(own_coef, axis=1)}

    def departure(self, y: Floats, weights: Floats, at: Point, x: Floats, output: int) -> Departure:
        return spreading_effects(y, weights, at, x)

    def own_coefficients(self, parameters: Parameters) -> Floats:
        return parameters["cut_points"][0]
