"""The rows that a model is recalibrated on: checked, coded, and cut at any periods."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import count, warn
from pyrulefit._families.family import Family, Feature
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.periods import split
from pyrulefit._families.survival.steps import LEAST_EVENTS
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.new_outcome import absent_causes, check_new_outcome, outcome_digest
from pyrulefit._model.recall import Recall
from pyrulefit._study.arguments import SAMPLING
from pyrulefit._study.sample import Sample
from pyrulefit._terms.term import term_values

_LEAST_ROWS = 10


@dataclass(frozen=True)
class NewRows:
    """``sample`` has the rows with their gaps filled, and for a survival outcome their own family.

    Where effects change over time, each row has a piece in every period in which it is at risk.
    """

    sample: Sample
    with_gaps: Floats

    @classmethod
    def read(cls, recall: Recall, X: Any, y: Any, given: Mapping[str, Any]) -> "NewRows":
        fitted, rows = recall.fitted, recall.selection(X, y, given, SAMPLING)
        family, schema = fitted.family, fitted.ensemble.schema
        if (n_rows := int(rows.kept.sum())) < _LEAST_ROWS:
            problem = f"A recalibration needs at least {_LEAST_ROWS} usable rows, but has {n_rows}."
            raise InputError(problem, "Give more rows.")
        check_new_outcome(fitted, rows.outcome, rows.study)
        coded = fitted.ensemble.rows(schema.align(X)[rows.kept])
        if isinstance(family, Cox):
            family = Cox.followed(rows.outcome, family.classes).with_cuts(family.cuts)
        sample = Sample(schema, coded.x, family.code(rows.outcome), family, rows.study)
        _require_events(family, sample.y)
        if rows.n_dropped:
            warn(
                f"Dropped {count(rows.n_dropped, 'row')} of {len(rows.kept):,} with missing values."
            )
        for note in absent_causes(family, sample.y):
            warn(note)
        _warn_of_simpler_design(fitted, sample)
        return cls(sample, coded.given)

    @cached_property
    def digest(self) -> str:
        return outcome_digest(replace(self.sample, x=self.with_gaps))

    @cached_property
    def _periods(self) -> list[tuple[Ints, Floats]]:
        sample = self.sample
        if not sample.family.cuts:
            return [(np.arange(len(sample)), sample.y)]
        return [
            (rows, own.coded()) for rows, own in split(FollowUp.of(sample.y), sample.family.cuts)
        ]

    @cached_property
    def pieces(self) -> Sample:
        """The pieces of one period after another. Those of a row or a person are one unit."""
        if len(self._periods) == 1:
            return self.sample
        study, rows = self.sample.study, np.concatenate([rows for rows, _ in self._periods])
        if study.units is None:
            units = np.arange(len(self.sample)) if study.blocks is None else study.blocks
            study = replace(study, units=units, unit_strata=np.zeros(units.max() + 1, dtype=int))
        y, study = np.vstack([y for _, y in self._periods]), study.take(rows)
        x = np.empty((len(rows), 0))
        return replace(self.sample, x=x, y=y, study=replace(study, is_clustered=True))

    @property
    def origins_of_pieces(self) -> tuple[Ints, Ints]:
        """The period and the row of each of the ``pieces``."""
        rows = [rows for rows, _ in self._periods]
        return np.arange(len(rows)).repeat(list(map(len, rows))), np.concatenate(rows)

    def linear_predictor(self, fitted: Fitted) -> Floats:
        """Shape (outputs, pieces), without any offset."""
        eta = fitted.in_periods(lambda ensemble: ensemble.predict(self.sample.x))
        by_period = zip(np.split(eta, len(self._periods)), self._periods, strict=True)
        return np.hstack([own[:, rows] for own, (rows, _) in by_period])

    def sums_of_draws(self, fitted: Fitted, weights: Floats) -> Floats:
        """Draws of weighted sums of the linear predictor, of shape (sums, draws).

        ``weights`` has the shape (outputs, pieces, sums).
        """
        terms, ensembles = fitted.ensemble.terms, iter(fitted.by_period)
        ends, total = np.cumsum([len(rows) for rows, _ in self._periods]), np.zeros(1)
        for (rows, _), period in zip(self._periods, np.split(weights, ends[:-1], 1), strict=True):
            of_terms = np.zeros((len(period), len(terms), period.shape[2]))
            for part in row_chunks(len(rows), len(terms)):
                of_terms += term_values(terms, self._x(rows[part])) @ period[:, part]
            for own, by_term, ensemble in zip(period, of_terms, ensembles, strict=False):
                total = total + ensemble.draws_of(np.arange(len(terms)), by_term)
                total += np.outer(own.sum(axis=0), ensemble.intercept_draws)
        return total

    def linear_predictor_draws(self, fitted: Fitted) -> Iterator[Floats]:
        """Chunks of shape (outputs, pieces, draws), with any offset. A lasso has its estimate."""
        offset, n_outputs = self.pieces.offset[:, None], len(fitted.ensembles)
        if not fitted.ensemble.n_draws:
            yield self.linear_predictor(fitted)[..., None] + offset
            return
        every = np.arange(len(self.sample))
        for number, rule_set in enumerate(fitted.ensemble.rule_sets):
            for block in row_chunks(len(rule_set.posterior.intercept_draws), len(every) // 8):
                draws = np.arange(block.start, block.stop)
                common = np.array([self._draws(e, number, every, draws) for e in fitted.ensembles])
                for part in row_chunks(len(draws), n_outputs * len(offset)):
                    by_period = [common[:, rows, part] for rows, _ in self._periods]
                    for place, change in enumerate(fitted.changes):
                        period, output = divmod(place, n_outputs)
                        rows = self._periods[period][0]
                        by_period[period][output] += self._draws(change, number, rows, draws[part])
                    yield np.hstack(by_period) + offset

    def _draws(self, ensemble: Ensemble, number: int, rows: Ints, draws: Ints) -> Floats:
        """Some draws of one rule set, of shape (rows, draws)."""
        rule_set = ensemble.rule_sets[number]
        terms, posterior = [ensemble.terms[k] for k in rule_set.places], rule_set.posterior
        eta, coef = np.empty((len(rows), len(draws))), posterior.coef_draws[draws].T
        for part in row_chunks(len(rows), len(terms)):
            eta[part] = term_values(terms, self._x(rows[part])).T @ coef
        return eta + posterior.intercept_draws[draws]

    def _x(self, rows: Ints) -> Floats:
        return np.asfortranarray(self.sample.x[rows])


def _require_events(family: Family, y: Floats) -> None:
    for label, members in family.rows_by_class(y).items():
        if not members.any():
            problem = f"None of these rows has the class {label!r}, so its new share would be 0."
            raise InputError(problem, "Recalibrate on more rows.")
    if family.supports(Feature.GAUSSIAN_NOISE) and not np.ptp(y):
        raise InputError("The outcome is the same in all these rows.", "Check its column.")
    if (n_events := family.n_informative(y)) < LEAST_EVENTS:
        raise InputError(
            f"A recalibration needs at least {LEAST_EVENTS} events, or rows of each class, but has "
            f"{n_events:.0f}.",
            "Give more rows.",
        )


def _warn_of_simpler_design(fitted: Fitted, sample: Sample) -> None:
    before, study = fitted.record.study, sample.study
    for name, noun, is_lacking in (
        ("sample_weight", "weights", before.is_weighted and study.weights is None),
        ("clusters", "clusters", before.n_clusters > 0 and study.units is None),
    ):
        if is_lacking:
            warn(
                f"The model was fitted with {noun}, and is recalibrated on rows that have none.",
                "If they have, give them as " + parameter(name) + ".",
            )
