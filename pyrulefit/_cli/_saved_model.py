"""Opening and saving a model, and reading a file as its training rows were read."""

from pathlib import Path
from typing import NamedTuple

import click

from pyrulefit._cli._messages import say
from pyrulefit._cli._options import flag_of
from pyrulefit._cli._outcome import as_in_training
from pyrulefit._cli._roles import Dataset, Roles
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.messages import warn
from pyrulefit._data.schema import Schema
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._estimators.loading import load
from pyrulefit._families.family import Family, Feature
from pyrulefit._model.fitted import Fitted

_OF_TIMES = ("time", "entry", "id", "baseline_strata")


def open_model(path: Path) -> RuleFitModel:
    """A saved model, after warning of its failed checks, whose cures apply only to a fit."""
    model = load(path)
    for check in fitted_of(model).checks or ():
        warn(f"When {path.name} was fitted: " + check.problem)
    return model


def save_model(model: RuleFitModel, path: Path) -> None:
    model.save(path)
    say(f"Saved the model in {path}.")


class Reader(NamedTuple):
    """What it takes to read a file as the model's training rows were read."""

    model: RuleFitModel
    schema: Schema
    family: Family
    cell_options: Flags

    def read(self, file: DataFile, roles: Roles) -> Dataset:
        table, names = file.read_for_model(self.schema, self.cell_options, roles), self.schema.names
        if self.model.unseen_levels == "raise":
            self.schema.encode(table[names])  # An unknown level is better told before the fit.
        return roles.dataset(table, names, as_in_training(table[roles["outcome"]], self.family))


def training_roles(fitted: Fitted, file: DataFile) -> Roles:
    """The roles of the training file's columns: as the model remembers, or as the flags say.

    A model that was fitted in Python knows only its outcome, and needs the other flags.
    """
    record, family, given = fitted.record, fitted.family, file.roles()
    roles = Roles({"outcome": [record.outcome]}) | Roles.remembered(record) | given
    has_times, study = family.supports(Feature.TIME), record.study
    if has_times and "time" not in roles:
        raise click.UsageError("This is a survival model. Name the column of its times in --time.")
    if family.strata_column is not None and "baseline_strata" not in roles:
        roles |= Roles({"baseline_strata": [family.strata_column]})
    id_column = record.people and record.people.id_column
    if id_column and "id" not in roles and "cluster" not in roles:
        roles |= Roles({"id": [id_column]})
    was_used = {
        "time": has_times,
        "entry": has_times,
        "id": has_times,
        "baseline_strata": family.strata_column is not None,
        "person_time": study.has_offset,
        "weights": study.had_weights,
        "cluster": study.n_clusters > 0 or record.people is not None,
        "strata": study.n_strata > 0,
    }
    if useless := [role for role, used in was_used.items() if role in given and not used]:
        raise click.UsageError(
            f"The model was fitted without {flag_of(useless[0])}. Leave that out, or leave out "
            "--model to fit another."
        )
    return roles


def validation_roles(fitted: Fitted, file: DataFile) -> Roles:
    """The roles of a new file's columns: as the model remembers, or as the flags say.

    The new rows may be another kind of sample, so they may lack a column of the fit's design.
    """
    record, family, given = fitted.record, fitted.family, file.roles()
    known = {"outcome": record.outcome, "baseline_strata": family.strata_column}
    known["id"] = None if record.people is None else record.people.id_column
    remembered = Roles({role: [name] for role, name in known.items() if name})
    remembered = (remembered | Roles.remembered(record)).without_absent_sampling(file.names)
    roles = remembered | given
    if family.supports(Feature.TIME):
        if "time" not in roles:
            raise click.UsageError("For a survival model, name the column of times in --time.")
    elif useless := [role for role in _OF_TIMES if role in given]:
        raise click.UsageError(
            f"There is no {flag_of(useless[0])} for {family.words.outcome}. Leave it out."
        )
    if "baseline_strata" in given and family.strata_column is None:
        raise click.UsageError("The model has one baseline hazard. Leave out --baseline-strata.")
    for role in ("outcome", "time"):
        if role in roles and roles[role] not in file.names:
            raise click.UsageError(
                f"{file.path.name} has no column {roles[role]!r}, which was the fit's {role}. "
                f"Name its own with {flag_of(role)}."
            )
    return roles
