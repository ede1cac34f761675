"""The forest plot and the effect curve draw what a contrast's tables say."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from drawn import band_at, intervals, parts, row_names, words
from family_fits import family_fit
from pyrulefit import contrast, plots
from pyrulefit._effects.contrast import quiet_contrast


def test_a_forest_has_the_subgroups_and_their_ratios_on_a_log_axis():
    model, X, *_ = family_fit("binomial")
    result = contrast(model, X, "smoker", by="region", measure="ratio")
    ax = plots.forest(result, labels={"smoker": "$smokes$", "outcome": "stroke"})
    bounds = [table[["lower", "upper"]] for table in (result.table, result.between)]
    assert_allclose(intervals(ax), np.vstack(bounds))
    first, second, _ = result.table["subgroup"]
    assert row_names(ax)[0].startswith("$smokes$: ")
    assert row_names(ax)[3] == f"(region = {second}) ÷ (region = {first})"
    assert ax.get_xscale() == "log"
    assert 1 in ax.get_xticks()
    assert "{estimate:.2f} ({lower:.2f} to {upper:.2f})".format(**result.table.iloc[0]) in words(ax)
    assert "stroke" in ax.get_xlabel()


def test_a_forest_draws_no_point_for_a_difference_that_was_withheld():
    model, X, *_ = family_fit("gaussian")
    ax = plots.forest(quiet_contrast(model, X.assign(site=X.index % 2), "smoker", by="site"))
    assert not parts(ax, "interval")
    assert np.isnan(parts(ax, "estimate")[2].get_xdata())
    assert words(ax).count("interval withheld") == 2
    assert "not estimated" in words(ax)


def test_a_forest_takes_several_contrasts_of_one_measure_only():
    model, X, *_ = family_fit("poisson")
    smoker, region = (contrast(model, X, name) for name in ("smoker", "region"))
    assert len(row_names(plots.forest([smoker, region]))) == 3
    assert row_names(plots.forest({"All": smoker}))[0].startswith("All, smoker")
    with pytest.raises(ValueError, match="one measure"):
        plots.forest([smoker, contrast(model, X, "smoker", measure="ratio")])
    with pytest.raises(TypeError, match="result of contrast"):
        plots.forest(smoker.table)


@pytest.mark.parametrize(("measure", "null"), [("difference", 0), ("ratio", 1)])
def test_the_curve_and_its_band_pass_through_the_table_and_the_reference(measure, null):
    model, X, _, target, _ = family_fit("cox")
    result = contrast(model, X, "marker", measure=measure, **target)
    ax, table = plots.effect(result), result.table
    x = np.r_[table["value"], table["reference"][0]]
    (line,), (rug,) = parts(ax, "line"), parts(ax, "rug")
    assert_allclose(np.interp(x, *line.get_data()), [*table["estimate"], null], atol=1e-12)
    assert_allclose(band_at(ax, x), [[*table["lower"], null], [*table["upper"], null]], atol=1e-12)
    assert len(rug.get_segments()) == X["marker"].between(x.min(), x.max()).sum()
    assert ax.get_yscale() == ("log" if null else "linear")


def test_the_effect_of_a_factor_is_a_forest():
    model, X, *_ = family_fit("gaussian")
    assert len(intervals(plots.effect(contrast(model, X, "region")))) == 2
