"""Find the R to use, and say how to start processes under it."""

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import platformdirs

from ._errors import RNotFoundError

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OMP_THREAD_LIMIT",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# These describe the user's own R, whose compiled code would crash the private one.
_SETTINGS_OF_ANOTHER_R = ("R_LIBS_USER", "R_LIBS_SITE", "R_ARCH", "LD_LIBRARY_PATH")
_INSTALL = "Run `pyrulefit install-r`, which needs no root and no conda."
# R's launcher and build tools are shell scripts, which hold paths without quotes.
UNSAFE_IN_PATH = re.compile(r"""[\s'"`$&|;:<>()*?\\]""")
_SPARE_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp")
NEEDS_WSL = (
    "Fitting does not run on Windows itself. Install WSL with `wsl --install`, and pyrulefit "
    "inside it. A saved model loads, predicts and explains on Windows, without WSL or R."
)


@dataclass(frozen=True)
class Runtime:
    """An R installation, and the Python whose rpy2 embeds it."""

    kind: Literal["private", "system"]
    r_home: Path
    python: Path

    @property
    def rscript(self) -> Path:
        """This R's own ``Rscript``. Run it with `environment`."""
        return self.r_home / "bin" / "Rscript"

    def environment(self) -> dict[str, str]:
        """The environment variables for a process that runs this R."""
        variables = dict(os.environ)
        if self.kind == "private":
            for name in _SETTINGS_OF_ANOTHER_R:
                variables.pop(name, None)
            variables["PATH"] = os.pathsep.join([str(self.python.parent), *os.get_exec_path()])
        variables.pop("R_DEFAULT_PACKAGES", None)
        # R's launcher sets this. It warns on stdout of any other spelling, as through a link.
        variables.pop("R_HOME", None)
        # A threaded BLAS sums in another order, and results would then depend on n_jobs.
        variables.update(dict.fromkeys(_THREAD_LIMITS, "1"))
        variables.update(R_LIBS=user_libraries(), LC_ALL="C.UTF-8")
        variables.update(TMPDIR=temporary_folder())
        return variables


def is_windows() -> bool:
    return platform.system() == "Windows"


def temporary_folder() -> str:
    """The user's temporary folder, or the system's if R would refuse to start in that one."""
    for folder in map(os.path.realpath, (tempfile.gettempdir(), *_SPARE_TEMPORARY_FOLDERS)):
        if not UNSAFE_IN_PATH.search(folder) and os.access(folder, os.W_OK):
            return folder
    raise RNotFoundError(
        f"R cannot keep its temporary files in {tempfile.gettempdir()}. Set TMPDIR to a folder "
        "that you can write to, with no space or shell punctuation in its path."
    )


def user_libraries() -> str:
    """``R_LIBS`` with absolute paths, since workers run in a folder of their own."""
    folders = filter(None, os.environ.get("R_LIBS", "").split(os.pathsep))
    return os.pathsep.join(os.path.abspath(os.path.expanduser(folder)) for folder in folders)


@dataclass(frozen=True)
class PrivateFolder:
    """The layout of the folder that holds the private runtime."""

    root: Path

    @classmethod
    def current(cls) -> "PrivateFolder":
        chosen = os.environ.get("PYRULEFIT_R_DIR") or platformdirs.user_cache_path("pyrulefit")
        return cls(Path(chosen).expanduser().absolute())

    @property
    def prefix(self) -> Path:
        return self.root / "r-runtime"

    @property
    def ready_marker(self) -> Path:
        """Written last, so that half an installation is never taken for a whole one."""
        return self.prefix / ".ready"

    @property
    def runtime(self) -> Runtime:
        return Runtime("private", self.prefix / "lib" / "R", self.prefix / "bin" / "python")

    def is_ready(self) -> bool:
        needed = (self.ready_marker, self.runtime.python, self.runtime.rscript)
        return all(path.exists() for path in needed)


def find_runtime() -> Runtime:
    """Choose the R to use: the private runtime if it is installed, or else the user's own.

    The variable ``PYRULEFIT_R`` overrides the choice with ``private``, ``system`` or ``none``.

    Raises
    ------
    RNotFoundError
        If there is no such R.
    """
    if is_windows():
        raise RNotFoundError(NEEDS_WSL)
    choice = os.environ.get("PYRULEFIT_R") or "auto"
    if choice not in ("auto", "private", "system", "none"):
        raise RNotFoundError(f"PYRULEFIT_R is {choice!r}. Set it to auto, private, system or none.")
    if choice == "none":
        raise RNotFoundError(
            "Fitting needs R, which PYRULEFIT_R=none turns off. Unset that variable, "
            "and run `pyrulefit install-r` if R is not installed yet."
        )
    temporary_folder()  # Without one no R starts, and reinstalling is no cure.
    folder = PrivateFolder.current()
    if choice != "system" and folder.is_ready():
        return folder.runtime
    if choice == "system" or (choice == "auto" and _has_rpy2()):
        return _system_runtime()
    raise RNotFoundError(
        f"Fitting needs R, and there is none in {folder.root}. {_INSTALL} "
        "To use an R of your own, install pyrulefit with its [r] extra."
    )


def _has_rpy2() -> bool:
    return importlib.util.find_spec("rpy2") is not None


def _system_runtime() -> Runtime:
    if not _has_rpy2():
        raise RNotFoundError(
            "Your own R needs rpy2: install pyrulefit with its [r] extra. "
            "Or unset PYRULEFIT_R and run `pyrulefit install-r`."
        )
    home = os.environ.get("R_HOME")
    if not home:
        launcher = shutil.which("R")
        if launcher is None:
            raise RNotFoundError(f"Fitting needs R, and there is none on the PATH. {_INSTALL}")
        home = _ask_for_home(launcher)
    if not Path(home, "bin", "R").exists():
        raise RNotFoundError(
            f"There is no R in {home!r}. Set R_HOME to what `R RHOME` prints, "
            "or run `pyrulefit install-r`."
        )
    return Runtime("system", Path(home).absolute(), Path(sys.executable))


@cache
def _ask_for_home(launcher: str) -> str:
    answer = subprocess.run([launcher, "RHOME"], capture_output=True, text=True, check=False)
    if answer.returncode != 0:
        raise RNotFoundError(f"`{launcher} RHOME` failed: {answer.stderr.strip()}\n{_INSTALL}")
    return answer.stdout.strip()
