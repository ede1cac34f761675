"""Every plot with odd names, gaps, many predictors or rows, no posterior, and bad arguments."""

import io
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from drawn import band_at, dots, row_names, words
from pyrulefit import GivenRules, RuleFitClassifier, datasets, explain, explain_interactions, plots
from small_fits import mixed_cohort, small_fit

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

# Typeset as mathematics, this raises an error.
MATH = r"$\nonsense$ <b>"
LONG = "How often in the past twelve months did you visit a doctor or a specialist, wave"
NAMES = {"age": MATH, "region": "_Регион", "visits": f"{LONG} 1", "smoker": f"{LONG} 2"}


def explanation_plots(e, first, second, **options):
    row = e.values.index[0]
    yield plots.importance(e, **options)
    yield plots.dependence(e, first, color_by=second, **options)
    yield plots.dependence(e, second, color_by=first, overlay={MATH: e}, **options)
    yield plots.waterfall(e, row, **options)
    yield plots.force(e, row, **options)
    yield plots.heatmap(e, order_by=second, **options)
    yield plots.summary(e, **options)
    yield plots.importance_measures(e, {MATH: e.values.std(ddof=0)}, **options)
    yield plots.against_truth(e, e.values, predictors=[first, second], **options)


def assert_legible(plot):
    """Nothing leaves the page, and no row's name runs into the next."""
    figure = plot.figure
    figure.draw_without_rendering()
    assert figure.bbox_inches.padded(0.02).count_contains(figure.get_tightbbox().corners()) == 4
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert not any(a.padded(-0.5).overlaps(b) for a, b in combinations(boxes, 2))
    pyplot.close(figure)


@pytest.fixture(scope="module")
def odd():
    X, y = mixed_cohort()
    X["region"] = X["region"].cat.rename_categories({"south": MATH, "west": f"_{LONG}"})
    X.loc[X.index[:15], "age"] = X.loc[X.index[10:20], "region"] = np.nan
    X = X.rename(columns=NAMES)
    return small_fit(X, y.rename(MATH), missing="impute"), X


def test_odd_names_stay_text_and_fit_on_the_page(odd):
    model, X = odd
    before, pairs = dict(mpl.rcParams), explain_interactions(model, X)
    drawn = [
        *explanation_plots(explain(model, X), MATH, "_Регион"),
        plots.interactions(pairs),
        plots.interaction(pairs, MATH, "_Регион"),
        plots.traces(model),
    ]
    for plot in drawn:
        assert MATH in words(plot)
        assert_legible(plot)
    assert dict(mpl.rcParams) == before


def test_long_names_that_differ_at_the_end_stay_apart(odd):
    names = row_names(plots.importance(explain(*odd)))
    assert sorted(name[-6:] for name in names if name.startswith("How")) == ["wave 1", "wave 2"]


def test_missing_values_stand_apart_from_the_numbers(odd):
    e = explain(*odd)
    ax = plots.dependence(e, MATH)
    x, y = dots(ax).T
    assert sorted(y[x > e.data[MATH].max()]) == sorted(e.values[MATH][:15])
    assert [label.get_text() for label in ax.get_xticklabels(minor=True)] == ["missing"]
    assert f"{MATH} = missing" in row_names(plots.waterfall(e, e.values.index[0]))


def test_labels_come_from_the_table_and_yield_to_the_users(cohort):
    X, y = cohort[0].copy(), cohort[1]
    X.attrs["labels"] = {"age": "Age (years)", "sex": "Same", "smoker": "Same"}
    e = explain(small_fit(X, y, "lasso"), X)
    assert {"Age (years)", "Same [sex]", "Same [smoker]"} < set(row_names(plots.importance(e)))
    for plot in explanation_plots(e, "age", "region", labels={"age": "Alter"}):
        assert "Alter" in words(plot)
        assert "Age (years)" not in words(plot)
    assert plots.waterfall(e, X.index[0], labels={"outcome": "Score"}).get_xlabel() == "Score"
    assert e.data.attrs["labels"]["age"] == "Age (years)"


def test_explanations_without_a_posterior_claim_no_intervals(cohort):
    X, y = cohort
    numbers = X[["age", "smoker"]].astype(float)
    lasso = small_fit(X, y > y.median(), "lasso", RuleFitClassifier)
    for e in (
        explain(lasso, X),
        explain(LinearRegression().fit(numbers, y), numbers, background=numbers),
    ):
        for plot in explanation_plots(e, "age", "smoker"):
            assert "interval" not in words(plot).lower()
            pyplot.close(plot.figure)
        with pytest.raises(ValueError, match="shrinkage="):
            plots.summary(e, measure="minimum_effect")
    with pytest.raises(ValueError, match="no traces"):
        plots.traces(lasso)


def test_one_row_and_values_that_are_all_zero_can_be_drawn(pooled_model, cohort):
    row = cohort[0][:1]
    for plot in explanation_plots(explain(pooled_model, row, background=row), "age", "region"):
        assert_legible(plot)


def test_a_hundred_predictors_are_cut_to_the_largest_or_all_legible():
    data = datasets.simulate("d1", n_rows=150, random_state=0)
    model = small_fit(data.X, data.y, rules=GivenRules(["x.3 > 0.8"]))
    e = explain(model, data.X)
    assert "The largest 20 of 100 predictors" in words(plots.importance(e))
    assert "85 other predictors" in words(plots.heatmap(e))
    assert_legible(plots.importance(e, max_predictors=None))
    assert "no interactions" in words(plots.interactions(explain_interactions(model, data.X)))


def test_twenty_thousand_rows_are_sampled_but_keep_their_extremes_and_band(pooled_model):
    e = explain(pooled_model, mixed_cohort(20_000, seed=1)[0].assign(visits=3))
    ax = plots.dependence(e, "age")
    y = dots(ax)[:, 1]
    assert (len(y), y.min(), y.max()) == (5000, e.values["age"].min(), e.values["age"].max())
    assert "sample of 5,000 of 20,000 rows" in words(ax)
    (low, high), (lower, upper) = band_at(ax, e.data["age"].to_numpy()), e.interval()
    assert np.all((low <= lower["age"] + 1e-9) & (high >= upper["age"] - 1e-9))
    for plot in (ax, plots.summary(e), plots.heatmap(e)):
        plot.figure.savefig(file := io.BytesIO(), format="svg")
        assert file.tell() < 500_000


def test_plots_draw_in_the_given_axes_and_open_no_figure(e, pairs, pooled_model):
    calls = {
        plots.importance: [e],
        plots.dependence: [e, "age"],
        plots.waterfall: [e, "person 0"],
        plots.force: [e, "person 0"],
        plots.heatmap: [e],
        plots.summary: [e],
        plots.coefficients: [pooled_model],
        plots.interactions: [pairs],
        plots.interaction: [pairs, "region", "age"],
    }
    for plot, arguments in calls.items():
        ax = Figure().add_subplot()
        assert plot(*arguments, ax=ax) is ax
        assert ax.has_data()
    left, middle, right = Figure().subfigures(1, 3)
    assert plots.traces(pooled_model, figure=left) is left
    assert plots.importance_measures(e, figure=middle) is middle
    assert plots.against_truth(e, e.values, figure=right) is right
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda e, _: plots.importance(e.values), TypeError, r"explain\(model, X\)"),
        (lambda e, _: plots.interactions(e), TypeError, "explain_interactions"),
        (lambda e, _: plots.coefficients(e), TypeError, "RuleFitRegressor"),
        (lambda e, _: plots.summary(e, measure="psi"), ValueError, "minimum_effect"),
        (lambda e, _: plots.summary(e, level=95), ValueError, "level must"),
        (lambda e, _: plots.summary(e, max_predictors=0), ValueError, "max_predictors must"),
        (lambda e, _: plots.summary(e, labels=["Age"]), TypeError, "labels must"),
        (lambda e, _: plots.dependence(e, "Age"), ValueError, "predictors are 'age'"),
        (lambda e, _: plots.dependence(e, "age", color_by="x"), ValueError, "color_by must"),
        (lambda e, _: plots.dependence(e, "age", overlay=[e]), TypeError, "overlay must"),
        (lambda e, _: plots.waterfall(e, 0), KeyError, "person 0"),
        (lambda e, _: plots.importance_measures(e, {"A": pd.Series([1])}), ValueError, "no value"),
        (lambda _, pairs: plots.interaction(pairs, "age", "age"), ValueError, "no interaction"),
    ],
)
def test_bad_arguments_are_refused_before_a_figure_opens(e, pairs, call, error, message):
    with pytest.raises(error, match=message):
        call(e, pairs)
    assert not pyplot.get_fignums()


def test_the_sample_of_dots_is_fair_to_data_simulated_with_seed_zero(pooled_model):
    X = mixed_cohort(10_000, seed=0)[0].assign(visits=3)
    ages = dots(plots.dependence(explain(pooled_model, X), "age"))[:, 0]
    assert ages.mean() == pytest.approx(X["age"].mean(), abs=1)


def test_long_names_leave_room_for_the_legend_in_a_small_figure(odd):
    ax = pyplot.figure(figsize=(5, 3.5), layout="constrained").add_subplot()
    assert_legible(
        plots.importance(explain(*odd), labels={MATH: "cost in dollars per year"}, ax=ax)
    )


def test_the_outcomes_label_reaches_the_axis():
    cohort = datasets.load_nhanes().dropna()[:100]
    model = small_fit(cohort[["age", "sex"]], cohort["chol"], "lasso")
    ax = plots.dependence(explain(model, cohort), "age")
    assert cohort.attrs["labels"]["chol"] in " ".join(ax.get_ylabel().split())
