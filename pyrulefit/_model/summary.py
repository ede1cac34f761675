"""The table of terms."""

import math

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.messages import check_integer, check_level
from pyrulefit._data.schema import Schema
from pyrulefit._families.labels import label_array
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.term_profile import TermProfile
from pyrulefit._study.effect_labels import effect_labels
from pyrulefit._terms.term import Term


def tails(level: float) -> list[float]:
    """The probabilities of the two ends of a central interval."""
    check_level(level)
    return [(1 - level) / 2, (1 + level) / 2]


def unpenalized_terms(ensemble: Ensemble, predictors: list[str]) -> Mask:
    names = ensemble.schema.names
    flags = [
        t.prior_group == "linear" and names[t.columns[0]] in predictors for t in ensemble.terms
    ]
    return np.array(flags, dtype=bool)


def summary_table(fitted: Fitted, level: float, max_terms: int | None) -> pd.DataFrame:
    family, forced = fitted.family, unpenalized_terms(fitted.ensemble, fitted.record.unpenalized)
    tables = [
        _terms_table(ensemble, fitted.profile, forced, level, max_terms)
        for ensemble in fitted.ensembles
    ]
    table = pd.concat(tables)
    if ratio := family.words.ratio_column:
        names = {"coefficient": ratio, "lower": f"{ratio}_lower", "upper": f"{ratio}_upper"}
        for position, (source, name) in enumerate(names.items(), start=6):
            with np.errstate(over="ignore"):
                table.insert(position, name, np.exp(table[source].to_numpy()))
    terms, predictors = fitted.ensemble.terms, fitted.ensemble.schema.names
    members = {term: [predictors[column] for column in terms[term].columns] for term in table.index}
    if labels := effect_labels(fitted.record.effects, members):
        table["effect"] = [labels[term] for term in table.index]
    if len(tables) > 1:
        table.insert(0, "output", label_array(family.outputs).repeat(list(map(len, tables))))
    is_one_event = family.event is not None and len(tables) == 1
    return table.rename_axis(columns=f"event: {family.event}") if is_one_event else table


def recalibration_table(fitted: Fitted) -> pd.DataFrame | None:
    if (entry := fitted.record.recalibration) is None:
        return None
    table = pd.DataFrame(
        entry["estimates"], columns=["output", "measure", "estimate", "lower", "upper"]
    )
    if not fitted.others:
        return table.drop(columns="output").set_index("measure")
    table = table.sort_values("output", kind="stable")
    table["output"] = [fitted.family.outputs[position] for position in table["output"]]
    return table.set_index(["output", "measure"])


def _terms_table(
    ensemble: Ensemble,
    profile: TermProfile,
    is_unpenalized: Mask,
    level: float,
    max_terms: int | None,
) -> pd.DataFrame:
    probabilities = tails(level)
    if max_terms is not None:
        check_integer("max_terms", max_terms, 1)
    schema, size = ensemble.schema, len(ensemble.terms)
    coef = np.bincount(profile.leader, profile.sign * ensemble.coef, size)
    importance = np.abs(coef) * profile.sd
    order = np.lexsort([-importance, ~is_unpenalized])
    n_shown = None if max_terms is None else max(max_terms, is_unpenalized.sum())
    shown = order[coef[order] != 0][:n_shown]
    terms = [ensemble.terms[term] for term in shown]
    lower, upper = _intervals(ensemble, profile, shown, probabilities)
    clips = np.array([t.ramp[1:3] if t.kind == "linear" else (math.nan,) * 2 for t in terms])
    clips = np.where(np.isinf(clips), np.nan, clips).reshape(-1, 2)
    has_slope = np.array([term.has_slope for term in terms], dtype=bool)
    unshrunk = (ensemble.terms[term].columns[0] for term in np.flatnonzero(is_unpenalized).tolist())
    saturated = {k for k in unshrunk if schema.columns[k].is_categorical}
    columns = {
        "term": [_words(term, schema, saturated) for term in terms],
        "kind": [term.kind for term in terms],
        "support": np.where(has_slope, np.nan, ensemble.background.means[shown]),
        "coefficient": coef[shown],
        "lower": lower,
        "upper": upper,
        "importance": importance[shown],
        "stability": profile.stability[shown],
        "clip_lower": clips[:, 0],
        "clip_upper": clips[:, 1],
    }
    return pd.DataFrame(columns, index=shown)


def _words(term: Term, schema: Schema, saturated: set[int]) -> str:
    """The term in words. A rule that repeats an unpenalized dummy comes from centring a product."""
    is_repeat = term.kind == "rule" and len(term.factors) == 1 and term.columns[0] in saturated
    return term.words(schema) + (" (centres its interactions)" if is_repeat else "")


def _intervals(
    ensemble: Ensemble, profile: TermProfile, shown: Ints, probabilities: list[float]
) -> Floats:
    bounds = np.full((2, len(shown)), np.nan)
    for column, leader in zip(bounds.T, shown if ensemble.n_draws else [], strict=False):
        members = np.flatnonzero(profile.leader == leader)
        draws = ensemble.draws_of(members, profile.sign[members, None])
        column[:] = np.quantile(draws, probabilities)
    return bounds
