"""Compile the sampler, an R package in ``r_bridge/sampler``, for the R in use."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import filelock
import numpy as np

from ._errors import RInstallError
from ._runtime import PrivateFolder, Runtime, find_runtime
from ._wire import Raw

SOURCE = Path(__file__).with_name("sampler")
_OUTPUT_TAIL = 2000  # characters of the compiler's output that an error quotes
_MANIFEST = "manifest.json"


def sampler_library(runtime: Runtime | None = None) -> Path:
    """The R library that holds the compiled sampler. It is built if need be, with no download.

    Raises
    ------
    RInstallError
        If it cannot be built, as when R has no C compiler.
    """
    runtime = runtime or find_runtime()
    library = PrivateFolder.current().root / "r-sampler" / _fingerprint(runtime, SOURCE)
    if _is_whole(library):
        return library
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(library.parent / "build.lock"):
            if not _is_whole(library):
                _build(runtime, library)
    except OSError as error:
        raise RInstallError(
            f"The sampler cannot be built in {library.parent}: {error}. Make that folder "
            "writable, or have its owner run `pyrulefit doctor` once."
        ) from None
    return library


def sampler_argument() -> Raw:
    """The library as the R functions that load the sampler take it."""
    return Raw(np.frombuffer(os.fsencode(sampler_library()), np.uint8))


@cache
def _fingerprint(runtime: Runtime, source: Path) -> str:
    """Another source, R or processor gets another library, so none is ever changed in use."""
    digest = hashlib.sha256(f"{runtime.r_home} {platform.machine()}".encode())
    r_version = runtime.r_home / "library" / "base" / "DESCRIPTION"
    for path in [r_version, *sorted(source.rglob("*"))]:
        if path.is_file():
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def _is_whole(library: Path) -> bool:
    """Whether each file of the build is still there. Cleaners of caches delete single files."""
    try:
        sizes = json.loads((library / _MANIFEST).read_text())
        return all((library / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def _write_manifest(library: Path) -> None:
    files = (path for path in library.rglob("*") if path.is_file())
    sizes = {str(path.relative_to(library)): path.stat().st_size for path in files}
    (library / _MANIFEST).write_text(json.dumps(sizes))


def _build(runtime: Runtime, library: Path) -> None:
    environment = runtime.environment()
    _require_compiler(runtime, environment)
    if runtime.kind == "private":
        # The user's own Makevars is for another R and its compiler.
        environment["R_MAKEVARS_USER"] = os.devnull
    # The library appears by a rename, so another process sees all of it or nothing.
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        # R compiles beside the source, which may be read-only.
        shutil.copytree(SOURCE, Path(folder, "source"), copy_function=shutil.copyfile)
        for path in Path(folder).rglob("*"):
            path.chmod(0o755)
        Path(folder, "library").mkdir()
        # R then loads the result, which runs the check in self_check.c.
        options = ["--library=library", "--no-docs", "--no-byte-compile", "--no-staged-install"]
        finished = subprocess.run(
            [runtime.r_home / "bin" / "R", "--vanilla", "CMD", "INSTALL", *options, "source"],
            cwd=folder,
            env=environment | {"MAKEFLAGS": f"-j{min(4, os.cpu_count() or 1)}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        if finished.returncode != 0:
            raise RInstallError(
                "The sampler did not compile, or failed its check. The last output was:\n"
                f"{finished.stdout[-_OUTPUT_TAIL:].strip()}\n"
                f"If that names no cure: {_cure(runtime)}"
            )
        _write_manifest(Path(folder, "library"))
        if library.exists():
            library.rename(Path(folder, "damaged"))
        Path(folder, "library").rename(library)


def _require_compiler(runtime: Runtime, environment: dict[str, str]) -> None:
    def has(program: str) -> bool:
        return shutil.which(program, path=environment.get("PATH")) is not None

    command = [str(runtime.r_home / "bin" / "R"), "--vanilla", "CMD", "config", "CC"]
    answer = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    for program in ["make", *answer.stdout.split()[:1]]:
        if not has(program):
            raise RInstallError(
                f"Bayesian fits need a compiled sampler, and R lacks {program!r} to build it. "
                + _cure(runtime)
            )


def _cure(runtime: Runtime) -> str:
    on_macos = "On macOS, run `xcode-select --install`."
    if runtime.kind == "private":
        return f"Run `pyrulefit install-r --rebuild`. {on_macos}"
    return (
        "Install R's build tools (on Debian and Ubuntu: `apt install r-base-dev`), or run "
        f"`pyrulefit install-r`, whose R has its own. {on_macos}"
    )
