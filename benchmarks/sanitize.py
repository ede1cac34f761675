"""The audit's fits under the address and undefined-behaviour sanitizers: ``make sanitize``."""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.util import find_library
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import click

from benchmarks.audit.checks import planned, with_matched_sets
from benchmarks.audit.result import is_refusal
from benchmarks.studies.simulate import simulate
from pyrulefit import InformativeHorseshoe
from pyrulefit._estimators.base import fitted_of
from r_bridge import RError, Runtime, _build, _client, find_runtime
from r_bridge._pool import POOL

_FLAGS = "-g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
# The audit has no co-data, so one default fit in so many gets the informative horseshoe.
_SEEDS_PER_INFORMATIVE_FIT = 3


@dataclass(frozen=True)
class _Sanitized(Runtime):
    """R itself is not instrumented, so the sanitizer's library has to be loaded before it."""

    preload: str
    log: Path

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "LD_PRELOAD": self.preload,
            "ASAN_OPTIONS": f"detect_leaks=0:log_path={self.log}",
            "UBSAN_OPTIONS": f"print_stacktrace=1:log_path={self.log}",
        }


@contextmanager
def sanitized_sampler(folder: Path) -> Iterator[None]:
    """Make all fits use an instrumented build, whose reports go to ``folder/report.*``."""
    plain = find_runtime()

    def ask(*command: str | Path) -> list[str]:
        return subprocess.check_output(command, env=plain.environment(), text=True).split()

    compiler = ask(plain.r_home / "bin" / "R", "--vanilla", "CMD", "config", "CC")
    (sanitizer,) = ask(*compiler, "-print-file-name=libasan.so")
    # The sanitizer wraps the XDR functions that R reads its files with, and cannot find glibc's.
    xdr = find_library("tirpc")
    if not (Path(sanitizer).exists() and xdr):
        raise click.ClickException(
            "This needs Linux, a gcc with its libasan, and libtirpc (on Debian: libtirpc3)."
        )
    preload = f"{sanitizer} {xdr}"
    runtime = _Sanitized(plain.kind, plain.r_home, plain.python, preload, folder / "report")
    source, library = shutil.copytree(_build.SOURCE, folder / "source"), folder / "library"
    with (source / "src" / "Makevars").open("a") as file:
        print(f"%.o: ALL_CFLAGS += {_FLAGS}\nPKG_LIBS = {_FLAGS}", file=file)
    with patch.object(_build, "SOURCE", source):
        _build._build(runtime, library)
    with (
        patch.object(_build, "sampler_library", lambda: library),
        patch.object(_client, "find_runtime", lambda: runtime),
    ):
        yield


def _fit(seed: int) -> str:
    """Fit a seed's study, and name its family, prior and route."""
    spec = planned(seed)[0]
    # Further rule sets would only run the same code again.
    parameters = {"n_jobs": 1, "n_rule_sets": 2}
    if not spec.is_linear and seed % _SEEDS_PER_INFORMATIVE_FIT == 0:
        parameters["shrinkage"] = InformativeHorseshoe(chains=1, draws=100, warmup=100)
    try:
        fitted = fitted_of(simulate(spec).fit(seed, **parameters))
    except ValueError as error:
        if not is_refusal(error):
            raise
        return "refused"
    finally:
        POOL.stop_idle()  # The instrumented build frees no memory.
    return " ".join([fitted.family.name, *map(fitted.record.methods.get, ("prior", "route"))])


@click.command()
@click.option("--first-seed", default=0, show_default=True)
@click.option("--count", type=click.IntRange(1), default=200, show_default=True)
def main(first_seed: int, count: int) -> None:
    """Fit the audit's studies, and stop at the first fault that a sanitizer finds."""
    seeds, kinds = with_matched_sets(range(first_seed, first_seed + count)), Counter[str]()
    with tempfile.TemporaryDirectory() as name, sanitized_sampler(folder := Path(name)):
        for seed in seeds:
            try:
                kinds[kind := _fit(seed)] += 1
            except RError as error:
                reports = [path.read_text() for path in folder.glob("report.*")]
                sys.exit("\n".join([f"Seed {seed}: {error}", *reports]))
            click.echo(f"Seed {seed}: {kind}")
    n_refused = kinds.pop("refused", 0)
    click.echo(f"No fault in {kinds.total()} fits of {len(kinds)} kinds; {n_refused} were refused.")


if __name__ == "__main__":
    main()
