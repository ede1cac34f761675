"""``plots.dependence(by=)``."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from pyrulefit import explain, plots
from small_fits import small_fit

GENERATOR = np.random.default_rng(0)
X = pd.DataFrame({"age": GENERATOR.uniform(20, 50, 240), "b": GENERATOR.normal(size=240)})
X["group"] = np.resize(["$a$", "old", "young"], len(X))
X["age"] += 30 * (X["group"] == "old")
Y = X["age"] * (X["group"] != "young") / 10 + GENERATOR.normal(size=len(X))


@pytest.fixture(scope="module")
def model():
    return small_fit(X, Y, rules=[], modifiers=["group"])


def parts(ax, gid):
    return [artist for artist in [*ax.collections, *ax.lines] if artist.get_gid() == gid]


def test_each_group_is_drawn_against_its_own_rows_and_over_its_own_range(model):
    line = pd.DataFrame({"age": X["age"] / 10})
    figure = plots.dependence(explain(model, X), "age", by="group", overlay={"Line": line})
    figure.canvas.draw()
    assert len({(ax.get_xlim(), ax.get_ylim()) for ax in figure.axes}) == 1
    for ax, (name, rows) in zip(figure.axes, X.groupby("group"), strict=True):
        assert ax.get_title() == f"{name}\n(n = 80)"
        dots = np.vstack([part.get_offsets() for part in parts(ax, "dots")])
        values = explain(model, rows, background=rows).values["age"]
        assert_allclose(dots[dots[:, 0].argsort(), 1], values.iloc[rows["age"].argsort()])
        assert ax.get_ylim()[0] < values.min() < values.max() < ax.get_ylim()[1]
        assert ax.get_xlim()[0] < rows["age"].min() < rows["age"].max() < ax.get_xlim()[1]
        band = np.vstack([part.get_paths()[0].vertices for part in parts(ax, "band")])[:, 0]
        assert_allclose([band.min(), band.max()], rows["age"].agg(["min", "max"]))
        x, y = parts(ax, "line")[0].get_data()
        assert_allclose(y, (x - rows["age"].mean()) / 10, atol=1e-9)


def test_the_panels_share_one_colour_bar(model):
    assert len(plots.dependence(explain(model, X), "age", by="group", color_by="b").axes) == 4


def test_what_cannot_be_drawn_by_group_is_refused(model, e):
    explanation = explain(model, X)
    with pytest.raises(ValueError, match=r"modifiers=\['sex'\]"):
        plots.dependence(e, "age", by="sex")
    with pytest.raises(ValueError, match="constant in each"):
        plots.dependence(explanation, "group", by="group")
    with pytest.raises(ValueError, match="takes figure="):
        plots.dependence(explanation, "age", by="group", ax=pyplot.gca())
