"""Our rules, rule text and lasso against the R package pre, run live."""

import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from parity_tables import KINDS, at_15_digits, parity_table, simplified
from pyrulefit import (
    ConditionalTrees,
    GivenRules,
    RuleFitClassifier,
    RuleFitRegressor,
    datasets,
)
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.rule import evaluate
from pyrulefit._study.sample import Sample
from pyrulefit._study.training_data import training_data
from r_oracle import r_numbers, run_r
from r_tables import r_frame, r_texts

SEED = 7
TREES = ConditionalTrees(n_trees=25, learning_rate=0.1)
# pre 1.0.8 means to turn ordered factors into ranks, but converts their neighbours instead. It
# also orders a logical column's levels by their first appearance.
RUN_PRE = f"""
run_pre <- function(data, kind) {{
  data[] <- lapply(data, function(v) if (is.ordered(v)) as.integer(v) else v)
  data[] <- lapply(data, function(v) if (is.logical(v)) factor(v) else v)
  family <- if (is.factor(data$y)) "binomial" else "gaussian"
  set.seed({SEED})
  fit <- pre::pre(
    y ~ ., data, family = family, ntrees = {TREES.n_trees}, learnrate = {TREES.learning_rate},
    fit.final = FALSE
  )
  saveRDS(fit$modmat, paste0(kind, ".rds"))
  writeLines(fit$rules$description, paste0(kind, ".txt"))
}}
"""


class Pair(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    model: RuleFitRegressor | RuleFitClassifier
    pre_rules: list[str]


@pytest.fixture(scope="module")
def pre_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pre")
    calls = (f'run_pre({r_frame(parity_table(kind))}, "{kind}")' for kind in KINDS)
    run_r("\n".join([RUN_PRE, *calls]), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def pairs(pre_folder):
    def pair(kind):
        X = parity_table(kind)
        y = X.pop("y")
        estimator = RuleFitClassifier if kind == "binary" else RuleFitRegressor
        model = estimator(rules=TREES, shrinkage="lasso", random_state=SEED).fit(X, y)
        return Pair(X, y, model, (pre_folder / f"{kind}.txt").read_text().splitlines())

    return {kind: pair(kind) for kind in KINDS}


def our_columns(texts, X):
    data = training_data(X, np.zeros(len(X)), "raise")
    proposed = GivenRules(texts)._propose(Sample(data.schema, data.x, data.outcome), 0)
    return evaluate(next(proposed), data.x)


def r_columns(texts, table, folder=None):
    script = f"""
    data <- {table}
    fired <- sapply({r_texts(texts)}, function(text) eval(str2lang(text), data))
    write(as.integer(fired), stdout(), nrow(fired))
    """
    return np.loadtxt(io.StringIO(run_r(script, cwd=folder)), dtype=bool)


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_seed_gives_the_same_rules_in_the_same_order(pairs, kind):
    _, _, model, pre_rules = pairs[kind]
    schema = model._ensemble.schema
    assert len(pre_rules) > 20
    assert simplified(model.rules_, schema) == simplified(pre_rules, schema)


@pytest.mark.parametrize(("name", "n_rules"), [("d1", 1969), ("d2", 2483)])
def test_the_thesis_seed_gives_all_of_pres_rules(name, n_rules):
    thesis, source = datasets.load_thesis(name), ConditionalTrees()
    data = training_data(thesis.X_train, thesis.y_train, "raise")
    sample, seen = Sample(data.schema, data.x, thesis.y_train.to_numpy()), RuleFilter(data.x)
    ours = [rule for tree in source._propose(sample, 42) for rule in source._admit(tree, seen)]
    assert list(map(at_15_digits, ours)) == simplified(thesis.rules[:n_rules], data.schema)


def test_a_tied_threshold_with_many_digits_keeps_its_rule():
    """At pre's 15 digits this rule would hold for no row."""
    X = pd.DataFrame({"dose": np.repeat([1 / 3, 1], 50)})
    y = 9 * X["dose"] + np.random.default_rng(0).normal(size=100)
    model = RuleFitRegressor(rules=TREES, shrinkage="lasso", random_state=SEED).fit(X, y)
    assert model.rules_ == ["dose <= 0.33333333333333331"]


@pytest.mark.parametrize("kind", ["numeric", "tied", "sparse", "mixed"])
def test_r_evaluates_our_rule_text_to_our_columns(pairs, kind):
    X, _, model, _ = pairs[kind]
    terms = model._ensemble.terms[-len(model.rules_) :]
    ours = evaluate([term.nearest_rule for term in terms], model._ensemble.rows(X).x)
    assert_array_equal(r_columns(model.rules_, r_frame(X)), ours)


@pytest.mark.parametrize("kind", ["numeric", "tied", "sparse", "ordered", "mixed"])
def test_given_rules_reads_pres_text_as_pres_columns(pairs, pre_folder, kind):
    X, _, _, pre_rules = pairs[kind]
    script = f'x <- readRDS("{kind}.rds")\nx[, startsWith(colnames(x), "rule")]'
    theirs = r_numbers(script, cwd=pre_folder).reshape(-1, len(X))
    assert_array_equal(our_columns(pre_rules, X), theirs)


def test_given_rules_reads_horserules_text_as_r_does(tmp_path):
    thesis = datasets.load_thesis("d1")
    texts, X = thesis.rules[1969:], thesis.X_train
    X.to_csv(tmp_path / "x.csv", float_format="%.17g")
    assert_array_equal(our_columns(texts, X), r_columns(texts, 'read.csv("x.csv")', tmp_path))


def test_given_rules_reads_horserules_column_numbers_as_r_does():
    X = parity_table("mixed").drop(columns="y")
    texts = ["X[,1]<=50.5 & X[,11]>-0.25", "X[,6] %in% c('A','C') & X[,2]>0.5"]
    assert_array_equal(our_columns(texts, X), r_columns(texts, f"list(X = {r_frame(X)})"))
    with pytest.raises(ValueError, match="there are 12 predictors"):
        our_columns(["X[,13]>0"], X)


def lasso_in_r(x, y, family, folder):
    script = f"""
    x <- {x}
    y <- {y}
    set.seed({SEED})
    fit <- glmnet::cv.glmnet(x, y, family = "{family}", standardize = FALSE)
    predict(fit, x, s = "lambda.1se")
    """
    return r_numbers(script, cwd=folder)


@pytest.mark.parametrize("kind", ["numeric", "tied"])
def test_the_lasso_equals_glmnet_on_pres_own_design_matrix(pairs, pre_folder, kind):
    X, y, _, pre_rules = pairs[kind]
    model = RuleFitRegressor(rules=GivenRules(pre_rules), shrinkage="lasso", random_state=SEED)
    theirs = lasso_in_r(
        f'readRDS("{kind}.rds")', f"{r_frame(y.to_frame())}$y", "gaussian", pre_folder
    )
    assert_allclose(model.fit(X, y).predict(X), theirs, rtol=0, atol=1e-6)


@pytest.mark.parametrize("kind", ["factor", "ordered", "mixed", "binary"])
def test_the_lasso_equals_glmnet_on_our_exported_design_matrix(pairs, kind, tmp_path):
    """pre codes a factor's linear terms in another way, so its matrix is not ours."""
    X, y, model, _ = pairs[kind]
    model.export(X, y, tmp_path)
    family = "binomial" if kind == "binary" else "gaussian"
    x, outcome = 'as.matrix(read.csv("design.csv"))', 'read.csv("outcome.csv")$y'
    ours = model.decision_function(X) if kind == "binary" else model.predict(X)
    assert_allclose(ours, lasso_in_r(x, outcome, family, tmp_path), rtol=0, atol=1e-6)
