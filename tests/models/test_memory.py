"""A fit that cannot be held in memory is refused, with the estimate and the cure."""

import subprocess
import sys

import numpy as np
import pytest

from pyrulefit import Horseshoe, RuleFitClassifier, RuleFitRegressor
from pyrulefit._fit import fitter

CAPPED_FIT = """
import resource
import psutil
from pyrulefit import RuleFitRegressor, datasets

data = datasets.simulate("linear", n_rows=100_000, n_predictors=20, random_state=0)
model = RuleFitRegressor(rules="conditional", shrinkage="lasso")
cap = psutil.Process().memory_info().vms + 500_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    model.fit(data.X, data.y)
except MemoryError as error:
    print(error)
"""


def test_a_fit_beyond_the_shells_cap_is_refused_in_words():
    run = subprocess.run([sys.executable, "-c", CAPPED_FIT], capture_output=True, text=True)
    assert "With 100,000 rows and" in run.stdout, run.stderr
    assert "GB is free. To need less, use fewer trees (n_trees)" in run.stdout


class PassedTheCheckError(Exception):
    pass


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("n_classes", "error"), [(12, MemoryError), (2, PassedTheCheckError)])
def test_every_class_counts_before_anything_is_fitted(monkeypatch, n_classes, error):
    def pilot(*_):
        raise PassedTheCheckError

    monkeypatch.setattr(fitter, "available_bytes", lambda: 4e9)
    monkeypatch.setattr(fitter, "piloted", pilot)
    X, y = np.random.default_rng(0).normal(size=(200, 3000)), np.arange(200) % n_classes
    with pytest.raises(error, match=r"4\.0 GB is free.*fewer classes" if n_classes > 2 else None):
        RuleFitClassifier().fit(X, y)


@pytest.mark.parametrize("name", ["thin", "warmup", "draws"])
def test_a_chain_too_long_for_the_samplers_counters_is_refused(name):
    X = np.random.default_rng(0).normal(size=(50, 3))
    with pytest.raises(ValueError, match=f"{name} must be a whole number from"):
        RuleFitRegressor(shrinkage=Horseshoe(**{name: 2**31})).fit(X[:, 1:], X[:, 0])
