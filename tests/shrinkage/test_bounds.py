"""The sampler ends on numbers that are not finite, and refuses sizes that it cannot count."""

import numpy as np
import pytest

import r_bridge
from r_bridge import RError

PROBLEM = {"n": 5, "gram": [[2.0, 0], [0, 2]], "products": [1.0, 1], "squares": 3}
PRIOR = {"group": [1, 1], "slab": [0.0, 0], "tau_range": [0.0, 9]}
CODATA = {"codata": [1.0, 1], "source": [1], "kappa_prior": [1.0, 1]}
CONTROL = {"warmup": 5, "draws": 5, "thin": 1, "n_leading": 2, "swapping_strength": 4}
GAUSSIAN = {"name": "gaussian", "sigma_prior": [1.0, 1]}
ROWS = {"y": [0.0, 1], "weight": [1.0, 1], "offset": [0.0, 0], "n_outputs": 1}


def sample(**changes):
    parts = {"problem": PROBLEM, "likelihood": GAUSSIAN, "prior": PRIOR, "control": CONTROL}
    arguments = {
        part: {
            name: np.array(value) if isinstance(value, list) else value
            for name, value in (fields | changes.get(part, {})).items()
        }
        for part, fields in parts.items()
    }
    return r_bridge.call("fit_gibbs", arguments | {"library": r_bridge.sampler_argument()}, seed=0)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"problem": {"n": np.nan}}, "impossible shape"),
        ({"problem": {"n": np.inf}}, "impossible shape"),
        ({"prior": CODATA | {"codata": [np.nan, 1]}}, "no longer finite"),
        ({"prior": CODATA | {"kappa_prior": [np.nan, 1]}}, "impossible shape"),
        ({"control": {"thin": 2.0**31}}, "cannot count to .* 'thin'"),
        ({"control": {"draws": np.nan}}, "cannot count to .* 'draws'"),
        ({"control": {"warmup": 2.0**30, "draws": 2.0**30}}, "'warmup and draws'"),
        ({"likelihood": ROWS | {"n_outputs": 2.0**30}}, "'rows times outputs'"),
    ],
)
def test_what_would_hang_or_overflow_is_an_error(changes, fault):
    with pytest.raises(RError, match=fault):
        sample(**changes)


@pytest.mark.parametrize("name", ["gaussian", "binomial", "poisson", "multinomial"])
def test_every_step_ends_when_the_data_are_nan(name):
    exact = ROWS | {"x": r_bridge.Raw(np.eye(2, dtype=np.float32)), "n_columns": 2, "n_own": 0}
    likelihood = {} if name == "gaussian" else exact | {"name": name}
    draws = sample(problem={"products": [np.nan, 1]}, likelihood=likelihood)
    assert draws["beta"].shape == (2, 5)
    # Python refuses such draws, so they must not pass for numbers.
    assert np.isnan(draws["beta"]).any()
