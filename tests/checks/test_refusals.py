"""Study inputs and outcomes that cannot be fitted are refused with their cause and cure."""

import numpy as np
import pandas as pd
import pytest

from checked_fits import advice_of, clean_cohort, quick_model
from pyrulefit import RuleFitSurvival, Surv

X, CHOL = clean_cohort(120)
ROW = np.arange(120)
YEARS = pd.Series(np.random.default_rng(1).exponential(5, 120).clip(max=8), name="years")
DIED = (YEARS < 8).astype(int).rename("died")


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"sample_weight": np.where(ROW == 4, -1, 1)}, r"1 negative value, in row 5 .*Correct"),
        ({"sample_weight": np.where(ROW < 2, np.nan, 1)}, r"2 missing values, in rows 1, 2 .*Fill"),
        ({"sample_weight": 0 * ROW}, "Every weight in sample_weight is zero"),
        ({"sample_weight": ROW[:5]}, "there are 120 rows"),
        ({"clusters": 0 * ROW}, "single cluster.*Leave out clusters"),
        ({"clusters": np.where(ROW == 4, None, ROW % 20)}, "1 missing value, in row 5 "),
        ({"clusters": np.where(ROW == 4, "", (ROW % 20).astype(str))}, "missing value, in row 5 "),
        ({"clusters": "id"}, "which is not a column"),
        (
            {"clusters": ROW % 20, "strata": np.where(ROW % 20, "mainland", "island")},
            "'island' has only one cluster.*Merge it",
        ),
        ({"strata": np.where(ROW, "mainland", "island")}, "'island' has only one row"),
        ({"offset": np.where(ROW == 2, -np.inf, 0)}, "in row 3 .*whose time is 0"),
    ],
)
def test_a_faulty_design(study, message):
    with pytest.raises(ValueError, match=message):
        quick_model().fit(X, CHOL, **study)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Surv(YEARS.mask(ROW == 6, -3), DIED), "1 row with a negative 'years', such as -3"),
        (
            Surv(YEARS.mask(ROW == 6, 2), DIED, entry=np.where(ROW == 6, 9, 0)),
            "not before the 'years', such as 9 and 2",
        ),
        (Surv(YEARS, 0 * DIED), "'died' has no event"),
        (Surv(DIED, YEARS), "swapped"),
        (Surv(YEARS, ROW % 3), "are 1, 2. Name the one of interest"),
        (Surv(YEARS, np.where(DIED, "A", "B")), "which of the values .* means censored"),
    ],
)
def test_a_faulty_survival_outcome(y, message):
    with pytest.raises(ValueError, match=message):
        quick_model(RuleFitSurvival).fit(X, y)


@pytest.fixture(scope="module")
def survival():
    model = quick_model(RuleFitSurvival)
    assert not advice_of(model.fit, X, Surv(YEARS, DIED))
    return model


def test_events_coded_1_and_2_are_read_as_r_reads_them(survival):
    model = quick_model(RuleFitSurvival)
    (advice,) = advice_of(model.fit, X, Surv(YEARS, DIED + 1))
    assert "1 is censored and 2 is the event" in advice
    np.testing.assert_array_equal(model.predict_risk(X, [5]), survival.predict_risk(X, [5]))
    assert not advice_of(model.set_params(event=2).fit, X, Surv(YEARS, DIED + 1))


@pytest.mark.parametrize(("time", "message"), [(9, "Follow-up ends by 8"), (-1, "not -1")])
def test_a_horizon_outside_the_follow_up(survival, time, message):
    with pytest.raises(ValueError, match=message):
        survival.predict_risk(X, [time])


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("negative_binomial", CHOL, "holds fractions"),
        ("lognormal", CHOL.mask(ROW == 6, 0), "1 value of 0 or less"),
    ],
)
def test_fractions_as_counts_and_zeros_under_a_log_are_sent_to_poisson(family, y, message):
    with pytest.raises(ValueError, match=f'{message}.*family="poisson"'):
        quick_model(family=family).fit(X, y)
    assert not advice_of(quick_model(family="poisson").fit, X, y)


def test_a_negative_count():
    with pytest.raises(ValueError, match="1 negative value, such as -9"):
        quick_model(family="poisson").fit(X, CHOL.mask(ROW == 6, -9))
