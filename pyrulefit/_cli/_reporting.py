"""The work of ``pyrulefit report``, ordered so that mistakes show before the fit."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
import pandas as pd

from pyrulefit._cli._effect_table import show_effects
from pyrulefit._cli._fitting import fit_model, open_model, prepare, run_with, save_model
from pyrulefit._cli._messages import say, say_stage, with_flags
from pyrulefit._cli._options import flag_of
from pyrulefit._cli._outcome import as_in_training
from pyrulefit._cli._roles import Dataset, Roles
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.messages import warn
from pyrulefit._data.schema import Schema
from pyrulefit._effects.possible_rows import require_free_exposure
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._estimators.refitting import family_of
from pyrulefit._families.family import Family, Feature
from pyrulefit._report.report import WORDING, write_report
from pyrulefit._validation.provenance import was_fitted_on
from pyrulefit._validation.rows import Rows, usable_rows
from pyrulefit._validation.splits import settle, splits
from pyrulefit._validation.validating import compare_rows


def report_on(data: Path, output: Path, model_file: Path | None, flags: Flags) -> None:
    file = DataFile(data, flags)
    if model_file is None:
        (model, training), roles = prepare(file, flags), file.roles()
        rows = usable_rows(model, training.X, training.y, **training.study)
        reader = _Reader(
            model,
            Schema.infer(training.X),
            family_of(model, rows.X, rows.y, rows.study),
            file.cell_options(),
        )
    else:
        model = run_with(open_model(model_file), flags["jobs"])
        fitted = fitted_of(model)
        reader = _Reader(model, fitted.ensemble.schema, fitted.family, fitted.record.reading)
        roles = _saved_roles(model, file)
        training = reader.read(file, roles)
        rows = usable_rows(model, training.X, training.y, **training.study)
        rows.horizon(fitted.family, flags["horizon"])
        if not was_fitted_on(model, rows):
            raise ValueError(
                f"{model_file.name} was not fitted on the rows of {data.name}. Give the file "
                "that it was fitted on, and any other as --test."
            )
    person = _person(model, training.X, flags)
    validation: Any = None
    if flags["test"]:
        test = DataFile(flags["test"], flags)
        validation = reader.read(test, roles.without_absent_sampling(test.names))
    elif not flags["no_validation"]:
        validation = _design(rows, reader.family, flags["folds"] or flags["holdout"] or "auto")
    if model_file is None:
        fit_model(model, training)
    if flags["save_model"]:
        save_model(model, flags["save_model"])
    _write(model, training, output, validation, person, flags)


class _Reader(NamedTuple):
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


def _saved_roles(model: RuleFitModel, file: DataFile) -> Roles:
    """The columns' roles: those that the model remembers, with those of the flags.

    A model that was fitted in Python knows only its outcome, and needs the other flags.
    """
    fitted, given = fitted_of(model), file.roles()
    record, family = fitted.record, fitted.family
    roles = Roles({"outcome": [record.outcome]}) | Roles.remembered(record) | given
    has_times, study = family.supports(Feature.TIME), record.study
    if has_times and "time" not in roles:
        raise click.UsageError("This is a survival model. Name the column of its times in --time.")
    if family.strata_column is not None and "baseline_strata" not in roles:
        roles |= Roles({"baseline_strata": [family.strata_column]})
    if (
        record.people is not None
        and record.people.id_column
        and not {"id", "cluster"} & {*roles.columns}
    ):
        roles |= Roles({"id": [record.people.id_column]})
    was_used = {
        "time": has_times,
        "entry": has_times,
        "id": has_times,
        "baseline_strata": family.strata_column is not None,
        "person_time": study.has_offset,
        "weights": study.is_weighted,
        "cluster": study.n_clusters > 0 or record.people is not None,
        "strata": study.n_strata > 0,
    }
    if useless := [role for role, used in was_used.items() if role in given and not used]:
        raise click.UsageError(
            f"The model was fitted without {flag_of(useless[0])}. Leave that out, or leave out "
            "--model to fit another."
        )
    return roles


def _write(
    model: RuleFitModel, data: Dataset, output: Path, validation: Any, person: Any, flags: Flags
) -> None:
    fitted, options = fitted_of(model), {"level": flags["level"], "time": flags["horizon"]}
    require_free_exposure(fitted)
    if fitted.ensemble.n_draws and (caveat := fitted.caveat):
        warn(caveat)
    if validation is not None:
        say_stage("Validating.")
        rows = usable_rows(model, data.X, data.y, **data.study)
        # The report counts the excluded rows, so the comparison need not.
        rows = replace(rows, n_without_outcome=0, n_with_gaps=0)
        latest = flags["horizon"] and rows.horizon(fitted.family, flags["horizon"])
        validation = compare_rows(model, rows, validation, flags["level"], latest)
        options["time"] = flags["horizon"] or validation.time
    if fitted.record.exposure is not None:
        show_effects(model, data, flags["level"], options["time"])
    say("Writing the report.")
    options |= {"title": flags["title"], "figures": flags["figures"], **data.study}
    token = WORDING.set(with_flags)
    try:
        write_report(model, data.X, data.y, output, validation=validation, person=person, **options)
    finally:
        WORDING.reset(token)
    if person is not None:
        say("The report shows one participant's row. --no-person leaves it out.")


def _design(rows: Rows, family: Family, validation: Any) -> int | float:
    if isinstance(validation, int) and validation > len(rows):
        raise ValueError(f"--folds is {validation:,}, but only {len(rows):,} rows can be used.")
    design = settle(validation, rows)
    if (n_fits := len(splits(rows, design, family, seed=0))) > 1:
        say(f"Cross-validation takes {n_fits} more fits. --holdout 0.25 takes one.")
    return design


def _person(model: RuleFitModel, X: pd.DataFrame, flags: Flags) -> Any:
    if (number := flags["person"]) is None:
        return None if flags["no_person"] else "auto"
    if number > len(X):
        raise ValueError(f"--person is {number:,}, but the file has {len(X):,} rows.")
    if model.missing != "impute" and X.iloc[number - 1].isna().any():
        raise ValueError(f"Row {number:,} has gaps. Choose another --person, or --missing impute.")
    return X.index[number - 1]
