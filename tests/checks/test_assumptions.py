"""The tests of proportional hazards and odds, against R and against known truths."""

import numpy as np
import pytest

from checked_fits import clean_cohort, only_check, quick_model
from public_tables import tables, write_for_r
from pyrulefit import RuleFitClassifier, RuleFitSurvival, Surv
from pyrulefit._checks.assumptions import score_tests
from pyrulefit._data.schema import Schema
from pyrulefit._families import Cox, Ordinal
from pyrulefit._families.family import Point
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from r_oracle import r_numbers

# The columns of the time, the entry, the strata and the weights.
COX_MODELS = {
    "days": ("dtime", None, None, None),
    "tied years": ("years", None, None, None),
    "delayed entry": ("exit", "age", None, None),
    "strata": ("years", None, "meno", None),
    "weights": ("years", None, None, "weight"),
}


@pytest.fixture(scope="module")
def cox_zph(tmp_path_factory):
    """For each model, R's statistics, their degrees of freedom, and the linear predictor."""
    folder = tmp_path_factory.mktemp("zph")
    calls = (
        f"tested(Surv({', '.join(filter(None, [entry, time, 'death']))}) ~ nodes + pgr + chemo + "
        f"size {f'+ strata({strata})' * bool(strata)}, {f'd${weights}' if weights else 'NULL'})"
        for time, entry, strata, weights in COX_MODELS.values()
    )
    script = f"""library(survival)
    {write_for_r("rotterdam", folder)}
    tested <- function(formula, weights) {{
        fit <- do.call(coxph, list(formula, d, weights = weights, eps = 1e-11, x = TRUE))
        c(cox.zph(fit, global = FALSE)$table[, c("chisq", "df")], fit$linear.predictors)
    }}
    c({", ".join(calls)})
    """
    results = r_numbers(script, cwd=folder).reshape(len(COX_MODELS), -1)
    return {name: np.split(own, [4, 8]) for name, own in zip(COX_MODELS, results, strict=True)}


@pytest.mark.parametrize("name", COX_MODELS)
def test_the_statistics_are_those_of_cox_zph(cox_zph, name):
    (time, entry, strata, weights), table = COX_MODELS[name], tables()["rotterdam"]
    statistics, freedom, eta = cox_zph[name]
    X = table[["nodes", "pgr", "chemo", "size"]]
    y = Surv(table[time], table["death"], table.get(entry), table.get(strata))
    schema, family = Schema.infer(X), Cox.of(y)
    x, study = schema.encode(X), Study(weights and table[weights].to_numpy())
    bases = [*x.T[:3, None], (x[:, 3] == np.c_[[1, 2]]).astype(float)]
    sample = Sample(schema, x, family.code(y), family, study)
    tests = score_tests(sample, Point(eta[None]), bases, np.empty((0, len(x))))
    assert [test.statistic for test in tests] == pytest.approx(statistics, rel=1e-6)
    assert [test.freedom for test in tests] == freedom.tolist()


def test_the_scores_and_information_of_spreading_odds_are_the_likelihoods_derivatives():
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(80, 1)), generator.integers(4, size=80)
    weights, eta, cuts = generator.uniform(1, 2, 80), 0.5 * x[:, 0], np.array([-1, 0.2, 1])
    trend = np.bincount(y).cumsum()[:-1] / 80 - 0.5

    def log_likelihood(change):
        bounds = cuts + change[2:] - eta[:, None] + x * (change[0] * trend - change[1])
        chances = np.diff(1 / (1 + np.exp(-bounds)), prepend=0, append=1)
        return weights @ np.log(chances[np.arange(80), y])

    def gradient(function, at, step=1e-4):
        moves = step * np.eye(5)
        return np.array([function(at + move) - function(at - move) for move in moves]) / (2 * step)

    found = Ordinal((0, 1, 2, 3)).departure(y, weights, Point(eta[None], cuts), x, 0)
    hessian = gradient(lambda at: gradient(log_likelihood, at), np.zeros(5))
    assert found.row_scores.sum(axis=0) == pytest.approx(gradient(log_likelihood, np.zeros(5)))
    assert found.information == pytest.approx(-hessian, abs=1e-4)


@pytest.mark.parametrize("is_survey", [False, True])
def test_hazards_that_cross(is_survey):
    (X, _), generator = clean_cohort(600), np.random.default_rng(1)
    years = generator.weibull(np.where(X["sex"] == "m", 0.8, 2)) * np.exp(-X["age"] / 50)
    study = {"sample_weight": generator.uniform(1, 3, 600), "clusters": X.index % 60}
    y, model = Surv(years.clip(upper=0.6), years < 0.6), quick_model(RuleFitSurvival)
    check = only_check("proportional hazards", X, y, model, **study if is_survey else {})
    assert check["columns"] == ["sex"]


def test_odds_that_differ_between_the_cut_points():
    (X, _), generator = clean_cohort(600), np.random.default_rng(1)
    latent = generator.logistic(X["age"] / 50 - 1, np.where(X["sex"] == "m", 0.6, 1.6))
    model = quick_model(RuleFitClassifier, family="ordinal")
    check = only_check("proportional odds", X, np.searchsorted([-1.5, 0, 1.5], latent), model)
    assert check["columns"] == ["sex"]
    assert 'family="multinomial"' in check["cure"]
