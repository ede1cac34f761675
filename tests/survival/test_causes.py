"""Each competing cause is analysed by its own number of events."""

import numpy as np
import pandas as pd
import pytest

from pyrulefit import RuleFitSurvival, Surv, contrast, explain


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_common_cause_keeps_its_curve_beside_a_rare_cause_of_interest():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.uniform(-1, 1, (700, 3)), columns=["u", "a", "b"])
    times = generator.exponential([np.full(700, 2), np.full(700, 30), np.exp(-1.2 * X["u"] ** 2)])
    y = Surv(times.min(axis=0), np.array(["censored", "rare", "common"])[times.argmin(axis=0)])
    model = RuleFitSurvival(event="rare", n_rule_sets=2, random_state=0).fit(X, y)
    assert (times.argmin(axis=0) == 1).sum() < 30
    assert explain(model, X, output="common").verdict()["matters"].to_dict() == {
        "u": True,
        "a": False,
        "b": False,
    }
    row = contrast(model, X, "u", values=[0, 0.9], measure="conditional", output="common").table
    assert row.loc[0, "lower"] < np.exp(1.2 * 0.81) < row.loc[0, "upper"]
