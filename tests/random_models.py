"""A hypothesis strategy for pooled ensembles on mixed data, made without a fit."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from pyrulefit import RuleFitRegressor
from pyrulefit._data.schema import Column, Schema
from pyrulefit._families import Gaussian
from pyrulefit._model.diagnostics import Diagnostics
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.record import FitRecord
from pyrulefit._model.term_profile import profile_terms
from pyrulefit._rules.rule import Interval, Levels
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._terms.background import Background
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term

# Rows and thresholds share a coarse grid, so that rows often lie on a boundary.
GRID = np.array([-1.5, -0.5, 0.0, 0.25, 1.0, 3.0])
N_DRAWS = 7


class Problem(NamedTuple):
    """``background`` is the table that the values are against, and ``options`` ask for it."""

    model: RuleFitRegressor
    X: pd.DataFrame
    background: pd.DataFrame
    options: dict


@st.composite
def problems(draw):
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    kinds = st.sampled_from(["numeric", "factor", "ordered"])
    schema = _schema(draw(st.lists(kinds, min_size=1, max_size=5)), generator)
    train, x, other = (_rows(schema, draw(st.integers(k, 9)), generator) for k in (2, 1, 1))
    terms = _terms(schema, draw(st.integers(1, 12)), generator)
    rule_sets = [_rule_set(len(terms), generator) for _ in range(draw(st.integers(1, 3)))]
    model = _model(Ensemble(schema, terms, rule_sets, Background.of(terms, train)), train)
    if draw(st.booleans()):
        return Problem(model, schema.decode(x), schema.decode(train), {})
    background = schema.decode(other)
    return Problem(model, schema.decode(x), background, {"background": background})


def _schema(kinds, generator):
    levels = [() if kind == "numeric" else "abcd"[: generator.integers(2, 5)] for kind in kinds]
    return Schema(tuple(Column(f"v{j}", kind, tuple(levels[j])) for j, kind in enumerate(kinds)))


def _rows(schema, n_rows, generator):
    columns = [generator.choice(len(c.levels) or GRID, n_rows) for c in schema.columns]
    return np.array(columns, dtype=float).T


def _condition(schema, place, generator):
    if n_levels := len(schema.columns[place].levels):
        codes = generator.choice(n_levels, generator.integers(1, n_levels), replace=False)
        return Levels(place, tuple(sorted(codes.tolist())))
    lower, upper = np.sort(generator.choice(GRID, 2)).tolist()
    bounds = [(lower, upper), (-np.inf, upper), (lower, np.inf)][generator.integers(3)]
    return Interval(place, *bounds, *(generator.random(2) < 0.5).tolist())


def _factor(schema, place, generator):
    if schema.columns[place].levels or generator.random() < 0.25:
        return _condition(schema, place, generator)
    ends = np.sort(generator.choice(GRID, 2, replace=False)).tolist()
    form = ["slope", "rising", "falling"][generator.integers(3)]
    return Ramp(place, *ends, form, generator.normal() if form == "slope" else 0.0)


def _terms(schema, n_rules, generator):
    terms = []
    for place, column in enumerate(schema.columns):
        terms += [Term("level", (Levels(place, (k,)),)) for k in range(1, len(column.levels))]
        if column.is_numeric:
            terms.append(Term("linear", (Ramp(place, -1.0, 2.0),)))
            terms += [Term("hinge", (Ramp(place, **{s: 0.25}),)) for s in ("lower", "upper")]
    for _ in range(n_rules):
        places = generator.permutation(len(schema))[: generator.integers(len(schema)) + 1].tolist()
        make = _factor if len(places) > 1 and generator.random() < 0.5 else _condition
        terms.append(Term.of([make(schema, j, generator) for j in places]))
    return terms


def _rule_set(n_terms, generator):
    places = generator.permutation(n_terms)[: generator.integers(n_terms // 2, n_terms) + 1]
    coef = generator.normal(size=len(places)) + generator.normal(0, 0.5, (N_DRAWS, len(places)))
    intercept = generator.normal(size=N_DRAWS)
    posterior = Posterior(
        intercept.mean(), coef.mean(axis=0), intercept, coef, {"sigma": np.ones(N_DRAWS)}
    )
    return RuleSet(places, posterior)


def _model(ensemble, train):
    record = FitRecord("y", "y", len(train), 0, 0, 0, [], "", [], 0.0, 1, 0, "")
    diagnostics = Diagnostics(pd.DataFrame({"r_hat": [], "ess": []}), {})
    fitted = Fitted(ensemble, profile_terms([ensemble], train), diagnostics, record, Gaussian())
    return RuleFitRegressor()._adopt(fitted)
