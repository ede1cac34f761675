"""``make bench``: each installed peer beside pyrulefit, in CPU seconds on one thread.

Name some of the sections to run only those. PYRULEFIT_QUICK=1 shrinks those that fit models, to
show that they run.
"""

from pkgutil import resolve_name

import click
import pandas as pd

from benchmarks.memory import PeakMemory

# Each is imported only when it is run, since some need large libraries.
SECTIONS = {
    "default": "whole_jobs:measure_default",
    "informative": "whole_jobs:measure_informative",
    "report": "whole_jobs:measure_report",
    "families": "families:measure",
    "horserule": "fitters:measure_horserule",
    "infhs": "fitters:measure_infhs",
    "trees": "trees:measure",
    "intervals": "intervals:measure",
    "mice": "imputation:measure",
    "conditional": "conditional:measure",
}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    for section in sections or SECTIONS:
        with PeakMemory() as peak:
            table = pd.DataFrame(resolve_name(f"benchmarks.{SECTIONS[section]}")())
        if "peer_seconds" in table:
            table["peer_seconds"] = table["peer_seconds"].astype(float)
            ratios = table["peer_seconds"] / table["ours_seconds"]
            table.insert(table.columns.get_loc("peer_seconds") + 1, "ratio", ratios)
        print(table.to_string(index=False, float_format="{:.4g}".format, na_rep="-"))
        print(f"Peak memory, with R and the peers: {peak.megabytes:,.0f} MB\n", flush=True)


if __name__ == "__main__":
    main()
