"""``pyrulefit report``. Each function imports what is heavy itself, so that --help is quick."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from . import _options as options
from ._combinations import check_combinations
from ._messages import say, say_stage, with_flags
from ._paths import MODEL_SUFFIXES, REPORT_SUFFIXES, check_output

if TYPE_CHECKING:
    import pandas as pd

    from pyrulefit._estimators.base import RuleFitModel
    from pyrulefit._families.family import Family
    from pyrulefit._validation.rows import Rows

    from ._roles import Dataset
    from ._tables import Flags

_ONLY_FOR_FITTING = (
    *("family", "event", "exposure", "by", "effects"),
    *("missing", "shrinkage", "rules", "unpenalized", "rule_sets", "set", "seed"),
    *("columns", "exclude", "categorical", "ordered", "save_model"),
)

_validation_options = options.section(
    "Validation (by default 5 folds, or a held-out fifth of over 10,000 rows)",
    (
        "--folds",
        "Cross-validate. Each fold is one more fit.",
        {"type": click.IntRange(min=2), "metavar": "N"},
    ),
    (
        "--holdout",
        "Hold out this share of the rows from one more fit.",
        {"type": options.SHARE, "metavar": "SHARE"},
    ),
    ("--test", "Test on another file, which needs no more fits.", {"type": options.INPUT}),
    ("--no-validation", "Say nothing of performance.", {"is_flag": True}),
)


@click.command(cls=options.Command, short_help="Analyse a data file and write a report.")
@click.argument("data", type=options.INPUT)
@click.option("--outcome", metavar="COLUMN", help=options.OUTCOME_HELP)
@options.output_option("The file to write, ending in .html, or in .docx for Word.")
@options.figures_option
@options.title_option
@click.option(
    "--person",
    type=click.IntRange(min=1),
    metavar="N",
    help="The row whose values the report shows and explains, from 1 below the header. By "
    "default one with a high prediction.",
)
@click.option("--no-person", is_flag=True, help="Show no participant's row.")
@click.option("--save-model", type=options.OUTPUT, help="Also save the model, as a .rulefit file.")
@click.option(
    "--model", "model_file", type=options.INPUT, help="Use a model that was fitted on DATA."
)
@options.level_option
@options.jobs_option
@options.quiet_option
@options.outcome_options
@options.study_options
@_validation_options
@options.model_options
@options.column_options
@options.label_option
@options.cell_options
@options.layout_options
def report(data: Path, output: Path, model_file: Path | None, **flags: Any) -> None:
    """Fit a rule ensemble to DATA, validate it, and write a report as one HTML or Word file.

    DATA is a CSV, TSV, Excel, SPSS, Stata, SAS, R or Parquet file. Gaps in predictors are imputed,
    and rows without an outcome are left out. The report shows one participant's row unless you
    give --no-person.

    \b
    Examples:
      pyrulefit report cohort.csv --outcome chol --exclude id -o report.html
      pyrulefit report trial.dta --outcome relapse --exposure arm --cluster site -o trial.docx
      pyrulefit report cohort.sav --outcome chol --by ethnicity -o groups.docx
    """
    _check_flags(model_file, flags)
    if flags["test"] and flags["test"].samefile(data):
        raise click.UsageError("--test is DATA itself. Give other rows, or use --folds.")
    inputs = [data, model_file, flags["test"], flags["catalog"]]
    check_output(output, REPORT_SUFFIXES, inputs)
    if flags["save_model"]:
        check_output(flags["save_model"], MODEL_SUFFIXES, inputs)
    _report_on(data, output, model_file, flags)
    say(f"Wrote {output}.")


def _check_flags(model_file: Path | None, flags: dict[str, Any]) -> None:
    for rivals in (("folds", "holdout", "test", "no_validation"), ("person", "no_person")):
        if len(given := [options.flag_of(name) for name in rivals if flags[name]]) > 1:
            raise click.UsageError(f"Give only one of {' and '.join(given)}.")
    if flags["outcome"] is None and model_file is None:
        raise click.UsageError("Missing option '--outcome', the column to predict.")
    source = click.get_current_context().get_parameter_source
    given = [
        options.flag_of(name)
        for name in _ONLY_FOR_FITTING
        if source(name) is ParameterSource.COMMANDLINE
    ]
    if model_file and given:
        raise click.UsageError(f"{given[0]} has no use with --model, which is fitted already.")
    if model_file is None:
        check_combinations(flags)


def _report_on(data: Path, output: Path, model_file: Path | None, flags: Flags) -> None:
    """Read and check every input first, so that a mistake shows before the fit."""
    from pyrulefit._data.schema import Schema
    from pyrulefit._estimators.base import fitted_of
    from pyrulefit._estimators.refitting import family_of
    from pyrulefit._validation.provenance import was_fitted_on
    from pyrulefit._validation.rows import usable_rows

    from ._new_model import fit_model, prepare, run_with
    from ._saved_model import Reader, open_model, save_model, training_roles
    from ._tables import DataFile

    file = DataFile(data, flags)
    if model_file is None:
        (model, training), roles = prepare(file, flags), file.roles()
        rows = usable_rows(model, training.X, training.y, **training.study)
        family = family_of(model, rows.X, rows.y, rows.study)
        reader = Reader(model, Schema.infer(training.X), family, file.cell_options())
    else:
        model = run_with(open_model(model_file), flags["jobs"])
        fitted = fitted_of(model)
        reader = Reader(model, fitted.ensemble.schema, fitted.family, fitted.record.reading)
        roles = training_roles(fitted, file)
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


def _write(
    model: RuleFitModel, data: Dataset, output: Path, validation: Any, person: Any, flags: Flags
) -> None:
    from pyrulefit._data.messages import warn
    from pyrulefit._effects.possible_rows import require_free_exposure
    from pyrulefit._estimators.base import fitted_of
    from pyrulefit._report.report import WORDING, write_report
    from pyrulefit._validation.rows import usable_rows
    from pyrulefit._validation.validating import compare_rows

    from ._effect_table import show_effects

    fitted, settings = fitted_of(model), {"level": flags["level"], "time": flags["horizon"]}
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
        settings["time"] = flags["horizon"] or validation.time
    if fitted.record.exposure is not None:
        show_effects(model, data, flags["level"], settings["time"])
    say("Writing the report.")
    settings |= {"title": flags["title"], "figures": flags["figures"], **data.study}
    token = WORDING.set(with_flags)
    try:
        write_report(
            model, data.X, data.y, output, validation=validation, person=person, **settings
        )
    finally:
        WORDING.reset(token)
    if person is not None:
        say("The report shows one participant's row. --no-person leaves it out.")


def _design(rows: Rows, family: Family, validation: Any) -> int | float:
    from pyrulefit._validation.splits import settle, splits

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
