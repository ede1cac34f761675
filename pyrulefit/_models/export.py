"""A fit as CSV files for R. docs/r-users.md describes them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.atomic import atomic_path
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.messages import option_text
from pyrulefit._families.sample import Sample
from pyrulefit._models.designs import build_design
from pyrulefit._models.ensemble import Ensemble
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.recipe import Recipe, resolve
from pyrulefit._shrinkage.codata import codata_sources, codata_tables
from pyrulefit._terms.design import Design
from pyrulefit._terms.term import term_values

_THESIS_CODATA = ("kind", "depth", "support")
# R may misread a shorter form by one bit, and a seeded sampler magnifies even that.
_EVERY_BIT = "%.17g"


def export_fit(
    folder: str | os.PathLike[str], fitted: Fitted, params: Mapping[str, Any], sample: Sample
) -> None:
    """``sample`` should hold the training rows, with their gaps."""
    ensemble, recipe = fitted.ensemble, resolve(params, sample)
    if len(sample) != fitted.record.n_rows:
        raise _other_rows(f"{len(sample):,} of these are usable, not {fitted.record.n_rows:,}")
    if option_text(recipe.shrinkage) != fitted.record.shrinkage:
        raise ValueError("The parameters were changed after the fit. Fit again, and then export.")
    codata = codata_sources(getattr(recipe.shrinkage, "codata", _THESIS_CODATA))
    needs_sources = any(isinstance(item, str) and item == "source" for item in codata)
    sources = _sources(fitted, recipe, sample) if needs_sources else [-1] * len(ensemble.terms)
    design = _design(ensemble, recipe, sample, sources)
    names = pd.Index([f"t{place + 1}" for place in range(len(ensemble.terms))], name="term")
    estimate = pd.DataFrame([[ensemble.intercept, *ensemble.coef]], columns=["intercept", *names])
    files = {
        "design": _matrix(design, names),
        "outcome": [pd.DataFrame({"y": sample.y, "coded": design.y})],
        "terms": [_terms(ensemble, design, names)],
        "codata": [_codata(codata, design, names)],
        "estimate": [estimate],
        "draws": _draws(ensemble, names),
    }
    _write(Path(folder).expanduser(), files)


def _other_rows(evidence: str) -> ValueError:
    return ValueError(
        f"export needs the rows that the model was fitted on, but {evidence}. Pass the X and y "
        "that fit was given."
    )


def _sources(fitted: Fitted, recipe: Recipe, sample: Sample) -> list[int]:
    """A model does not keep which source grew each rule, so they are grown again."""
    designs = [
        build_design(sample, recipe, fitted.record.seed, k) for k in range(recipe.n_rule_sets)
    ]
    grown = {
        term: source
        for design in reversed(designs)
        for term, source in zip(design.terms, design.sources.tolist(), strict=True)
    }
    if any(term.kind == "rule" and term not in grown for term in fitted.ensemble.terms):
        raise _other_rows("other rules grow on these")
    return [grown.get(term, -1) for term in fitted.ensemble.terms]


def _design(ensemble: Ensemble, recipe: Recipe, sample: Sample, sources: list[int]) -> Design:
    """One design for the terms of all rule sets, coded as the fit coded them."""
    if ensemble.filler is not None:
        sample = replace(sample, x=ensemble.filler.fill(sample.x))
    design = Design(sample, ensemble.terms, recipe.shrinkage._coding(), sources, recipe.unpenalized)
    # A term that is constant on these rows has its first value as its mean.
    means = term_values(ensemble.terms, sample.x[:1])[:, 0]
    means[design.kept] = design.mean
    size = np.abs(means)
    size[design.kept] += design.sd
    if (np.abs(means - ensemble.background.means) > 1e-9 * size).any():
        raise _other_rows("the terms have other means on these")
    return design


def _matrix(design: Design, names: pd.Index) -> Iterator[pd.DataFrame]:
    for rows in row_chunks(len(design.y), len(names)):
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
    return pd.DataFrame(columns)


def _codata(codata: list[Any], design: Design, names: pd.Index) -> pd.DataFrame:
    # The prefix also keeps a spreadsheet from reading a user's column name as a formula.
    tables = [
        table.add_prefix(f"z{number}_")
        for number, table in enumerate(codata_tables(codata, design), start=1)
    ]
    return pd.concat(tables, axis=1).set_axis(names[design.kept]).reindex(names, fill_value=0.0)


def _draws(ensemble: Ensemble, names: pd.Index) -> Iterator[pd.DataFrame]:
    for number, rule_set in enumerate(ensemble.rule_sets, start=1):
        posterior, n_draws = rule_set.posterior, len(rule_set.posterior.intercept_draws)
        leading = {
            "set": np.full(n_draws, number),
            "chain": 1 + np.arange(n_draws) * posterior.n_chains // max(1, n_draws),
            "sigma": posterior.auxiliary.get("sigma", np.nan),
            "intercept": posterior.intercept_draws,
        }
        coef = pd.DataFrame(posterior.coef_draws, columns=names[rule_set.places])
        coef = coef.reindex(columns=names, fill_value=0.0)
        yield pd.concat([pd.DataFrame(leading), coef], axis=1)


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
