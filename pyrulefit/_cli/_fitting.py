"""From a file and flags to a fitted model."""

import warnings
from ast import literal_eval
from pathlib import Path
from typing import Any

import click
import pandas as pd

from pyrulefit._cli._gaps import tell_of_gap_levels
from pyrulefit._cli._lists import items
from pyrulefit._cli._messages import say, say_stage, verbosity
from pyrulefit._cli._outcome import choose_event
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.errors import parameter
from pyrulefit._data.messages import count, listed
from pyrulefit._data.schema import Column, Schema
from pyrulefit._models.checks.identifiers import IDENTIFIER_NAME
from pyrulefit._models.classifier import RuleFitClassifier
from pyrulefit._models.regressor import RuleFitRegressor
from pyrulefit._models.rulefit import RuleFitModel, fitted_of

_LEAST_ROWS_OF_A_COUNTER = 20
_MANY_NUMERIC_LEVELS = 24


def prepare(
    file: DataFile, outcome: str, flags: Flags
) -> tuple[RuleFitModel, pd.DataFrame, pd.Series]:
    """The unfitted model and its rows. Every choice made for the user is stated."""

    def check(values: pd.Series) -> Any:
        if values.name == outcome:
            return choose_event(values, flags["event"])
        return Schema.infer(values.to_frame())

    table = file.read_for_fit(outcome, check)
    X = table.drop(columns=outcome)
    if X.columns.empty:
        raise ValueError(f"{file.path.name}: no column is left as a predictor of {outcome!r}.")
    say(f"Read {count(len(table), 'row')} from {file.path.name}.")
    y, event, choice = choose_event(table[outcome], flags["event"])
    say(choice)
    schema = Schema.infer(X)
    for name in items(flags["unpenalized"], file.names):
        schema.position(name, parameter("unpenalized"))
    _describe_predictors(X, schema.columns)
    tell_of_gap_levels(X, exempt=file.named("verbatim"))
    if flags["missing"] == "impute" and (n_gappy := (X.isna().any(axis=1) & y.notna()).sum()):
        say(
            f"Gaps in the predictors of {count(n_gappy, 'row')} are filled by multiple "
            "imputation. --missing drop leaves those rows out."
        )
    return _model(flags, event, file.names), X, y


def _describe_predictors(X: pd.DataFrame, columns: tuple[Column, ...]) -> None:
    kinds = {"numeric": "Numeric predictors", "factor": "Factors", "ordered": "Ordered factors"}
    for kind, title in kinds.items():
        if names := [column.name for column in columns if column.kind == kind]:
            say(f"{title}: {listed(names, quote=any(',' in name for name in names))}.")
    for column in (column for column in columns if column.kind == "factor"):
        n_numbers = pd.to_numeric(pd.Series(column.levels), errors="coerce").count()
        if n_numbers >= _MANY_NUMERIC_LEVELS:
            warnings.warn(
                f"Column {column.name!r} is a factor with {n_numbers} numbers as levels, so their "
                "order is ignored. If it is a measurement, make each cell a number and take it "
                "off --categorical.",
                stacklevel=1,
            )
    for name, values in X.select_dtypes("integer").items():
        counts_up = len(values) >= _LEAST_ROWS_OF_A_COUNTER and values.is_monotonic_increasing
        if values.is_unique and (counts_up or IDENTIFIER_NAME.search(str(name))):
            warnings.warn(
                f"Column {name!r} looks like an identifier, but is used as a predictor. "
                "Leave it out with --exclude.",
                stacklevel=1,
            )


def fit_model(model: RuleFitModel, X: pd.DataFrame, y: pd.Series) -> RuleFitModel:
    say_stage("Fitting in R.")
    columns = fitted_of(model.fit(X, y)).ensemble.schema.columns
    if references := [f"{c.levels[0]!r} for {c.name}" for c in columns if c.kind == "factor"]:
        say(
            f"Reference levels: {listed(references, quote=False)}. --categorical COLUMN=A,B,C "
            "makes A the reference."
        )
    return model


def _model(flags: Flags, event: Any, names: list[str]) -> RuleFitModel:
    model = RuleFitRegressor() if event is None else RuleFitClassifier(event=event)
    rules = flags["rules"]
    params = {
        "rules": list(rules) if len(rules) > 1 else rules[0] if rules else "auto",
        "shrinkage": flags["shrinkage"],
        "unpenalized": items(flags["unpenalized"], names) or None,
        "n_rule_sets": flags["rule_sets"] or "auto",
        "missing": flags["missing"],
        "random_state": flags["seed"],
    }
    for setting in flags["set"]:
        name, equals, text = setting.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes NAME=VALUE, not {setting!r}.")
        option, nested, _ = name.partition("__")
        value = params.get(option)
        if (
            nested
            and option in ("rules", "shrinkage")
            and (value == "auto" or isinstance(value, list))
        ):
            raise click.UsageError(f"--set {name} needs one --{option} that is not auto.")
        params[name] = _value(text)
    return run_with(model.set_params(**params), flags["jobs"])


def _value(text: str) -> Any:
    try:
        return literal_eval({"true": "True", "false": "False"}.get(text.lower(), text))
    except (ValueError, SyntaxError):
        return text


def run_with(model: RuleFitModel, jobs: int | None) -> RuleFitModel:
    return model.set_params(n_jobs=jobs or -1, verbose=verbosity())


def save_model(model: RuleFitModel, path: Path) -> None:
    model.save(path)
    say(f"Saved the model in {path}.")
