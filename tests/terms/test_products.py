from itertools import combinations, product

import numpy as np
from numpy.testing import assert_allclose

from pyrulefit._study.sample import Sample
from pyrulefit._study.training_data import training_data
from pyrulefit._terms.design import Coding, Design
from pyrulefit._terms.linear import linear_terms
from pyrulefit._terms.products import Product, polynomials, regression_columns
from pyrulefit._terms.term import term_values
from small_fits import mixed_cohort

X, Y = mixed_cohort()
DATA = training_data(X, Y, "raise")
SIDES = [
    polynomials(DATA.schema, DATA.x, column, 3, 5, 0.2)
    + regression_columns(DATA.schema, DATA.x, column)
    for column in range(X.shape[1])
]
PRODUCTS = [Product(*two) for pair in combinations(SIDES, 2) for two in product(*pair)]


def test_a_product_equals_its_weighted_rules_on_new_rows():
    x = DATA.schema.encode(mixed_cohort(seed=1)[0])
    for column in PRODUCTS:
        rules = term_values(list(column.weights), x)
        assert_allclose(list(column.weights.values()) @ rules, column.values(x), atol=1e-9)


def test_the_coefficients_of_sums_are_handed_back_to_their_terms():
    terms = linear_terms(DATA.schema, DATA.x, range(X.shape[1]), 0)
    design = Design(Sample(DATA.schema, DATA.x, Y.to_numpy()), terms, Coding(), [-1] * len(terms))
    for column in PRODUCTS[::7]:
        design.add_sum(column, is_unpenalized=False)
    coded = np.random.default_rng(0).normal(size=(3, design.n_columns))
    intercept, coef = design.original_units(np.zeros(3), coded)
    expected = design.y_mean + design.y_sd * coded @ design.matrix().T
    assert_allclose(intercept[:, None] + coef @ term_values(design.all_terms, DATA.x), expected)
