from itertools import combinations, product

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from pyrulefit import RuleFitRegressor
from pyrulefit._data.schema import Schema
from pyrulefit._rules.rule import Interval
from pyrulefit._study.sample import Sample
from pyrulefit._study.training_data import training_data
from pyrulefit._terms.design import Coding, Design
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.linear import linear_terms
from pyrulefit._terms.products import Product, curves, regression_columns
from pyrulefit._terms.term import Term, term_values
from r_oracle import run_r
from small_fits import mixed_cohort

X, Y = mixed_cohort()
DATA = training_data(X, Y, "raise")
SIDES = [
    curves(DATA.schema, DATA.x, column, 3) + regression_columns(DATA.schema, DATA.x, column)
    for column in range(X.shape[1])
]
PRODUCTS = [Product(*two) for pair in combinations(SIDES, 2) for two in product(*pair)]


def test_a_product_equals_its_weighted_terms_on_new_rows():
    x = DATA.schema.encode(mixed_cohort(seed=1)[0])
    for column in PRODUCTS:
        rules = term_values(list(column.weights), x)
        assert_allclose(list(column.weights.values()) @ rules, column.values(x), atol=1e-9)


def test_the_coefficients_of_sums_are_handed_back_to_their_terms():
    terms = linear_terms(DATA.schema, DATA.x, range(X.shape[1]), 0)
    design = Design(Sample(DATA.schema, DATA.x, Y.to_numpy()), terms, Coding(), [-1] * len(terms))
    for column in PRODUCTS[::7]:
        design.add_sum(column, kind="product")
    coded = np.random.default_rng(0).normal(size=(3, design.n_columns))
    intercept, coef = design.original_units(np.zeros(3), coded)
    expected = design.y_mean + design.y_sd * coded @ design.matrix().T
    assert_allclose(intercept[:, None] + coef @ term_values(design.all_terms, DATA.x), expected)


def test_a_slope_that_differs_by_arm_is_pruned_to_three_terms():
    generator = np.random.default_rng(0)
    rows = pd.DataFrame({"a": generator.normal(50, 10, 1000), "b": generator.normal(size=1000)})
    rows["arm"] = generator.choice(["control", "treated"], len(rows))
    truth = 0.06 * (rows["a"] - 50) * np.where(rows["arm"] == "treated", 1, -1) + 0.4 * rows["b"]
    model = RuleFitRegressor(random_state=0).fit(rows, truth + generator.normal(size=len(rows)))
    short = model.prune(rows, max_terms=3)
    assert np.var(short.predict(rows) - truth) < 0.03 * np.var(truth)
    assert short.summary()["term"].str.fullmatch(r"slope of a \(.*\), where arm is \w+").sum() == 1


def test_the_r_code_of_each_kind_of_factor_gives_its_values():
    rows = pd.DataFrame({"a b": np.linspace(-3, 3, 25), "c": np.linspace(9, -2, 25)})
    schema, high = Schema.infer(rows), Interval(1, lower=0.5)
    terms = [
        Term.of([Ramp(0, -1.0, 2.0, "rising"), high]),
        Term.of([Ramp(0, -2.0, -0.5, "falling"), Ramp(1, -1.0, 4.0, "rising")]),
        Term.of([Ramp(0, -2.0, 2.0, "slope", -0.25), Ramp(1, 0.0, 8.0, "slope", 3.0)]),
    ]
    script = "`a b` <- seq(-3, 3, length.out = 25); c <- seq(9, -2, length.out = 25)\n"
    script += "\n".join(f"cat(format({t.text(schema)}, digits = 15), '')" for t in terms)
    found = np.array(run_r(script).split(), dtype=float).reshape(len(terms), -1)
    assert_allclose(found, term_values(terms, schema.encode(rows)), atol=1e-12)
    assert terms[0].words(schema) == "a b > 0.5 (gradually, from -1 to 2) and c > 0.5"
