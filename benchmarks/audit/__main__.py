"""The audit of random studies: ``python -m benchmarks.audit``."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click
from joblib import Parallel, delayed
from tqdm import tqdm

from benchmarks.audit.checks import audit, planned, with_matched_sets
from benchmarks.audit.result import Result
from benchmarks.audit.summary import has_failed, script, summary


def _read(path: Path) -> dict[int, Result]:
    """The latest result for each seed."""
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {line["seed"]: Result(**line) for line in lines}


@click.command()
@click.option("--results", type=Path, default="build/audit.jsonl", show_default=True)
@click.option("--first-seed", default=0, show_default=True)
@click.option("--count", type=click.IntRange(1), default=1500, show_default=True)
@click.option("--jobs", default=1, help="Studies at once; 0 only prints what is done.")
@click.option("--failed", is_flag=True, help="Run again only those that failed or had a refusal.")
@click.option(
    "--scripts", type=int, help="Print at most this many scripts of each kind of failure."
)
@click.option("--show", type=int, metavar="SEED", help="Only print the script of this study.")
def main(
    results: Path,
    first_seed: int,
    count: int,
    jobs: int,
    failed: bool,
    scripts: int | None,
    show: int | None,
) -> None:
    """Audit the studies that the results file lacks, and summarise. Delete it to start anew."""
    if show is not None:
        click.echo(script(show))
        return
    results.parent.mkdir(parents=True, exist_ok=True)
    seeds, done = with_matched_sets(range(first_seed, first_seed + count)), _read(results)
    if failed:
        due = [s for s in seeds if s in done and (done[s].failures or done[s].refusals)]
    else:
        due = [seed for seed in seeds if seed not in done]
    if jobs:
        tasks = (delayed(audit)(*planned(seed)) for seed in due)
        finished = Parallel(jobs, return_as="generator_unordered")(tasks)
        for result in tqdm(finished, total=len(due), disable=None):
            done[result.seed] = result
            with results.open("a") as file:
                print(json.dumps(asdict(result)), file=file)
    chosen = [done[seed] for seed in seeds if seed in done]
    if not chosen:
        raise click.ClickException(f"{results} has no study with these seeds.")
    click.echo(summary(chosen, scripts))
    sys.exit(has_failed(chosen))


if __name__ == "__main__":
    main()
