"""Each cell of the table in docs/choosing.md works, or is refused in words, as the table says."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from family_cases import Case, family_case
from matched_studies import matched_sets
from pyrulefit import contrast, explain, validate
from pyrulefit._data.errors import InputError
from start_stop_tables import outcome_of, yearly_visits

pytestmark = pytest.mark.filterwarnings(
    "ignore:The chains have not mixed", "ignore::pyrulefit._data.errors.InputWarning"
)

FAMILIES = {
    "Gaussian": "gaussian",
    "Lognormal": "lognormal",
    "Poisson": "poisson",
    "Negative binomial": "negative_binomial",
    "Yes/no": "binomial",
    "Ordinal": "ordinal",
    "Multinomial": "multinomial",
    "Survival": "cox",
    "Competing risks": "cox_in_full",
}
MATCHED, START_STOP = "Matched sets", "Start-stop rows"


def documented_cells():
    page = (Path(__file__).parents[1] / "docs" / "choosing.md").read_text(encoding="utf-8")
    section = page.partition("## What works together")[2].partition("\n## ")[0]
    lines = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")]
    (_, *columns), _, *rows = ([cell.strip(" ¹²") for cell in line] for line in lines)
    return {
        (column, label): {"Yes": True, "No": False}[cell]
        for label, *cells in rows
        if not label.startswith("**")
        for column, cell in zip(columns, cells, strict=True)
    }


def with_design(name, X, y, clusters):
    study = {"sample_weight": 1.0 + clusters % 4, "clusters": clusters, "strata": clusters % 3}
    return Case(name, X, y, study)


@cache
def case_of(column, seed=0):
    """Every case has a numeric ``marker``, a yes/no ``smoker`` and a ``group``."""
    if column == MATCHED:
        X, y, sets = matched_sets(seed, n_sets=60)
        X = pd.DataFrame({"marker": X["z"], "smoker": X["trt"], "group": X["age"] > 50})
        return with_design("binomial", X, y, sets)
    if column == START_STOP:
        rows = yearly_visits(np.random.default_rng(seed), n=72)
        X = rows[["marker"]].assign(smoker=rows["treated"], group=rows["z"] > 0)
        return with_design("cox", X, outcome_of(rows), rows["centre"].to_numpy())
    case = family_case(FAMILIES[column], n_rows=144, seed=seed)
    return case._replace(X=case.X.drop(columns="age").assign(group=case.X["age"] > 50))


def design_of(column, seed=0):
    return case_of(column, seed).arguments("clusters") if column == MATCHED else {}


def fit(column, *study, X=None, params=None, **arguments):
    case = case_of(column)
    model = case.model(**{"rules": [], "exposure": "smoker"} | (params or {}))
    arguments |= design_of(column) | case.arguments(*study)
    return model.fit(case.X if X is None else X, case.y, **arguments)


def by_group(column):
    return fit(column, params={"exposure": None, "modifiers": ["group"]})


@cache
def with_exposure(column):
    return fit(column, params={"rules": "auto", "n_rule_sets": 1, "modifiers": ["group"]})


def imputed(column):
    X = case_of(column).X
    X = X.assign(marker=X["marker"].mask(np.arange(len(X)) % 10 == 3))
    return fit(column, X=X, params={"missing": "impute", "n_rule_sets": 2})


def link(column):
    return {"output": "car"} if column == "Multinomial" else {}


def mean(column):
    is_binary = column in ("Yes/no", MATCHED)
    return {} if is_binary else case_of(column).target(with_exposure(column))


def effect(column, **options):
    table = contrast(with_exposure(column), case_of(column).X, "smoker", **options).table
    assert (table["lower"] < table["upper"]).all()
    return table["estimate"]


def judged(model, column, **by):
    explanation = explain(model, case_of(column).X, **link(column))
    return np.r_[explanation.importance(**by)["upper"], explanation.verdict(**by)["evidence"]]


def response_values(column):
    # One row is in one baseline stratum, and is one person.
    row, model = case_of(column).X[:1], with_exposure(column)
    background = {"background": row.assign(marker=0.0), "background_weights": [1.0]}
    return explain(model, row, scale="response", **background, **mean(column)).values


def bounds(column, **options):
    return with_exposure(column).predict_interval(case_of(column).X[:5], **mean(column), **options)


def on_new_rows(call, column, **options):
    new = case_of(column, seed=1)
    return call(new.X, new.y, **design_of(column, seed=1), **options)


def validated(column):
    return on_new_rows(partial(validate, with_exposure(column)), column).scores


def equation(column):
    short = with_exposure(column).prune(case_of(column).X, max_terms=3)
    assert "marker" in str(short.equation())
    return short.coef_


ROWS = {
    "Clusters": lambda c: fit(c, "clusters").coef_,
    "Effects within clusters": lambda c: fit(c, "clusters", params={"effects": "within"}).coef_,
    "Survey weights and strata": lambda c: fit(c, "sample_weight", "clusters", "strata").coef_,
    "Person-time": lambda c: fit(c, person_time=case_of(c).study["sample_weight"]).coef_,
    "Multiple imputation": lambda c: imputed(c).coef_,
    "Lasso": lambda c: fit(c, params={"shrinkage": "lasso", "exposure": None}).coef_,
    "Shapley values and the verdict": lambda c: judged(with_exposure(c), c),
    "The same by group": lambda c: judged(by_group(c), c, by="group"),
    "Shapley values of the mean or risk": response_values,
    "Conditional effect, by subgroup": lambda c: effect(
        c, measure="conditional", by="group", **link(c)
    ),
    "Difference in means or risks": lambda c: effect(c, **mean(c)),
    "Marginal odds ratio": lambda c: effect(c, measure="odds_ratio", **mean(c)),
    "Restricted mean survival time": lambda c: effect(c, measure="restricted_mean", **mean(c)),
    "Credible interval of a mean or risk": bounds,
    "Prediction interval of a new outcome": lambda c: bounds(c, kind="observation"),
    "External validation": validated,
    "Recalibration of the intercept or baseline": lambda c: (
        on_new_rows(with_exposure(c).recalibrate, c).coef_
    ),
    "Recalibration with a slope": lambda c: (
        on_new_rows(with_exposure(c).recalibrate, c, slope=True).coef_
    ),
    "A pruned model's equation": equation,
}
CELLS = documented_cells()


def test_the_table_has_every_row_and_column():
    assert set(CELLS) == {(c, row) for c in (*FAMILIES, MATCHED, START_STOP) for row in ROWS}


@pytest.mark.parametrize(("column", "row"), sorted(CELLS))
def test_a_cell_is_true(column, row):
    if CELLS[column, row]:
        numbers = np.asarray(ROWS[row](column), dtype=float)
        assert numbers.size
        assert np.isfinite(numbers).all()
    else:
        with pytest.raises(InputError):
            ROWS[row](column)
