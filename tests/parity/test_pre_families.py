"""Our rules against those of the R package pre with weights, counts and survival times."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from parity_tables import parity_table, simplified
from pyrulefit import ConditionalTrees, RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv
from pyrulefit._data.r_random import RRandom
from r_oracle import r_numbers, run_r
from r_tables import r_frame, r_vector

PREDICTORS = ["age", "visits", "treated", "dose", "site", "marker"]
TREES = ConditionalTrees(n_trees=15, learning_rate=0.1)
FAMILIES = {
    "gaussian": (RuleFitRegressor, "y"),
    "binomial": (RuleFitClassifier, "case"),
    "poisson": (partial(RuleFitRegressor, family="poisson"), "count"),
    "cox": (RuleFitSurvival, "Surv(time, event)"),
}
CASES = [(name, "weighted") for name in FAMILIES] + [("poisson", "plain"), ("cox", "plain")]


@pytest.fixture(scope="module")
def table():
    table, generator = parity_table("mixed", 400), np.random.default_rng(0)
    eta = 1.2 * (table["y"] - table["y"].mean()) / table["y"].std()
    weights = generator.integers(1, 9, len(table))
    return table[["y", *PREDICTORS]].assign(
        case=np.where(eta > 0, "yes", "no"),
        count=generator.poisson(np.exp(eta)),
        time=np.ceil(8 * generator.exponential(np.exp(-eta))),
        event=generator.binomial(1, 0.7, len(table)),
        weight=weights / weights.mean(),
    )


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("pre"), ["library(survival)", f"d <- {r_frame(table)}"]
    for name, design in CASES:
        weights = "weights = d$weight," * (design == "weighted")
        lines.append(f"""set.seed(7)
        fit <- pre::pre(
          {FAMILIES[name][1]} ~ {" + ".join(PREDICTORS)}, d, family = "{name}", {weights}
          ntrees = {TREES.n_trees}, learnrate = {TREES.learning_rate}, fit.final = FALSE
        )
        writeLines(fit$rules$description, "{name} {design}")""")
    run_r("\n".join(lines), cwd=folder)
    return folder


@pytest.mark.parametrize(("name", "design"), CASES)
def test_the_same_seed_gives_the_same_rules_in_the_same_order(table, folder, name, design):
    estimator, outcome = FAMILIES[name]
    y = table[outcome] if outcome in table else Surv(table["time"], table["event"])
    model = estimator(rules=TREES, shrinkage="lasso", random_state=7)
    model.fit(table[PREDICTORS], y, table["weight"] if design == "weighted" else None)
    schema, theirs = model._ensemble.schema, (folder / f"{name} {design}").read_text().splitlines()
    assert len(theirs) > 10
    assert simplified(model.rules_, schema) == simplified(theirs, schema)


def test_weighted_subsamples_are_those_of_r_with_and_without_ties():
    weights = np.random.default_rng(0).lognormal(size=129).round(1) + 0.1
    script = f"set.seed(3)\nreplicate(4, sample(129, 129, prob = {r_vector(weights)})) - 1"
    ours = list(RRandom(3).weighted_subsamples(weights, 129, 4))
    assert_array_equal(np.ravel(ours), r_numbers(script))
