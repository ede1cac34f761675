"""What the plots of an explanation draw is what its tables say."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose

from drawn import band_at, dots, in_order, intervals, parts, row_names, widths, words
from pyrulefit import explain, friedman_popescu, plots

ROW = "person 7"
both_measures = pytest.mark.parametrize("measure", ["shapley", "minimum_effect"])


def table_of(result, measure, level=0.95):
    return result.values if measure == "shapley" else result.minimum_effect(level)


def test_importance_draws_the_ranked_table_and_the_verdict(e):
    ax = plots.importance(e, level=0.8)
    table = e.importance(0.8).sort_values("mean_abs", ascending=False)
    assert row_names(ax) == list(table.index)
    assert ax.yaxis_inverted()
    assert_allclose(widths(ax), table["mean_abs"])
    assert_allclose(intervals(ax), table[["lower", "upper"]])
    is_filled = [bar.get_facecolor()[:3] != (1, 1, 1) for bar in parts(ax, "bar")]
    assert is_filled == list(e.verdict(0.8)["matters"][table.index])
    assert "80% credible" in words(ax)


def test_importance_of_psi_is_the_ci_distance_and_says_what_it_leaves_out(e):
    ax = plots.importance(e, measure="minimum_effect", max_predictors=2)
    assert_allclose(widths(ax), e.importance()["ci_distance"].nlargest(2))
    assert not parts(ax, "interval")
    assert "The largest 2 of 6 predictors" in words(ax)
    assert f"Of those not shown, {e.verdict()['matters'].sum() - 2} matter" in words(ax)


@both_measures
def test_dependence_has_a_dot_for_each_row(e, measure):
    ax = plots.dependence(e, "age", measure=measure, color_by="region")
    assert_allclose(in_order(dots(ax)), in_order(np.c_[e.data["age"], table_of(e, measure)["age"]]))
    assert bool(parts(ax, "band")) == (measure == "shapley")


def test_dots_have_the_colour_of_their_level_in_the_legend(e):
    ax = plots.dependence(e, "age", color_by="region")
    legend, (drawn,) = ax.get_legend(), parts(ax, "dots")
    keys = dict(zip((t.get_text() for t in legend.get_texts()), legend.legend_handles, strict=True))
    regions = e.data.set_index("age")["region"][np.asarray(drawn.get_offsets()[:, 0])]
    expected = [to_rgb(keys[f"region: {region}"].get_color()) for region in regions]
    assert_allclose(drawn.get_facecolors()[:, :3], expected)


def test_dark_dots_are_the_significant_rows(e):
    _, dark = parts(plots.dependence(e, "age"), "dots")
    assert set(dark.get_offsets()[:, 0]) == set(e.data["age"][e.minimum_effect()["age"] != 0])


@pytest.mark.parametrize("name", ["age", "visits"])
def test_the_band_holds_every_rows_interval_and_little_more(e, name):
    low, high = band_at(plots.dependence(e, name, level=0.9), e.data[name].to_numpy())
    lower, upper = (side[name] for side in e.interval(0.9))
    assert np.all((low <= lower + 1e-9) & (high >= upper - 1e-9))
    assert min(np.min(lower - low), np.min(high - upper)) < 0.05 * np.mean(upper - lower)


def test_a_factors_levels_keep_their_order_and_their_own_bands(e):
    ax, codes = plots.dependence(e, "income"), e.data["income"].cat.codes
    assert [label.get_text() for label in ax.get_xticklabels()] == ["low", "middle", "high"]
    drawn = dots(ax)
    drawn[:, 0] = drawn[:, 0].round()
    assert_allclose(in_order(drawn), in_order(np.c_[codes, e.values["income"]]))
    lower, upper = (side["income"].groupby(codes) for side in e.interval())
    assert_allclose(band_at(ax, np.arange(3)), [lower.min(), upper.max()])


def test_an_overlay_is_a_line_through_its_values(e, pooled_model, cohort):
    straight = 0.1 * (e.data[["age"]] - 50)
    other_rows = explain(pooled_model, cohort[0][:50])
    ax = plots.dependence(e, "age", overlay={"Straight": straight, "Rules": other_rows})
    (x, y), (x_rules, y_rules) = (line.get_data() for line in parts(ax, "line"))
    assert_allclose(y, 0.1 * (x - 50))
    # Age interacts with region, so a line through all 50 rows would zigzag.
    ages, values = other_rows.data["age"], other_rows.values["age"]
    stretches = pd.cut(ages, len(x_rules))
    assert len(x_rules) < 10
    assert_allclose(
        [x_rules, y_rules], [v.groupby(stretches, observed=True).mean() for v in (ages, values)]
    )
    assert "| Straight |" in words(ax)
    assert "Rules (local mean)" in words(ax)


@both_measures
def test_the_waterfall_runs_from_the_baseline_to_the_prediction(e, pooled_model, cohort, measure):
    ax = plots.waterfall(e, ROW, max_predictors=3, measure=measure)
    values = table_of(e, measure).loc[ROW].sort_values(key=abs, ascending=False)
    assert_allclose(widths(ax)[:4], [*values[:3], values[3:].sum()], atol=1e-12)
    ends = e.baseline + np.cumsum([0, *widths(ax)])
    assert_allclose([bar.get_x() for bar in parts(ax, "bar")], ends[:-1])
    assert_allclose(ends[-1], pooled_model.predict(cohort[0].loc[[ROW]]))
    assert row_names(ax)[4] == "3 other predictors"


def test_the_waterfalls_intervals_start_where_their_steps_do(e):
    ax = plots.waterfall(e, ROW)
    names = [name.partition(" = ")[0] for name in row_names(ax)[1:-1]]
    starts = np.array([[bar.get_x()] for bar in parts(ax, "bar")])
    assert_allclose(intervals(ax) - starts, np.transpose([s.loc[ROW, names] for s in e.interval()]))
    assert f"region = {e.data.loc[ROW, 'region']}" in row_names(ax)


@both_measures
def test_the_forces_meet_at_the_prediction(e, measure):
    ax = plots.force(e, ROW, max_predictors=None, measure=measure)
    tails, heads = np.array([arrow.get_xy()[[0, 3], 0] for arrow in parts(ax, "arrow")]).T
    prediction, values = e.baseline + e.values.loc[ROW].sum(), table_of(e, measure).loc[ROW]
    assert_allclose(np.sum(heads - tails), prediction - e.baseline)
    assert all(np.isclose(heads - tails, value).any() for value in values[values != 0])
    assert_allclose([heads[heads > tails].max(), heads[heads < tails].min()], prediction)
    marks = [mark.get_segments()[0][0, 0] for mark in parts(ax, "mark")]
    assert_allclose(marks, [prediction, e.baseline])


@both_measures
def test_the_heatmap_sorts_rows_by_prediction_and_sums_the_rest(e, measure):
    ax = plots.heatmap(e, max_predictors=4, measure=measure)
    predictions = (e.baseline + e.values.sum(axis=1)).sort_values()
    table, names = table_of(e, measure).loc[predictions.index], row_names(ax)[:4]
    assert_allclose(
        ax.images[0].get_array().T, np.c_[table[names], table.drop(columns=names).sum(axis=1)]
    )
    assert_allclose(parts(ax.child_axes[0], "predictions")[0].get_ydata(), predictions)
    assert ax.images[0].norm(0) == 0.5


def test_the_heatmap_sorts_rows_by_a_predictor(e):
    ax = plots.heatmap(e, order_by="age")
    stripes = ax.images[0].get_array()[row_names(ax).index("age")]
    assert_allclose(stripes, e.values["age"].iloc[e.data["age"].argsort()])


@both_measures
def test_the_summary_puts_each_value_on_its_predictors_line(e, measure):
    ax = plots.summary(e, measure=measure)
    x, y = dots(ax).T
    for place, name in enumerate(row_names(ax)):
        assert_allclose(
            np.sort(x[y.round() == place]), np.sort(table_of(e, measure)[name.split()[0]])
        )


def test_the_summarys_colours_rise_with_the_predictor(e):
    ax = plots.summary(e)
    place = row_names(ax).index("age")
    colored = parts(ax, "dots")[2 * place + 1]
    ages = e.data["age"].set_axis(e.values["age"])[np.asarray(colored.get_offsets()[:, 0])]
    assert np.corrcoef(ages, colored.get_array())[0, 1] > 0.999
    assert "sex (high: male)" in row_names(ax)


def test_each_importance_measure_has_its_panel(e, pooled_model, cohort):
    rival = friedman_popescu(pooled_model, cohort[0]).importance
    figure = plots.importance_measures(e, {"Rival": rival})
    table = e.importance().assign(rival=rival, percent=lambda t: 100 * t["share_significant"])
    expected = table.loc[row_names(figure.axes[0]), ["mean_abs", "ci_distance", "percent", "rival"]]
    assert_allclose([widths(ax) for ax in figure.axes], expected.T)


def test_a_predictor_that_only_another_measure_finds_is_shown(e):
    sizes = e.values.abs().mean()
    figure = plots.importance_measures(e, {"Contrary": 1 / sizes}, max_predictors=2)
    assert row_names(figure.axes[0]) == [sizes.idxmax(), sizes.idxmin()]


def test_a_group_is_drawn_along_a_member_and_sums_other_measures(pooled_model, cohort):
    X, _ = cohort
    grouped = explain(pooled_model, X, groups={"place": ["age", "region"]})
    ax = plots.dependence(grouped, "place")
    assert_allclose(in_order(dots(ax)), in_order(np.c_[X["age"], grouped.values["place"]]))
    assert "place (2 predictors)" in row_names(plots.waterfall(grouped, ROW))
    rival = friedman_popescu(pooled_model, X).importance
    axes = plots.importance_measures(grouped, {"Rival": rival}).axes
    drawn = widths(axes[-1])[row_names(axes[0]).index("place")]
    assert drawn == pytest.approx(rival["age"] + rival["region"])
    with pytest.raises(ValueError, match="in the group 'place'"):
        plots.dependence(grouped, "age")


def test_pairs_are_ranked_with_their_intervals(pairs):
    ax, table = plots.interactions(pairs, max_pairs=3), pairs.importance()[:3]
    assert row_names(ax) == [" × ".join(pair) for pair in table.index]
    assert row_names(ax)[0] == "age × region"
    assert_allclose(widths(ax), table["mean_abs"])
    assert_allclose(intervals(ax), table[["lower", "upper"]])


def test_one_pair_is_drawn_in_either_order_and_is_faint_where_unsure(pairs):
    values, psi = pairs.values["age", "region"], pairs.minimum_effect()["age", "region"]
    ax = plots.interaction(pairs, "age", "region")
    assert_allclose(in_order(dots(ax)), in_order(np.c_[pairs.data["age"], values]))
    colors = parts(ax, "dots")[0].get_facecolors()
    is_solid = colors[:, :3].min(axis=1) < 0.5
    assert (colors[~is_solid, 3] == 1).all(), "A pile of translucent dots would look solid."
    assert set(dots(ax)[is_solid, 0]) == set(pairs.data["age"][psi != 0])
    assert_allclose(np.sort(dots(plots.interaction(pairs, "region", "age"))[:, 1]), np.sort(values))


def test_an_overlay_may_know_a_factor_only_as_a_group_of_dummies(e):
    dummies = pd.get_dummies(e.data["sex"], dtype=float)
    other = explain(
        lambda rows: 2 * rows["male"], dummies, background=dummies, groups={"sex": list(dummies)}
    )
    ax = plots.dependence(e, "sex", overlay={"Other": other})
    heights = [line.get_ydata()[0] for line in parts(ax, "line")]
    assert_allclose(heights, 2 * (np.array([0, 1]) - dummies["male"].mean()))
