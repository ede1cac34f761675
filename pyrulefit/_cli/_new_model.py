"""From a file and flags to a fitted model, for ``fit`` and ``report``."""

from ast import literal_eval
from typing import Any

import click
import pandas as pd

from pyrulefit._cli._lists import items
from pyrulefit._cli._messages import say, say_stage, verbosity
from pyrulefit._cli._outcome import choose_outcome, describe_classes
from pyrulefit._cli._roles import OF_SAMPLING, Dataset, Roles
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.errors import parameter
from pyrulefit._data.messages import count, listed
from pyrulefit._data.schema import Column, Schema
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._estimators.refitting import family_of
from pyrulefit._study.effect_labels import effect_labels, effects_sentence, matching_sentences
from pyrulefit._study.study import Study
from pyrulefit._validation.rows import Rows, usable_rows


def prepare(file: DataFile, flags: Flags) -> tuple[RuleFitModel, Dataset]:
    """The unfitted model and its rows. Every choice made for the user is stated."""
    roles = file.roles()

    def check(values: pd.Series) -> Any:
        if values.name == roles["outcome"]:
            return choose_outcome(values, flags)
        return Schema.infer(values.to_frame())

    if not (predictors := file.predictors(roles)):
        raise ValueError(
            f"{file.path.name}: no column is left as a predictor of {roles['outcome']!r}."
        )
    table = file.read_for_fit(roles, check)
    say(f"Read {count(len(table), 'row')} from {file.path.name}.")
    y, estimator, choice = choose_outcome(table[roles["outcome"]], flags)
    say(choice)
    data, model = roles.dataset(table, predictors, y), _model(estimator, flags, file)
    X, schema = data.X, Schema.infer(data.X)
    roles.note_in(X)
    for name in items(flags["unpenalized"], file.names):
        schema.position(name, parameter("unpenalized"))
    rows = usable_rows(model, X, data.y, **data.study)
    family = family_of(model, rows.X, rows.y, rows.study)
    if classes := describe_classes(family, rows.y):
        say(classes)
    rows.horizon(family, flags["horizon"])
    _describe_people(rows)
    _describe_study(roles, rows.study, predictors)
    _describe_predictors(schema.columns)
    if flags["missing"] == "impute" and (n_gappy := (X.isna().any(axis=1) & y.notna()).sum()):
        say(
            f"Gaps in the predictors of {count(n_gappy, 'row')} are filled by multiple "
            "imputation. --missing drop leaves those rows out."
        )
    return model, data


def _describe_people(rows: Rows) -> None:
    if rows.study.people is None and not rows.n_merged:
        return
    say(
        f"The rows are intervals of the follow-up of {rows.study.n_people or len(rows):,} people. "
        "Risks and importances are averaged over people, each as at entry."
    )
    if rows.n_merged:
        say(f"Joined to the row before, which it equals: {count(rows.n_merged, 'row')}.")
    if rows.study.has_recurrences:
        say("Events recur, so hazard ratios are ratios of rates, with a robust variance.")


def _describe_study(roles: Roles, study: Study, predictors: list[str]) -> None:
    if study.weights is not None:
        say(f"Weights: {roles['weights']}. Intervals are design-based.")
    if "strata" in roles:
        say(f"Sampling strata: {listed(roles.names('strata'), quote=False)}.")
    if "cluster" in roles:
        sizes = f"{study.n_clusters:,}" if study.n_clusters else "each row is one"
        say(f"Clusters: {sizes}, by {listed(roles.names('cluster'), quote=False)}.")
    if unused := [name for name in roles.names("entry", *OF_SAMPLING) if name not in predictors]:
        say(
            f"Not among the predictors, unless --columns lists them: {listed(unused, quote=False)}."
        )


def _describe_predictors(columns: tuple[Column, ...]) -> None:
    kinds = {"numeric": "Numeric predictors", "factor": "Factors", "ordered": "Ordered factors"}
    for kind, title in kinds.items():
        if names := [column.name for column in columns if column.kind == kind]:
            say(f"{title}: {listed(names, quote=any(',' in name for name in names))}.")


def fit_model(model: RuleFitModel, data: Dataset) -> RuleFitModel:
    say_stage("Fitting in R.")
    fitted = fitted_of(model.fit(data.X, data.y, **data.study))
    columns = fitted.ensemble.schema.columns
    if fitted.record.study.has_random_intercepts:
        say("Each cluster has a random intercept.")
    if cuts := fitted.family.cuts:
        times = ", ".join(f"{cut:.10g}" for cut in cuts)
        say(f"Hazard ratios may differ between periods of follow-up, cut at {times}.")
    if matching := matching_sentences(fitted.record.effects, fitted.record.study.n_clusters):
        say(matching)
    elif labels := effect_labels(fitted.record.effects, {c.name: [c.name] for c in columns}):
        say(effects_sentence(labels))
    if references := [f"{c.levels[0]!r} for {c.name}" for c in columns if c.kind == "factor"]:
        say(
            f"Reference levels: {listed(references, quote=False)}. --categorical COLUMN=A,B,C "
            "makes A the reference."
        )
    return model


def _model(model: RuleFitModel, flags: Flags, file: DataFile) -> RuleFitModel:
    rules = flags["rules"]
    params = {
        "rules": list(rules) if len(rules) > 1 else rules[0] if rules else "auto",
        "shrinkage": flags["shrinkage"],
        "unpenalized": items(flags["unpenalized"], file.names) or None,
        "exposure": next(iter(file.named("exposure")), None),
        "modifiers": file.named("by") or None,
        "effects": flags["effects"],
        "n_rule_sets": flags["rule_sets"] or "auto",
        "missing": flags["missing"],
        "random_state": flags["seed"],
    }
    if flags["periods"] is not None:
        params["periods"] = _periods(flags["periods"])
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


def _periods(text: str) -> str | list[float] | None:
    if (word := text.lower()) in ("auto", "none"):
        return word if word == "auto" else None
    try:
        return [float(cut) for cut in text.split(",")]
    except ValueError:
        raise click.UsageError(
            f"--periods takes auto, none, or times such as 1,5, not {text!r}."
        ) from None


def _value(text: str) -> Any:
    try:
        return literal_eval({"true": "True", "false": "False"}.get(text.lower(), text))
    except (ValueError, SyntaxError):
        return text


def run_with(model: RuleFitModel, jobs: int | None) -> RuleFitModel:
    return model.set_params(n_jobs=jobs or -1, verbose=verbosity())
