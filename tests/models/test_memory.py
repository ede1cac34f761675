"""A fit that cannot be held in memory is refused, with the estimate and the cure."""

import subprocess
import sys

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
