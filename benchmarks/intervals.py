"""The intervals of all 100,000 cells of D1 from 2,000 draws, with the thesis's 2,550 rules."""

import time
import tracemalloc
import warnings
from typing import Any

from threadpoolctl import threadpool_limits

from pyrulefit import GivenRules, Horseshoe, RuleFitRegressor, datasets, explain


def measure() -> list[dict[str, Any]]:
    data = datasets.load_thesis("d1")
    shrinkage = Horseshoe(draws=2000, warmup=0, chains=1)
    model = RuleFitRegressor(rules=GivenRules(data.rules), shrinkage=shrinkage, random_state=0)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        model.fit(data.X_train, data.y_train)
        start = time.process_time()
        explain(model, data.X_train).interval()
        seconds = time.process_time() - start
    tracemalloc.start()
    explain(model, data.X_train).interval()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    work = "Intervals for 100,000 cells from 2,000 draws"
    return [{"work": work, "ours_seconds": seconds, "note": f"They allocate {peak / 1e6:.0f} MB."}]
