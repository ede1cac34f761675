"""Terms mean what their text says, and coefficients come back in original units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrulefit import GivenRules
from pyrulefit._data.schema import Column, Schema
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Coding, Design
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term, term_values
from r_oracle import r_numbers
from small_fits import mixed_cohort, small_fit


def test_r_reproduces_predictions_from_the_terms_text(cohort, tmp_path):
    model = small_fit(*cohort, n_rule_sets=2, n_knots=3, winsorize=0.05)
    assert {term.kind for term in model._ensemble.terms} == {"linear", "level", "hinge", "rule"}
    X = mixed_cohort(50, seed=1)[0].assign(age=np.linspace(0, 100, 50))
    X.assign(smoker=X["smoker"].map({True: "TRUE", False: "FALSE"})).to_csv(tmp_path / "new.csv")
    (tmp_path / "terms.R").write_text("\n".join(model.terms_))
    values = r_numbers('sapply(parse("terms.R"), eval, read.csv("new.csv"))', cwd=tmp_path)
    predictions = model.intercept_ + model.coef_ @ values.reshape(-1, len(X))
    assert_allclose(model.predict(X), predictions, rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    "coding", [Coding(), Coding(1, 2), Coding(center=False), Coding(None, 1, 0.4)]
)
def test_original_units_give_the_predictions_of_the_coded_design(pooled_model, cohort, coding):
    ensemble, y = pooled_model._ensemble, cohort[1].to_numpy()
    sample = Sample(ensemble.schema, ensemble.rows(cohort[0]).x, y)
    design = Design(sample, ensemble.terms, coding, [0] * len(ensemble.terms))
    coded = np.random.default_rng(0).normal(size=(1, len(design)))
    intercept, coef = design.original_units(np.array([0.3]), coded)
    expected = y.mean() + y.std(ddof=1) * (0.3 + design.matrix() @ coded[0])
    assert_allclose(intercept + coef[0] @ term_values(design.terms, sample.x), expected, atol=1e-10)
    columns, problem = np.c_[np.ones(len(y)), design.matrix()], Problem(design, has_ones=True)
    gram, products = problem.quadratic(sample.centre)
    assert_allclose(gram, columns.T @ columns, atol=1e-9)
    assert_allclose(products, columns.T @ design.y, atol=1e-9)


def test_a_factors_dummies_have_the_stated_coding(pooled_model, cohort):
    ensemble = pooled_model._ensemble
    sample = Sample(ensemble.schema, ensemble.rows(cohort[0]).x, cohort[1].to_numpy())
    male, south = Design(sample, ensemble.terms[1:3], Coding(center=False), [-1, -1]).matrix().T
    assert_allclose(male, np.where(cohort[0]["sex"] == "male", 1, -1))
    assert_allclose(south, ((cohort[0]["region"] == "south") - 1 / 3) * 3 / np.sqrt(2))


@pytest.mark.parametrize("shrinkage", ["lasso", "horseshoe"])
def test_twice_x_has_a_slope_of_two_and_its_clipping_apart(shrinkage):
    X = pd.DataFrame({"x": np.arange(500.0) % 20})
    options = {"rules": GivenRules([]), "unpenalized": ["x"]} if shrinkage == "lasso" else {}
    first = small_fit(X, 2 * X["x"], shrinkage, **options).summary().iloc[0]
    assert (first["term"], first["clip_lower"], first["clip_upper"]) == ("x, per unit", 0, 19)
    assert first["coefficient"] == pytest.approx(2, abs=1e-3)


def test_a_winsorized_term_is_flat_beyond_the_training_quantiles(cohort):
    X = cohort[0][["age"]]
    model = small_fit(X, cohort[1], rules=GivenRules([]), winsorize=0.1)
    bounds = X["age"].quantile([0.1, 0.9]).to_numpy()
    assert_allclose(model.summary().loc[0, ["clip_lower", "clip_upper"]].astype(float), bounds)
    assert_allclose(model.predict([[-1e6], [1e6]]), model.predict(bounds[:, None]))


def test_a_rare_flag_is_not_clipped_away(cohort):
    X = pd.DataFrame({"flag": np.arange(200) < 3}, dtype=float)
    model = small_fit(
        X, cohort[1].to_numpy() + 50 * X["flag"], rules=GivenRules([]), winsorize=0.05
    )
    assert model.terms_ == ["flag"]
    assert model.coef_[0] == pytest.approx(50, abs=5)


def test_hinges_follow_a_bend_beyond_the_training_range():
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"x": generator.uniform(-1, 1, 300)})
    y = X["x"].abs() + generator.normal(0, 0.02, 300)
    model = small_fit(X, y, n_knots=9, winsorize=0)
    assert_allclose(model.predict([[-1.5], [1.5]]), 1.5, atol=0.15)


def test_a_hinge_at_the_end_of_a_range_has_no_wider_prior_than_one_further_in():
    x = np.linspace(0, 1, 10_001)[:, None]
    sample = Sample(Schema((Column("x"),)), x, x[:, 0])
    sides = [Ramp(0, lower=0.9), Ramp(0, lower=0.98), Ramp(0, upper=0.02)]
    design = Design(sample, [Term("hinge", (side,)) for side in sides], Coding(), [-1] * 3)
    # A column's scale is the prior's width for its slope in original units.
    assert_allclose(design.scale * design.sd[0], 1, rtol=0.05)
