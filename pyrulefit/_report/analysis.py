"""The results of the library that a report shows of the whole model, each asked for once."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.messages import count
from pyrulefit._data.schema import Column
from pyrulefit._drawing.text import Labels, percent
from pyrulefit._effects.possible_rows import Comparable, comparable_rows
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._families.family import Target
from pyrulefit._model.summary import unpenalized_terms
from pyrulefit._study.effect_labels import effect_labels, effects_sentence
from pyrulefit._study.offsets import models_rates, relative_times
from pyrulefit._study.people import people_at_entry
from pyrulefit._terms.term import term_values
from pyrulefit._validation.held_out import targets_of
from pyrulefit._validation.rows import Rows
from pyrulefit._validation.splits import size_of

MOST_EXPLAINED_ROWS = 5000
PERSON_PERCENTILE = 90
_SHORT_MODEL_TERMS = 10


class Analysis:
    """A fitted model and its training rows, which are numbered from 0 here.

    ``data`` has the predictors as they were observed, and ``sample`` the same with gaps filled.
    ``people`` has those of its rows, the ``entries``, that stand for a person, each with the whole
    follow-up. ``time`` is the horizon of a survival outcome's risks.
    """

    def __init__(
        self, model: RuleFitModel, rows: Rows, labels: dict, level: float, time: float | None
    ) -> None:
        self.model, self.fitted, self.rows = model, fitted_of(model), rows
        self.level, self.time, self.study = level, time, rows.study
        self.record, self.family = self.fitted.record, self.fitted.family
        self.words, ensemble = self.family.words, self.fitted.ensemble
        self.schema, self.has_intervals = ensemble.schema, ensemble.n_draws > 0
        self.has_tests = ensemble.evidence is not None
        self.X, self.sample = rows.X.reset_index(drop=True), rows.coded(self.fitted)
        self._given = ensemble.encode(self.X)
        self.data = self.schema.decode(self._given)
        self.data.attrs["labels"] = known = self.schema.labels | labels
        label = Labels(known, None, self.schema.names)
        self.labels = {name: label(name) for name in self.schema.names}
        self.outcome = str(known.get(self.record.outcome) or self.record.outcome_label)
        self.subject = self.outcome if self.has_outputs else self.family.words.subject(self.outcome)
        self.people, self.entries = people_at_entry(self.sample), self.study.entry_rows(len(rows))
        described = self.family.words.described(self.people.y, self.outcome)
        self.outcome_columns = {name: pd.Series(values) for name, values in described.items()}
        # The fit and the report need not both have been given the rows that neither can use.
        self.n_excluded = max(self.record.n_dropped, rows.n_without_outcome + rows.n_with_gaps)
        self._comparable: dict[str, Comparable] = {}
        self.credible = f"{percent(level)} CrI"

    def __len__(self) -> int:
        return len(self.sample)

    @property
    def size(self) -> str:
        """The number of rows in words, or that of people if they had several."""
        return size_of(self.rows)

    @property
    def whom(self) -> str:
        """The population that means are taken over, in words."""
        return "the analysed rows" if self.record.people is None else "the people at entry"

    @property
    def group_columns(self) -> list[str]:
        """The predictors between whose levels any effect may differ."""
        has_groups = self.record.exposure is None and self.has_tests and len(self.labels) > 1
        return self.record.modifiers if has_groups else []

    @property
    def is_textbook(self) -> bool:
        """Whether the rules came only from named sources, without the default's extra terms."""
        return "auto" not in self.record.methods["rule_sources"]

    @property
    def time_varying(self) -> list[str]:
        """The predictors that change during some person's follow-up."""
        people = self.record.people
        return [] if people is None else [n for n in self.schema.names if n not in people.constant]

    @property
    def unsteady(self) -> list[str]:
        """The predictors whose effects break the family's assumption, as by changing over time."""
        assumption, checks = self.words.assumption, self.fitted.checks or ()
        failed = (check for check in checks if assumption and check.name == assumption.name)
        return [name for check in failed for name in check.columns]

    def comparable(self, name: str) -> Comparable:
        """The rows in which a predictor can change while the others stay as they are."""
        if name not in self._comparable:
            column = self.schema.names.index(name)
            self._comparable[name] = comparable_rows(self.sample, self._given, column)
        return self._comparable[name]

    @property
    def has_outputs(self) -> bool:
        """Whether there are several linear predictors, one for each class or cause."""
        return self.family.n_outputs > 1

    @property
    def targets(self) -> list[Target]:
        """The mean responses that are told: one, or the probability of each class."""
        return targets_of(self.family, self.time)

    @property
    def has_propensity_score(self) -> bool:
        """Whether the fit had a propensity score, as an exposure with shrunk confounders has."""
        is_bundled = getattr(self.model.shrinkage, "engine", "bundled") == "bundled"
        is_gibbs = self.has_intervals and self.record.methods["route"] != "variational"
        has_shrunk = not unpenalized_terms(self.fitted.ensemble, self.record.unpenalized).all()
        return self.record.exposure is not None and is_bundled and is_gibbs and has_shrunk

    def titled(self, title: str) -> str:
        """The heading of a column of estimates."""
        return f"{title} ({self.credible})" if self.has_intervals else title

    def effects(self, names: Iterable[str]) -> str:
        """A sentence on which effects these predictors have, if the study has clusters."""
        members = {self.labels[name]: [name] for name in names}
        return effects_sentence(effect_labels(self.record.effects, members))

    def column(self, name: str) -> Column:
        return self.schema.columns[self.schema.names.index(name)]

    def values(self, name: str) -> Floats:
        return self.sample.x[:, self.schema.names.index(name)]

    @cached_property
    def population(self) -> pd.DataFrame:
        """The rows with all that a mean response needs, which includes any baseline stratum."""
        if (name := self.family.strata_column) is None or not self.schema.named:
            return self.X
        return self.data.assign(**{name: self.rows.y["strata"].to_numpy()})

    @property
    def averaging(self) -> dict[str, Any]:
        """The arguments of ``contrast`` that say how the rows count in a mean."""
        if self.study.offset is None or not models_rates(self.family):
            return {"weights": self.sample.population_weights}
        return {"weights": self.sample.weights, "person_time": relative_times(self.sample)}

    @cached_property
    def explained(self) -> Ints:
        """The rows that get Shapley values. Their background is always all people."""
        size = min(len(self.entries), MOST_EXPLAINED_ROWS)
        return np.sort(np.random.default_rng(0).choice(self.entries, size, replace=False))

    @cached_property
    def short_model(self) -> RuleFitModel:
        n_forced = int(unpenalized_terms(self.fitted.ensemble, self.record.unpenalized).sum())
        n_terms = min(n_forced + _SHORT_MODEL_TERMS, (len(self) - 1) // 2)
        if n_terms < n_forced or (self.n_terms <= n_terms and not self._repeats_terms()):
            return self.model
        return self.model.prune(self.X, max_terms=n_terms, sample_weight=self.sample.weights)

    def _repeats_terms(self) -> bool:
        """Whether a modifier's centred products left second copies of their main effects."""
        if not self.record.modifiers or not (terms := self.fitted.ensemble.terms):
            return False
        values = term_values(terms, self.sample.x)
        return bool(np.linalg.matrix_rank(values - values[:, :1]) < len(terms))

    @property
    def n_terms(self) -> int:
        return int(np.any([ensemble.coef for ensemble in self.fitted.ensembles], axis=0).sum())

    def typical_high_row(self) -> int:
        """A row with a high prediction, and with as few gaps as any has."""
        fits = self.fitted.linear_predictor(self.people.x)[0]
        distance = np.abs(fits - np.percentile(fits, PERSON_PERCENTILE))
        n_gaps = self.data.isna().sum(axis=1).to_numpy()[self.entries]
        return int(self.entries[np.lexsort([distance, n_gaps])[0]])


def row_of(person: Hashable, rows: Rows) -> int:
    """The position of the row with this label, or of its person's earliest."""
    matches = np.flatnonzero(rows.X.index.isin([person]))
    if len(matches) != 1:
        raise InputError(
            parameter("person")
            + f" is {person!r}, which labels {count(len(matches), 'row')} of those analysed.",
            either(
                'Give a label that occurs once in the index of X, or "auto", or None.',
                "Choose a row that has an outcome.",
            ),
        )
    if (people := rows.study.people) is None:
        return int(matches[0])
    return int(np.argmax((people == people[matches[0]]) & np.asarray(rows.study.is_entry)))
