import pytest
from matplotlib import pyplot

from pyrulefit import explain, explain_interactions


@pytest.fixture(autouse=True)
def _no_window_and_no_figure_left():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def e(pooled_model, cohort):
    return explain(pooled_model, cohort[0])


@pytest.fixture(scope="session")
def pairs(pooled_model, cohort):
    return explain_interactions(pooled_model, cohort[0])
