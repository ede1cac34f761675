"""The work of ``pyrulefit validate``."""

from pathlib import Path

import click
import pandas as pd

from pyrulefit._cli._fitting import open_model
from pyrulefit._cli._lists import items
from pyrulefit._cli._messages import echo, say
from pyrulefit._cli._new_rows import tell_of_event
from pyrulefit._cli._options import flag_of
from pyrulefit._cli._outcome import as_in_training
from pyrulefit._cli._roles import Roles
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.atomic import atomic_path
from pyrulefit._data.frames import labels_of
from pyrulefit._data.messages import count
from pyrulefit._data.schema import level_label
from pyrulefit._estimators.base import fitted_of
from pyrulefit._families.family import Family, Feature
from pyrulefit._model.fitted import Fitted
from pyrulefit._report.external import external_document
from pyrulefit._report.report import write_document
from pyrulefit._validation.external import validate

_OF_TIMES = ("time", "entry", "id", "baseline_strata")


def validate_on(model_file: Path, data: Path, output: Path | None, flags: Flags) -> None:
    model, file = open_model(model_file), DataFile(data, flags)
    fitted = fitted_of(model)
    schema, roles = fitted.ensemble.schema, _roles(fitted, file)
    columns = {name: _columns(name, fitted.family) for name in items(flags["rival"], file.names)}
    wanted = Roles({"rival": [column for own in columns.values() for column in own]})
    table = file.read_for_model(schema, fitted.record.reading, roles | wanted)
    say(f"Read {count(len(table), 'row')} from {data.name}.")
    tell_of_event(model, None)
    outcome = as_in_training(table[roles["outcome"]], fitted.family)
    X, y, study = roles.dataset(table, schema.names, outcome)
    rivals = {name: _predictions(table, own) for name, own in columns.items()}
    options = {"time": flags["horizon"], "rivals": rivals, "level": flags["level"]}
    comparison = validate(model, X, y, **options, **study)
    echo(repr(comparison))
    if output is None:
        return
    files = {"Model": model_file.name, "New rows": data.name}
    document = external_document(fitted, comparison, labels_of(table), files, flags["title"])
    with atomic_path(output) as temporary:
        write_document(document, output, temporary, flags["figures"])
    say(f"Wrote {output}.")


def _roles(fitted: Fitted, file: DataFile) -> Roles:
    """The roles of the flags, and any others that the model remembers.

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


def _columns(rival: str, family: Family) -> dict[str, str]:
    """The columns of a rival's predictions, each with its class if there are several."""
    if family.event is not None or not family.classes:
        return {rival: rival}
    return {f"{rival}_{label}": label for label in map(level_label, family.classes)}


def _predictions(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    return table[list(columns)].rename(columns=columns)
