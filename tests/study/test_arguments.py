"""Study arguments that cannot be what was meant are refused with their cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pyrulefit as prf
from pyrulefit._study.arguments import study_of
from pyrulefit._study.digests import training_digests
from pyrulefit._study.study import Study
from small_fits import small_model

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")
N = 1200
RNG = np.random.default_rng(1)
X = pd.DataFrame({"trt": RNG.integers(2, size=N), "z": RNG.normal(size=N)})
YEARS = RNG.uniform(0.5, 3, N) + 2 * X["trt"]
COUNTS = pd.Series(RNG.poisson(YEARS * np.exp(0.6 * X["z"])))
DURATIONS = pd.to_timedelta(365 * YEARS, unit="D")


def fit(y=COUNTS, X=X, family="poisson", **study):
    return small_model(rules=[], family=family).fit(X, y, **study)


@pytest.mark.parametrize("name", ["y", "sample_weight", "clusters", "person_time"])
def test_an_argument_in_another_order_than_the_rows_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} have the same row labels in another order"):
        fit(**{name: (COUNTS + 1).sort_values()})


def test_a_survival_outcome_of_bare_arrays_has_no_order_of_its_own():
    y = prf.Surv(YEARS.to_numpy(), COUNTS.to_numpy() > 1)
    small_model("lasso", prf.RuleFitSurvival, rules=[]).fit(X.sort_values("z"), y)


@pytest.mark.parametrize("name", ["sample_weight", "offset", "person_time"])
@pytest.mark.parametrize(
    ("values", "held"),
    [
        (DURATIONS, "durations"),
        (DURATIONS.astype(object), "durations"),
        (pd.Timestamp("2020") + DURATIONS, "dates"),
    ],
)
def test_durations_and_dates_are_refused(name, values, held):
    with pytest.raises(ValueError, match=f"{name} must be numbers, but holds {held}"):
        fit(**{name: values})


@pytest.mark.parametrize(
    ("y", "offset"), [(COUNTS, YEARS), (COUNTS, 365 * YEARS), (1 * (COUNTS > 5), 4 * YEARS)]
)
def test_a_time_in_place_of_its_log_is_refused(y, offset):
    with pytest.raises(ValueError, match=r"must be the log of the time at risk.*person_time"):
        fit(y, offset=offset)


def test_positive_offsets_that_are_logarithms_are_accepted():
    fit(offset=np.log(365 * YEARS))
    # A prior model's linear predictor, whose slope is too steep.
    fit(offset=10 + np.log(YEARS) + X["z"], X=X[["trt"]])
    # Follow-up that ends at the event is shorter where there is one.
    event, end = np.random.default_rng(2).exponential([[3000], [2000]], (2, N)) + 1
    fit(1 * (event < end), offset=np.log(np.minimum(event, end)))


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"person_time": YEARS, "offset": YEARS}, "only one can be given"),
        ({"person_time": YEARS, "family": "gaussian"}, "person_time is for a rate"),
        ({"person_time": YEARS.mask(X.index == 4, 0)}, "1 zero or negative value, in row 5"),
        ({"clusters": "school"}, "names 'school', which is not a column"),
        ({"clusters": "trt", "offset": "z"}, "no predictor is left"),
    ],
)
def test_a_study_that_makes_no_sense_is_refused(study, message):
    with pytest.raises(ValueError, match=message):
        fit(**study)


def test_the_units_outside_a_subpopulation_stay_in_the_design():
    clusters = np.arange(40) // 4
    study, kept = study_of(np.ones(40, bool), 2.0 * (clusters < 6), clusters, clusters % 2)
    assert_array_equal(kept, clusters < 6)
    assert (study.weights, study.n_clusters, len(study.unit_strata)) == (None, 6, 10)


def test_digests_ignore_the_last_digits_and_never_change():
    x, y = np.array([[0.1, 0.0], [np.nan, 1e100]]), np.array([1.0, 2.0])
    digests = training_digests(x, y, Study())
    assert training_digests(x[::-1] * (1 + 1e-15), y[::-1], Study()) == digests
    assert digests == {"X": "3b81f261719c0473", "y": "575c6a507f45bb6c"}
