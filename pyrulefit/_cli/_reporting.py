"""The work of ``pyrulefit report``, ordered so that mistakes show before the fit."""

from pathlib import Path
from typing import Any

import pandas as pd

from pyrulefit._cli._fitting import fit_model, prepare, run_with, save_model
from pyrulefit._cli._messages import say, say_stage
from pyrulefit._cli._outcome import as_in_training
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.schema import Schema
from pyrulefit._models.loading import load
from pyrulefit._models.rulefit import RuleFitModel, family_of, fitted_of
from pyrulefit._report.report import write_report
from pyrulefit._validation.rows import usable_rows, was_fitted_on
from pyrulefit._validation.splits import settle, splits
from pyrulefit._validation.validating import compare_models


def report_on(
    data: Path, outcome: str | None, output: Path, model_file: Path | None, flags: Flags
) -> None:
    file = DataFile(data, flags)
    if model_file is None:
        assert outcome is not None
        (model, X, y), cells = prepare(file, outcome, flags), file.cell_options()
        schema, family = Schema.infer(X), family_of(model, y.dropna())
    else:
        model = run_with(load(model_file), flags["jobs"])
        fitted = fitted_of(model)
        schema, family, cells = fitted.ensemble.schema, fitted.family, fitted.record.reading
        outcome = outcome or fitted.record.outcome

    def rows_of(other: DataFile) -> tuple[pd.DataFrame, pd.Series]:
        table = other.read_for_model(schema, cells, outcome)
        if model.unseen_levels == "raise":
            schema.encode(table[schema.names])  # An unknown level is better told before the fit.
        return table[schema.names], as_in_training(table[outcome], family)

    if model_file is not None:
        X, y = rows_of(file)
        if not was_fitted_on(model, usable_rows(model, X, y)):
            raise ValueError(
                f"{model_file.name} was not fitted on the rows of {data.name}. Give the file "
                "that it was fitted on, and any other as --test."
            )
    person = _person(model, X, flags)
    validation: Any = None
    if flags["test"]:
        validation = rows_of(DataFile(flags["test"], flags))
    elif not flags["no_validation"]:
        validation = _design(model, X, y, flags["folds"] or flags["holdout"] or "auto")
    if model_file is None:
        fit_model(model, X, y)
    if flags["save_model"]:
        save_model(model, flags["save_model"])
    if validation is not None:
        say_stage("Validating.")
        validation = compare_models(
            model, *_usable(model, X, y), validation=validation, level=flags["level"]
        )
    say("Writing the report.")
    options = {"title": flags["title"], "level": flags["level"]}
    write_report(model, X, y, output, validation=validation, person=person, **options)
    if person is not None:
        say("The report shows one participant's row. --no-person leaves it out.")


def _usable(model: RuleFitModel, X: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """The report counts the excluded rows, so the comparison need not."""
    rows = usable_rows(model, X, y)
    return rows.X, rows.y


def _design(model: RuleFitModel, X: pd.DataFrame, y: pd.Series, validation: Any) -> int | float:
    rows = usable_rows(model, X, y)
    if isinstance(validation, int) and validation > len(rows):
        raise ValueError(f"--folds is {validation:,}, but only {len(rows):,} rows can be used.")
    design = settle(validation, rows)
    if (n_fits := len(splits(rows, design, family_of(model, rows.y), seed=0))) > 1:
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
