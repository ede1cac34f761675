"""Yes and no, years, long tails and bands, and the plots of every family."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from drawn import dots, parts, row_names, words
from family_cases import NAMES
from family_fits import family_fit
from pyrulefit import GivenRules, contrast, explain, explain_interactions, friedman_popescu, plots
from small_fits import small_fit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def fit():
    generator = np.random.default_rng(0)
    columns = {
        "quit": generator.integers(2, size=400),
        "year": generator.integers(1995, 1999, 400),
        "marker": np.r_[generator.uniform(0, 2, 396), 20, 40, 60, 80],
    }
    X = pd.DataFrame(columns)
    y = X["quit"] * (X["marker"] > 1) + 0.2 * X["marker"] + generator.normal(0, 0.5, 400)
    rules = GivenRules(["quit > 0 & marker > 1", "quit <= 0 & year > 1996.5"])
    return small_fit(X, y, rules=rules, winsorize=0), X


def tick_texts(ax):
    ax.figure.draw_without_rendering()
    return [label.get_text() for label in ax.get_xticklabels()]


def test_zeros_and_ones_read_as_no_and_yes_and_years_as_years(fit):
    model, X = fit
    e = explain(model, X)
    assert tick_texts(plots.dependence(e, "quit")) == ["no", "yes"]
    assert all(
        text.isdigit() and len(text) == 4 for text in tick_texts(plots.dependence(e, "year"))
    )
    one = X[X["quit"] == 0][:1]
    names = row_names(plots.waterfall(explain(model, one), one.index[0]))
    assert {"quit = no", f"year = {one['year'].item()}"} <= set(names)
    assert row_names(plots.forest(contrast(model, X, "quit"))) == ["quit: yes vs no"]
    terms = set(e.by_term(0)["term"])
    assert {"quit is yes (against no)", "quit is no and year > 1996"} <= terms


def test_a_long_tail_is_pooled_and_the_note_counts_it(fit):
    e = explain(*fit)
    ax = plots.dependence(e, "marker")
    assert ax.get_xlim()[1] < 2.6
    assert np.sum(dots(ax)[:, 0] > 2) == 4
    assert "The tail > 2 is pooled (4 rows)" in words(ax)
    assert "pooled" not in words(plots.dependence(e, "year"))


@pytest.mark.parametrize("name", ["age", "visits", "region"])
def test_the_band_of_rows_that_exclude_zero_never_holds_it(e, name):
    ax = plots.dependence(e, name)
    bands = [band for band in parts(ax, "band") if band.get_zorder() == 1]
    paths = [band.get_paths()[0] for band in bands]
    assert all(np.ptp(np.sign(path.vertices[:, 1])) == 0 for path in paths)
    for dot in np.asarray(parts(ax, "dots")[1].get_offsets()):
        assert any(path.get_extents().padded(1e-9).contains(*dot) for path in paths)


def test_shares_over_time_are_those_of_the_importances():
    model, X, *_ = family_fit("cox")
    options = {"background": X[:20], "scale": "response"}
    at = {time: explain(model, X[:20], time=time, **options) for time in (5, 0.5, 2)}
    ax = plots.over_time(at, max_predictors=None)
    sizes = pd.DataFrame({time: at[time].importance()["mean_abs"] for time in sorted(at)})
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert_allclose(
        [line.get_ydata() for line in parts(ax, "line")], (sizes / sizes.sum()).loc[names]
    )
    assert len(parts(ax, "band")) == 4
    with pytest.raises(TypeError, match="two or more times"):
        plots.over_time(list(at.values()))


@pytest.mark.parametrize("name", [name for name in NAMES if name != "gaussian"])
def test_every_plot_draws_every_family_and_names_its_scale(name):
    model, X, _, target, link = family_fit(name)
    e, pairs = explain(model, X, **link), explain_interactions(model, X, **link)
    assert e.outcome.startswith("log ")
    for plot in (
        plots.importance(e),
        plots.summary(e),
        plots.heatmap(e),
        plots.dependence(e, "age"),
        plots.waterfall(e, 0),
        plots.force(e, 0),
        plots.interactions(pairs),
        plots.interaction(pairs, "smoker", "region"),
    ):
        assert e.outcome in words(plot)
    others = {"Friedman": friedman_popescu(model, X, **link).importance}
    assert len(plots.importance_measures(e, others).axes) == 4
    assert dots(plots.coefficients(model)).size
    assert parts(plots.traces(model, max_predictors=1).axes[0], "chain")
    assert parts(plots.effect(contrast(model, X, "age", **target)), "band")
