"""R reads what ``export`` writes, and finds the model's own numbers in it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrulefit import (
    BoostedTrees,
    ConditionalTrees,
    GivenRules,
    InformativeHorseshoe,
    RuleFitClassifier,
    explain,
    load,
)
from r_oracle import r_numbers
from r_tables import r_frame
from small_fits import SHORT, small_fit

READ = """
read <- function(name) read.csv(paste0(name, ".csv"), encoding = "UTF-8")
x <- as.matrix(read("design"))
terms <- read("terms")
draws <- read("draws")
estimate <- unlist(read("estimate"))
values <- t(t(x) / terms$scale + terms$offset)
"""
PREDICT = "estimate[1] + values %*% estimate[-1]"


def in_r(folder, script):
    return r_numbers(READ + script, cwd=folder)


def test_r_reads_every_bit_of_a_pooled_models_draws(pooled_model, cohort, tmp_path):
    pooled_model.export(*cohort, tmp_path)
    found = in_r(tmp_path, "t(draws[c('set', 'sigma', terms$term)])").reshape(3 * 40, -1)
    assert_array_equal(found[:, 0], np.repeat([1, 2, 3], 40))
    assert_array_equal(found[:, 1], pooled_model._ensemble.auxiliary["sigma"])
    assert_array_equal(found[:, 2:], pooled_model.coef_draws_)
    in_second = pd.read_csv(tmp_path / "terms.csv")["in_set2"]
    assert_array_equal(in_second, found[40:80, 2:].any(axis=0))


def test_r_gets_the_models_intervals_from_design_and_draws(pooled_model, cohort, tmp_path):
    pooled_model.export(*cohort, tmp_path)
    script = """
    fits <- draws$intercept + as.matrix(draws[terms$term]) %*% t(values)
    t(apply(fits, 2, quantile, c(0.025, 0.975)))
    """
    expected = np.concatenate(pooled_model.predict_interval(cohort[0]))
    assert_allclose(in_r(tmp_path, script), expected, rtol=0, atol=1e-10)


def test_the_terms_code_predicts_new_rows_in_r_whatever_the_names(cohort, tmp_path):
    X = cohort[0].rename(columns={"age": '=âge, "y"', "region": "home\nregion"}).assign(wave=1)
    model = small_fit(X[:150], cohort[1][:150], n_knots=2)
    model.export(X[:150], cohort[1][:150], tmp_path)
    script = f"""
    new <- {r_frame(X[150:])}
    values <- sapply(terms$code, function(code) as.numeric(eval(str2lang(code), new)))
    {PREDICT}
    """
    assert_allclose(in_r(tmp_path, script), model.predict(X[150:]), rtol=0, atol=1e-10)


def test_a_classifier_exports_log_odds_chains_and_no_sigma(cohort, tmp_path):
    X, y = cohort[0], np.where(cohort[1] > cohort[1].median(), "case", "control")
    shrinkage = InformativeHorseshoe(**SHORT | {"chains": 2})
    model = small_fit(X, y, shrinkage, RuleFitClassifier, event="case")
    model.export(X, y, tmp_path)
    script = """
    stopifnot(is.na(draws$sigma), draws$chain == rep(1:2, each = 40))
    eta <- cbind(1, values) %*% t(draws[c(names(estimate)[1], terms$term)])
    c(rowMeans(plogis(eta)), read("outcome")$coded)
    """
    expected = np.r_[model.predict_proba(X)[:, 0], y == "case"]
    assert_allclose(in_r(tmp_path, script), expected, rtol=0, atol=1e-10)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_rows_with_gaps_are_treated_as_in_the_fit(cohort, missing, tmp_path):
    X, y = cohort[0].assign(age=cohort[0]["age"].mask(np.arange(200) % 10 == 0)), cohort[1]
    model = small_fit(X, y, "lasso", missing=missing, n_rule_sets=2)
    model.export(X, y, tmp_path)
    explanation = explain(model, X.dropna() if missing == "drop" else X)
    expected = explanation.baseline + explanation.values.sum(axis=1)
    found = in_r(tmp_path, f"stopifnot(nrow(draws) == 0)\n{PREDICT}")
    assert_allclose(found, expected, rtol=0, atol=1e-10)


def test_codata_has_one_row_for_each_term_and_names_its_sources(cohort, tmp_path):
    X, y = cohort
    known = pd.DataFrame({"=score": np.arange(X.shape[1])}, index=X.columns)
    shrinkage = InformativeHorseshoe(codata=("source", known), **SHORT)
    sources = [GivenRules(["age > 50 & visits > 2"]), BoostedTrees(n_trees=3)]
    model = small_fit(X, y, shrinkage, rules=sources)
    model.export(X, y, tmp_path)
    codata = pd.read_csv(tmp_path / "codata.csv").set_axis(model.terms_)
    assert list(codata) == ["z1_source_0", "z1_source_1", "z1_source_2", "z2_=score"]
    assert codata.loc["age > 50 & visits > 2"].tolist() == [0, 1, 0, 2.5]
    assert codata["z1_source_2"].sum() == len(model.rules_) - 1


def test_a_loaded_model_exports_the_same_files_without_r(
    pooled_model, cohort, tmp_path, monkeypatch
):
    X, y = cohort
    pooled_model.export(X, y, tmp_path / "first")
    pooled_model.save(tmp_path / "model.zip")
    monkeypatch.setenv("PYRULEFIT_R", "none")
    load(tmp_path / "model.zip").export(X.iloc[:, ::-1], y, tmp_path / "second")
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("first", "second")
    )
    assert len(first) == 6
    assert first == second


def test_a_sparse_model_exports_its_own_terms(pooled_model, cohort, tmp_path):
    sparse = pooled_model.prune(cohort[0], max_terms=4)
    sparse.export(*cohort, tmp_path)
    assert_allclose(in_r(tmp_path, PREDICT), sparse.predict(cohort[0]), rtol=0, atol=1e-10)


def test_bad_exports_are_refused_and_write_nothing(cohort, tmp_path):
    X, y = cohort
    model, folder = small_fit(X, y, rules=ConditionalTrees(n_trees=2)), tmp_path / "out"
    with pytest.raises(ValueError, match="These 100 rows are not the 200"):
        model.export(X[:100], y[:100], folder)
    with pytest.raises(ValueError, match="These 200 rows are not the 200"):
        model.export(X.assign(age=X["age"] + 1), y, folder)
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError, match="Name a folder"):
        model.export(X, y, tmp_path / "file")
    with pytest.raises(ValueError, match="changed after the fit"):
        model.set_params(shrinkage__eta=1).export(X, y, folder)
    assert not folder.exists()
