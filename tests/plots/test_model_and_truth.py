"""The plots of a fit's coefficients and traces, and of estimates against a truth."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from drawn import dots, in_order, parts, row_names, words
from pyrulefit import GivenRules, datasets, explain, friedman_popescu, plots
from small_fits import small_fit


@pytest.fixture(scope="module")
def d1():
    data = datasets.simulate("d1", n_rows=200, n_predictors=6, random_state=0)
    rules = GivenRules(["x.3 > 0.8", "x.1 > 0.4 & x.2 > 0.4", "x.1 < 0.3 & x.4 < 0.9"])
    model = small_fit(data.X, data.y, rules=rules, winsorize=0)
    return data, model, explain(model, data.X)


@pytest.mark.parametrize("standardize", [True, False])
def test_coefficients_stand_on_the_line_of_their_kind_and_depth(d1, standardize):
    data, model, _ = d1
    ax = plots.coefficients(model, standardize=standardize)
    assert row_names(ax) == ["Linear terms", "Rules of depth 1", "Rules of depth 2"]
    x = data.X.to_numpy().T
    terms = [*x, x[2] > 0.8, (x[0] > 0.4) & (x[1] > 0.4), (x[0] < 0.3) & (x[3] < 0.9)]
    sizes = np.abs(model.coef_) * (np.std(terms, axis=1, ddof=1) if standardize else 1)
    assert_allclose(dots(ax)[:, 0], sizes)
    assert list(dots(ax)[:, 1].round()) == [0] * 6 + [1, 2, 2]
    assert f"6 of 6 non-zero {sizes[:6].sum() / sizes.sum():.0%}" in words(ax)


def test_the_shares_of_coefficients_leave_out_what_cancels():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.random((1000, 2)), columns=["a", "b"])
    band = X["a"].between(0.4, 0.5)
    y = band + X["b"] + 0.01 * generator.normal(size=1000)
    model = small_fit(X, y, rules=GivenRules(["a > 0.4", "a > 0.5"]), winsorize=0)
    # The two rules have the size 0.5 each, and their difference, the band, only 0.3.
    share = int(re.findall(r"(\d+)% of the summed", words(plots.coefficients(model)))[-1]) / 100
    assert share == pytest.approx(band.std() / (band.std() + X["b"].std()), abs=0.02)


def test_traces_show_every_chain_of_every_rule_set(pooled_model):
    figure = plots.traces(pooled_model, max_predictors=2)
    traces = pooled_model.diagnostics().traces
    names = [*list(traces)[:2], *(name for name in traces if not name.startswith("importance"))]
    for ax, name in zip(figure.axes, names, strict=True):
        assert ax.get_title("left").lower().startswith(name.lower())
        assert_allclose([line.get_ydata() for line in parts(ax, "chain")], np.vstack(traces[name]))


def test_single_and_joint_contributions_are_drawn_against_the_truth(d1):
    data, model, e = d1
    signed, true = friedman_popescu(model, data.X).signed, data.truth.contributions(data.X)
    joint, x3, *others = plots.against_truth(e, data.truth, others={"Signed": signed}).axes
    assert [ax.get_xlabel() for ax in others] == ["x.4", "x.5"]
    assert joint.get_xlabel() == "True contribution of x.1 + x.2"
    for drawn, table in zip(parts(joint, "dots"), (e.values, signed), strict=True):
        expected = np.c_[true["x.1:x.2"], table["x.1"] + table["x.2"]]
        assert_allclose(in_order(drawn.get_offsets()), in_order(expected))
    x, y = parts(x3, "truth")[0].get_data()
    assert_allclose(y - true["x.3"].min(), 20 * (x - 0.5) ** 2, atol=0.01)
    shown = float(x3.get_legend().get_texts()[0].get_text().removeprefix("RMSE"))
    assert shown == pytest.approx(np.sqrt(np.mean((e.values["x.3"] - true["x.3"]) ** 2)), abs=0.005)


def test_true_shapley_values_and_noise_predictors_can_be_compared(d1):
    data, _, e = d1
    true = data.truth.shapley_values(data.X)
    x1, noise = plots.against_truth(e, true, predictors=["x.1", "x.6"]).axes
    assert_allclose(in_order(dots(x1)), in_order(np.c_[true["x.1"], e.values["x.1"]]))
    assert not parts(noise, "truth")[0].get_ydata().any()
    assert noise.get_ylim() == x1.get_ylim()


def test_overlapping_components_and_groups_are_merged(d1):
    data, model, _ = d1
    e = explain(model, data.X, groups={"pair": ["x.2", "x.3"]})
    true = pd.DataFrame({"x.1": data.X["x.1"], "x.1:x.2": data.X["x.2"], "x.3": data.X["x.3"]})
    (ax,) = plots.against_truth(e, true).axes
    expected = np.c_[true.sum(axis=1), e.values["pair"] + e.values["x.1"]]
    assert_allclose(in_order(dots(ax)), in_order(expected))


def test_tables_of_other_rows_or_predictors_are_refused(d1):
    data, _, e = d1
    with pytest.raises(ValueError, match="other rows"):
        plots.against_truth(e, e.values[::-1])
    with pytest.raises(ValueError, match="truth names 'z'"):
        plots.against_truth(e, e.values.assign(z=1))
    with pytest.raises(ValueError, match="'Part' lacks"):
        plots.against_truth(e, data.truth, others={"Part": e.values[["x.3"]]})
