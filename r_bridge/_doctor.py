"""Examine the R in use, and say how to cure what is wrong."""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import Literal

from ._build import sampler_argument, sampler_library
from ._client import call
from ._errors import RError
from ._runtime import Runtime, find_runtime

# What each package serves, and whether a sound installation must have it.
_PACKAGES = {
    "glmnet": ("the lasso", True),
    "horseshoe": ('Horseshoe(engine="reference")', False),
    "infHS": ('InformativeHorseshoe(engine="reference")', False),
}
# Between what the reference BLAS and a tuned one reach on one core: see docs/installation.md.
_SLOW_GFLOPS = 8.0


@dataclass(frozen=True)
class Finding:
    """One line of the report. Only a ``problem`` keeps fits from working."""

    status: Literal["ok", "note", "slow", "problem"]
    subject: str
    detail: str


def examine() -> Iterator[Finding]:
    yield Finding("ok", "Python", f"{sys.version.split()[0]}, {sys.executable}")
    try:
        runtime = find_runtime()
    except RError as error:
        yield Finding("problem", "R", str(error))
        return
    try:
        session = call("doctor_session", {})
    except RError as error:
        yield Finding("problem", "R", _explain_failed_start(runtime, error))
        return
    owner = "the private runtime" if runtime.kind == "private" else "your own"
    yield Finding("ok", "R", f"{session['version'][0]}, {owner}, {runtime.r_home}")
    yield Finding("ok", "Libraries", "\n".join(session["libraries"]))
    yield _examine_sampler()
    for package, (purpose, required) in _PACKAGES.items():
        yield _examine_package(package, purpose, required)
    yield _judge_blas(session["blas"][0], call("doctor_blas_speed", {})["gflops"][0])


def _examine_sampler() -> Finding:
    try:
        call("doctor_sampler", {"library": sampler_argument()})
    except RError as error:
        return Finding("problem", "Sampler", str(error))
    return Finding("ok", "Sampler", f"compiled, {sampler_library()}")


def _examine_package(package: str, purpose: str, required: bool) -> Finding:
    try:
        facts = call("doctor_package", {"package": package})
    except RError as error:
        return Finding("problem", package, f"Loading it crashed R. Install it again.\n{error}")
    if "version" in facts:
        return Finding("ok", package, f"{facts['version'][0]}, {facts['folder'][0]}")
    if required:
        return Finding("problem", package, f"{facts['problem'][0]}\nIt is needed for {purpose}.")
    state = "Does not load in this R" if facts["installed"][0] else "Not installed"
    return Finding("note", package, f"{state}. Only {purpose} needs it.")


def _judge_blas(library: str, gflops: float) -> Finding:
    detail = f"{gflops:.1f} GFLOPS on one core, {library or 'built into R'}"
    if gflops >= _SLOW_GFLOPS:
        return Finding("ok", "BLAS", detail)
    return Finding(
        "slow",
        "BLAS",
        f"{detail}\nBayesian fits will be slow. Give R a tuned BLAS (on Debian and Ubuntu: "
        "`apt install libopenblas0`), or run `pyrulefit install-r`, whose R has one.",
    )


def _explain_failed_start(runtime: Runtime, error: RError) -> str:
    if runtime.kind == "private":
        cure = "Run `pyrulefit install-r --rebuild`."
    else:
        r_version, rpy2_version = _r_version(runtime), _rpy2_version()
        if _numbers(r_version) < (4, 5) and _numbers(rpy2_version) >= (3, 6, 6):
            return (
                f"rpy2-rinterface {rpy2_version} does not work with R {r_version} "
                f"in {runtime.r_home}.\n"
                f"Run `{runtime.python} -m pip install rpy2 'rpy2-rinterface<3.6.6'`, "
                "or upgrade R to 4.5."
            )
        cure = (
            f"Build rpy2 again for this R, with `{runtime.python} -m pip install "
            "--force-reinstall --no-cache-dir rpy2-rinterface`, or run `pyrulefit install-r`."
        )
    # The first line of the error only sends the reader here.
    details = str(error).partition("\n")[2] or str(error)
    return f"The R in {runtime.r_home} does not start. {cure}\n{details}"


def _r_version(runtime: Runtime) -> str:
    """Asked without rpy2, which may be what is broken."""
    command = [str(runtime.rscript), "--vanilla", "-e", "cat(format(getRversion()))"]
    return subprocess.run(
        command, env=runtime.environment(), capture_output=True, text=True, check=False
    ).stdout


def _rpy2_version() -> str:
    """The version of the distribution that holds rpy2's compiled part: before 3.6, rpy2 itself."""
    try:
        return metadata.version("rpy2-rinterface")
    except metadata.PackageNotFoundError:
        return metadata.version("rpy2")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))
