"""``make bench``: each installed peer beside pyrulefit, in one run and on one thread.

Name some of the parts to run only those.
"""

import sys
from importlib import import_module

import pandas as pd

from benchmarks.memory import PeakMemory

PARTS = ("trees", "intervals", "conditional", "fitters")

for part in sys.argv[1:] or PARTS:
    with PeakMemory() as peak:
        table = pd.DataFrame(import_module(f"benchmarks.{part}").measure())
    if "peer_seconds" in table:
        table["peer_seconds"] = table["peer_seconds"].astype(float)
        table["ratio"] = table["peer_seconds"] / table["ours_seconds"]
    print(table.to_string(index=False, float_format="{:.4g}".format, na_rep="-"))
    print(f"Peak memory, with R and the peers: {peak.megabytes:,.0f} MB\n", flush=True)
