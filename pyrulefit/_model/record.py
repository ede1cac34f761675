"""What a model remembers of its fit and of its study, in values that JSON can hold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._study.effects import Effects
from pyrulefit._study.propensity import Propensity
from pyrulefit._study.sample import Sample
from pyrulefit._study.ties import Tie, find_ties
from pyrulefit._study.training_data import TrainingData


@dataclass(frozen=True)
class StudyRecord:
    """How the rows were collected, and what the fit did about it.

    ``columns`` has the study arguments that were given as names. ``is_subpopulation`` says that
    some rows had the weight 0, and ``has_person_time`` that the offset was given as a time.
    ``has_sandwich`` says that the variance is design-based or robust. What an effect means with
    clusters is in ``FitRecord.effects``.
    """

    is_weighted: bool = False
    effective_size: float | None = None
    n_clusters: int = 0
    n_strata: int = 0
    has_offset: bool = False
    has_random_intercepts: bool = False
    has_sandwich: bool = False
    has_varying_noise: bool = False
    dispersion: float = 1.0
    columns: dict[str, str] = field(default_factory=dict)
    is_subpopulation: bool = False
    has_person_time: bool = False

    @property
    def had_weights(self) -> bool:
        """Whether the fit was given unequal weights, which may have been only 0 and 1."""
        return self.is_weighted or self.is_subpopulation

    @classmethod
    def of(cls, sample: Sample) -> "StudyRecord":
        study, working = sample.study, sample.working
        return cls(
            is_weighted=study.weights is not None,
            effective_size=None if study.weights is None else study.effective_size(len(sample)),
            n_clusters=0 if study.clusters_are_people else study.n_clusters,
            n_strata=len(np.unique(np.asarray(study.unit_strata))) if study.is_stratified else 0,
            has_offset=study.offset is not None,
            has_random_intercepts=sample.has_random_intercepts and working.centre is not None,
            has_sandwich=working.needs_sandwich,
            has_varying_noise=working.precision is not None,
            dispersion=working.dispersion,
        )


@dataclass(frozen=True)
class PeopleRecord:
    """What a fit to several rows for each person knows of them, which includes no id.

    ``n_merged`` rows only continued the row before them. ``constant`` has the predictors that
    change in nobody. The columns are the names that the id and the entry time had, if any.
    """

    n_people: int
    n_merged: int = 0
    has_recurrences: bool = False
    constant: list[str] = field(default_factory=list)
    id_column: str | None = None
    entry_column: str | None = None

    @classmethod
    def of(cls, data: TrainingData) -> "PeopleRecord | None":
        """The record, or None if the table had one row for each person."""
        study, constant = data.study, data.schema.names
        if not data.has_intervals:
            return None
        if study.people is not None:
            n_values = pd.DataFrame(data.x).groupby(study.people).nunique(dropna=False).max()
            constant = [name for name, n in zip(constant, n_values, strict=True) if n == 1]
        names, n_people = data.outcome.attrs.get("names", {}), study.n_people or len(data.x)
        columns = names.get("id"), names.get("entry")
        return cls(n_people, data.n_merged, study.has_recurrences, constant, *columns)


@dataclass(frozen=True)
class Assignment:
    """The exposure's deterministic relations and propensity score, from all training rows."""

    ties: list[Tie]
    propensity: Propensity | None

    @classmethod
    def of(cls, sample: Sample, filled: Floats, exposure: str) -> "Assignment":
        """``sample`` has the rows with their gaps, and ``filled`` the same without."""
        schema, study, x = sample.schema, sample.study, filled.copy()
        column = schema.names.index(exposure)
        x[:, column] = sample.x[:, column]
        ties = find_ties(schema, sample.x, column, study.blocks)
        return cls(ties, Propensity.of(schema, x, column, study))

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Assignment":
        propensity = entry["propensity"] and Propensity(**entry["propensity"])
        return cls([Tie(**tie) for tie in entry["ties"]], propensity)


@dataclass(frozen=True)
class FitRecord:
    """How the model was fitted, with every "auto" settled, in values that JSON can hold.

    ``rules`` and ``shrinkage`` are text for people, and ``methods`` says the same as data: the
    ``rule_sources`` and the ``prior`` by their option names, and the ``route`` of the fit.
    ``ranges`` has the ends of each numeric predictor, ``tails`` their distances from its outer
    deciles, and ``reading`` the options of ``read_table`` that say what cells mean.
    ``digests`` tell whether some rows are the training rows, and hold none of them.
    ``case_mix`` has their means and shares, as ``case_mix_of`` gives them.
    Without ``averages_over_gaps``, as in old files, a row with gaps is predicted as it is filled.
    """

    outcome: str
    outcome_label: str
    n_rows: int
    n_dropped: int
    n_imputed: int
    seed: int
    rules: list[str]
    shrinkage: str
    unpenalized: list[str]
    winsorize: float
    n_rule_sets: int
    n_knots: int
    version: str
    fit_kept: float = 1.0
    predicts_at_estimates: bool = False
    averages_over_gaps: bool = False
    ranges: dict[str, list[float]] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    methods: dict[str, Any] = field(default_factory=dict)
    study: StudyRecord = field(default_factory=StudyRecord)
    effects: Effects = field(default_factory=Effects)
    exposure: str | None = None
    assignment: Assignment | None = None
    modifiers: list[str] = field(default_factory=list)
    tails: dict[str, list[float]] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    people: PeopleRecord | None = None
    case_mix: list[list[Any]] = field(default_factory=list)
    recalibration: dict[str, Any] | None = None
