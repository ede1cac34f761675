"""Matched sets with one case each, by the conditional likelihood.

Given that a set holds one case, the chance that it is a certain row is that row's share of the
set's odds. Whatever the rows of a set have in common cancels, and so does the level of risk.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask, group_sums
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._families.binomial import Binomial
from pyrulefit._families.expansion import Columns, Expansion, cross_products
from pyrulefit._families.family import Family, Feature, Parameters, Point, Target
from pyrulefit._families.links import LOG
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.words import MatchedWords


class Sets(NamedTuple):
    """Which rows are cases, and each row's set, numbered from 0 without gaps."""

    is_case: Mask
    labels: Ints

    @classmethod
    def of(cls, y: Floats) -> "Sets":
        """The fields of an outcome that ``Matched.in_clusters`` has coded."""
        return cls(y[:, 0] == 1, y[:, 1].astype(int))

    def totals(self, values: Any) -> Floats:
        """For each row, the sum of the values over its set."""
        return np.bincount(self.labels, values).astype(float)[self.labels]

    @property
    def is_informative(self) -> Mask:
        """Which rows are in a set with both a case and a control."""
        return (self.totals(self.is_case) > 0) & (self.totals(~self.is_case) > 0)

    def log_chances(self, eta: Floats) -> Floats:
        """The log of each row's chance of being its set's case."""
        highest = np.full(self.labels.max() + 1, -np.inf)
        np.maximum.at(highest, self.labels, eta)
        relative = eta - highest[self.labels]
        return relative - np.log(self.totals(np.exp(relative)))

    def placements(self, eta: Floats) -> Floats:
        """For each control with a case: 1 if that ranks higher, a half if tied, and else 0."""
        gaps = self.totals(self.is_case * eta) - eta
        # A matrix product can round two equal rows differently.
        return (1 + np.sign(gaps.round(10))) / 2 * self.is_compared

    @property
    def is_compared(self) -> Mask:
        """Which rows are the controls of a case."""
        return self.is_informative & ~self.is_case


@dataclass(frozen=True)
class MatchedExpansion(Expansion):
    """``information`` has each row's expected number of cases. Columns are centred by set."""

    labels: Ints

    def derivatives(self, columns: Columns) -> tuple[Floats, Floats]:
        gradient: Any = 0
        gram: Any = 0
        sums: Any = 0
        expected, totals = self.information[0], self._totals
        for rows, x in self._from_first_rows(columns):
            gradient = gradient + self.score[0, rows] @ x
            gram = gram + cross_products(x, expected[rows])
            sums = sums + group_sums(self.labels[rows], x * expected[rows, None], len(totals))
        return gradient, gram - cross_products(sums / totals[:, None], totals)

    def row_scores(self, columns: Columns) -> Iterator[tuple[slice, Floats]]:
        totals = self._totals
        sums = sum(
            group_sums(self.labels[rows], x * self.information[0, rows, None], len(totals))
            for rows, x in self._from_first_rows(columns)
        )
        means = sums / totals[:, None]
        for rows, x in self._from_first_rows(columns):
            yield rows, (x - means[self.labels[rows]]) * self.score[0, rows, None]

    @property
    def _totals(self) -> Floats:
        return np.bincount(self.labels, self.information[0]).astype(float) + 1e-300

    def _from_first_rows(self, columns: Columns) -> Iterator[tuple[slice, Floats]]:
        """The columns less their set's first row, so that what was matched on is exactly 0."""
        is_first = np.zeros(len(self.labels), dtype=bool)
        is_first[np.unique(self.labels, return_index=True)[1]] = True
        origins = None
        for rows, x in columns():
            if origins is None:
                origins = np.empty((is_first.sum(), x.shape[1]))
            labels, opens = self.labels[rows], is_first[rows]
            origins[labels[opens]] = x[opens]
            yield rows, x - origins[labels]


class Matched(Family):
    """Conditional logistic regression. A case is a row whose outcome is ``event``.

    ``code`` gives 1 for a case and 0 for a control, and ``in_clusters`` adds each row's set, which
    the likelihood needs. The sampler takes it as Cox's, with a risk set for each matched set.
    """

    name = "matched"
    likelihood = "cox"
    link = LOG
    wording = MatchedWords
    measures = ("matched_concordance", "conditional_log_loss")
    features = frozenset({Feature.MATCHED_SETS})
    has_intercept = False
    outcome_columns = ("observed", "set")

    @classmethod
    def of(cls, outcome: pd.Series, event: Any = None) -> Self:
        unmatched = Binomial.of(outcome, event)
        return cls(unmatched.classes, unmatched.event)

    @property
    def _unmatched(self) -> Binomial:
        return Binomial(self.classes, self.event)

    def code(self, outcome: pd.Series) -> Floats:
        return self._unmatched.code(outcome)

    def in_clusters(self, y: Floats, clusters: Ints | None) -> Floats:
        if clusters is None:
            if y.ndim > 1:
                return y
            raise InputError(
                "The model compares rows within matched sets, and no set here has two rows.",
                "Give each row's set in " + parameter("clusters") + ".",
            )
        labels = np.unique(clusters, return_inverse=True)[1]
        if n_sets := int(np.sum(np.bincount(labels, _cases(y)) > 1)):
            raise InputError(
                f"The model is for matched sets with one case each, and {n_sets:,} of these sets "
                "have several.",
                "Check the outcome and " + parameter("clusters") + ".",
            )
        return np.column_stack([_cases(y), labels])

    def null_fit(self, sample: Outcomes) -> Point:
        return Point(sample.offset[None])

    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        sets = Sets.of(y)
        log_chances, observed = sets.log_chances(at.eta[0]), weights * sets.is_case
        expected = sets.totals(observed) * np.exp(log_chances)
        return MatchedExpansion(
            float(observed @ log_chances), (observed - expected)[None], expected[None], sets.labels
        )

    def for_sampler(self, y: Floats, weights: Floats) -> dict[str, Any]:
        is_case, labels = Sets.of(y)
        cases = np.flatnonzero(is_case)
        return {
            "y": 1.0 * is_case,
            "n_slots": int(labels.max()) + 1,
            "entry": labels,
            "exit": labels + 1,
            "events": cases,
            "slots": labels[cases],
            "fractions": np.zeros(len(cases)),
            "tie_weights": weights[cases],
        }

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        self.require_mean()

    def require_mean(self, cure: str = "") -> NoReturn:
        raise InputError(
            "The rows were analysed as matched sets. Their design fixes the number of cases, so "
            "they give odds ratios and no risks.",
            cure or "Use the odds ratios.",
        )

    def n_informative(self, y: Floats) -> float:
        return int(_cases(y).sum() if y.ndim == 1 else Sets.of(y).is_informative @ _cases(y))

    def baseline_groups(self, y: Floats) -> Ints:
        """The sets. The rows of one without a case are compared with no others."""
        sets = Sets.of(y)
        alone = sets.labels.max() + np.cumsum(~sets.is_informative)
        return np.unique(np.where(sets.is_informative, sets.labels, alone), return_inverse=True)[1]

    def events(self, y: Floats) -> Mask:
        return _cases(y) == 1

    def rows_by_class(self, y: Floats) -> dict[str, Mask]:
        return self._unmatched.rows_by_class(_cases(y))


def _cases(y: Floats) -> Floats:
    """The 0/1 outcome, whether or not the sets have been added to it."""
    return y if y.ndim == 1 else y[:, 0]
