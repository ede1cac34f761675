"""A fit as CSV files for R. docs/r-users.md describes them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.atomic import atomic_path
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.messages import option_text
from pyrulefit._families.family import Feature, Parameters
from pyrulefit._fit.designs import build_design, term_sources
from pyrulefit._fit.recipe import Recipe, resolve
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.provenance import require_training_rows
from pyrulefit._model.recall import Recall
from pyrulefit._rules.source import GivenRules
from pyrulefit._shrinkage.codata import codata_sources, codata_tables
from pyrulefit._study.arguments import STUDY_ARGUMENTS
from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Design
from pyrulefit._terms.term import Term

_THESIS_CODATA = ("kind", "depth", "support")
# R may misread a shorter form by one bit, and a seeded sampler magnifies even that.
_EVERY_BIT = "%.17g"


def export_fit(
    folder: str | os.PathLike[str],
    recall: Recall,
    params: Mapping[str, Any],
    X: Any,
    y: Any,
    given: Mapping[str, Any],
) -> None:
    """Write the CSV files. ``X``, ``y`` and the ``given`` study arguments must be the fit's."""
    fitted, schema = recall.fitted, recall.fitted.ensemble.schema
    rows = recall.selection(X, y, {**dict.fromkeys(STUDY_ARGUMENTS), **given})
    x, y = schema.encode(schema.align(X)[rows.kept]), fitted.family.code(rows.outcome)
    require_training_rows(fitted, x, y, rows.study, "Give export just what fit was given.")
    sample = Sample(schema, x, y, fitted.family, rows.study)
    ensemble, recipe = fitted.ensemble, resolve(params, sample)
    _check_settings(fitted, recipe)
    codata = codata_sources(getattr(recipe.shrinkage, "codata", _THESIS_CODATA))
    sources = fitted.sources
    if sources is None and any(isinstance(item, str) and item == "source" for item in codata):
        sources = _regrown_sources(fitted, recipe, sample)
    design = _design(ensemble, recipe, sample, [(sources or {}).get(t, -1) for t in ensemble.terms])
    names = pd.Index([f"t{number + 1}" for number in range(len(ensemble.terms))], name="term")
    files = {
        "design": _matrix(design, names),
        "outcome": [_outcome(design)],
        "terms": [_terms(ensemble, design, names)],
        "codata": [_codata(codata, design, names)],
        "estimate": _by_output(fitted, names, _estimate),
        "draws": _by_output(fitted, names, _draws),
    }
    if fitted.changes:
        files["periods"] = _changes(fitted, names)
    _write(folder := Path(folder).expanduser(), files)
    if not fitted.changes:
        _remove_earlier_changes(folder / "periods.csv")


def _remove_earlier_changes(path: Path) -> None:
    """Remove the file if an export wrote it, since it would pass for part of this one."""
    if path.is_file():
        with path.open("rb") as file:
            is_exported = file.readline().startswith(b"period,start,end,output,intercept")
        if is_exported:
            path.unlink()


def _check_settings(fitted: Fitted, recipe: Recipe) -> None:
    record = fitted.record
    # What "auto" stands for may have changed since the fit.
    if recipe.shrinkage._name != record.methods["prior"] or not (
        recipe.has_auto_shrinkage or option_text(recipe.shrinkage) == record.shrinkage
    ):
        raise ValueError("The parameters were changed after the fit. Fit again, and then export.")


def _regrown_sources(fitted: Fitted, recipe: Recipe, sample: Sample) -> dict[Term, int]:
    """Each term's rule source in a model that holds none, found by growing the rules again.

    Named sources grow the same rules as before, and "auto" grew the rest.
    """
    names = fitted.record.methods["rule_sources"]
    if np.isnan(sample.x).any():
        # The imputations of format 1 cannot be drawn again, and so neither can their rules.
        if len(names) > 1:
            raise ValueError(
                "This model is too old to know which source grew each rule, and its rows have "
                "gaps. Fit it again, and then export."
            )
        return {term: 0 for term in fitted.ensemble.terms if term.kind == "rule"}
    sources = [GivenRules() if s._name == "auto" else s for s in recipe.sources]
    named, seed = replace(recipe, sources=tuple(sources)), fitted.record.seed
    grown = term_sources([build_design(sample, named, seed, k) for k in range(recipe.n_rule_sets)])
    rest = [term for term in fitted.ensemble.terms if term.kind == "rule" and term not in grown]
    if rest and "auto" not in names:
        raise ValueError(
            "export needs the rows that the model was fitted on, but other rules grow on these. "
            "Pass the X and y that fit was given."
        )
    return grown | {term: names.index("auto") for term in rest}


def _design(ensemble: Ensemble, recipe: Recipe, sample: Sample, sources: list[int]) -> Design:
    """One design for the terms of all rule sets, coded as the fit coded them."""
    if ensemble.filler is not None:
        sample = replace(sample, x=ensemble.filler.fill(sample.x))
    return Design(sample, ensemble.terms, recipe.shrinkage._coding(), sources, recipe.unpenalized)


def _matrix(design: Design, names: pd.Index) -> Iterator[pd.DataFrame]:
    for rows in row_chunks(len(design.sample), len(names)):
        chunk = pd.DataFrame(design.matrix(rows), columns=names[design.kept])
        yield chunk.reindex(columns=names, fill_value=0.0)


def _terms(ensemble: Ensemble, design: Design, names: pd.Index) -> pd.DataFrame:
    offset, scale = ensemble.background.means.copy(), np.ones(len(names))
    offset[design.kept], scale[design.kept] = design.offset, design.scale
    columns = {
        "term": names,
        "kind": [term.kind for term in ensemble.terms],
        "code": [term.text(ensemble.schema) for term in ensemble.terms],
        "offset": offset,
        "scale": scale,
    }
    for number, rule_set in enumerate(ensemble.rule_sets, start=1):
        is_member = np.isin(np.arange(len(names)), rule_set.places)
        columns[f"in_set{number}"] = np.where(is_member, "TRUE", "FALSE")
    is_unpenalized = names.isin(names[design.kept][design.is_unpenalized])
    return pd.DataFrame(columns | {"unpenalized": np.where(is_unpenalized, "TRUE", "FALSE")})


def _outcome(design: Design) -> pd.DataFrame:
    sample, family, study = design.sample, design.sample.family, design.sample.study
    if sample.y.ndim > 1:
        columns = dict(zip(family.outcome_columns, sample.y.T, strict=True))
    else:
        is_scaled = family.supports(Feature.GAUSSIAN_NOISE)
        columns = {"y": sample.y, "coded": design.y if is_scaled else sample.y}
    strata = np.asarray(study.unit_strata)[study.units] if study.is_stratified else None
    given = {
        "weight": study.weights,
        "cluster": study.clusters,
        "person": study.people,
        "survey_stratum": strata,
        "offset": study.offset,
    }
    return pd.DataFrame(
        columns | {name: values for name, values in given.items() if values is not None}
    )


def _codata(codata: list[Any], design: Design, names: pd.Index) -> pd.DataFrame:
    # The prefix also keeps a spreadsheet from reading a user's column name as a formula.
    tables = [
        table.add_prefix(f"z{number}_")
        for number, table in enumerate(codata_tables(codata, design), start=1)
    ]
    return pd.concat(tables, axis=1).set_axis(names[design.kept]).reindex(names, fill_value=0.0)


def _by_output(
    fitted: Fitted,
    names: pd.Index,
    tables: Callable[[Fitted, int, pd.Index], Iterator[tuple[pd.DataFrame, Parameters]]],
) -> Iterator[pd.DataFrame]:
    """The tables of one class or cause after another, followed by the family's own parameters."""
    for output in range(fitted.family.n_outputs):
        for table, parameters in tables(fitted, output, names):
            of_family = pd.DataFrame(fitted.family.words.parameter_columns(parameters, output))
            # A lasso has estimates of these, and no draws.
            of_family = of_family[: len(table)].drop(columns="sigma", errors="ignore")
            table = pd.concat([table, of_family], axis=1)
            yield table.assign(output=output + 1) if fitted.others else table


def _estimate(
    fitted: Fitted, output: int, names: pd.Index
) -> Iterator[tuple[pd.DataFrame, Parameters]]:
    ensemble = fitted.ensembles[output]
    table = pd.DataFrame([[ensemble.intercept, *ensemble.coef]], columns=["intercept", *names])
    yield table, fitted.ensemble.auxiliary_estimates


def _draws(
    fitted: Fitted, output: int, names: pd.Index
) -> Iterator[tuple[pd.DataFrame, Parameters]]:
    for number, rule_set in enumerate(fitted.ensembles[output].rule_sets):
        posterior, n_draws = rule_set.posterior, len(rule_set.posterior.intercept_draws)
        parameters = fitted.ensemble.rule_sets[number].posterior.auxiliary
        leading = {
            "set": np.full(n_draws, number + 1),
            "chain": 1 + np.arange(n_draws) * posterior.n_chains // max(1, n_draws),
            "sigma": parameters["sigma"][:n_draws] if "sigma" in parameters else np.nan,
            "intercept": posterior.intercept_draws,
        }
        coef = pd.DataFrame(posterior.coef_draws, columns=names[rule_set.places])
        coef = coef.reindex(columns=names, fill_value=0.0)
        yield pd.concat([pd.DataFrame(leading), coef], axis=1), parameters


def _changes(fitted: Fitted, names: pd.Index) -> Iterator[pd.DataFrame]:
    """What each period adds to each row of the draws, for the terms that change."""
    limits, places = np.r_[0, fitted.family.cuts, np.inf], fitted.changes[0].rule_sets[0].places
    for number, change in enumerate(fitted.changes):
        period, output = divmod(number, len(fitted.ensembles))
        leading = {"period": period + 1, "start": limits[period], "end": limits[period + 1]}
        table = pd.DataFrame(leading | {"output": output + 1, "intercept": change.intercept_draws})
        coef = np.vstack([rule_set.posterior.coef_draws for rule_set in change.rule_sets])
        yield pd.concat([table, pd.DataFrame(coef, columns=names[places])], axis=1)


def _write(folder: Path, files: Mapping[str, Iterable[pd.DataFrame]]) -> None:
    """No file of an earlier export is replaced until all are written."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"Cannot export to {folder}: it is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for name, parts in files.items():
            path = stack.enter_context(atomic_path(folder / f"{name}.csv"))
            for number, part in enumerate(parts):
                part.to_csv(
                    path,
                    mode="a",
                    header=number == 0,
                    index=False,
                    float_format=_EVERY_BIT,
                    na_rep="NA",
                    lineterminator="\n",
                )
