"""One worker process, as its parent sees it."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ._errors import RCrashError, RError, RNotFoundError
from ._runtime import Runtime, temporary_folder
from ._wire import Channel, Request, WorkerGoneError

_SCRIPT = Path(__file__).with_name("_worker_main.py")
_OUTPUT_TAIL = 2000  # characters of R's output that an error quotes


@dataclass(frozen=True)
class Setup:
    """What a worker fixes when it starts. Only a call with the same setup may reuse it."""

    runtime: Runtime
    libraries: str
    sources: tuple[Path, ...]


@dataclass(frozen=True)
class Reply:
    values: dict[str, np.ndarray]
    warnings: list[str]
    error: str | None


class Worker:
    """A running R. It serves one caller at a time, and must be killed if `run` raises."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._started = False
        # The worker's working and temporary folder: no .Rprofile is there, and nothing stays.
        self._scratch = Path(tempfile.mkdtemp(prefix="pyrulefit-r-", dir=temporary_folder()))
        self._output = self._scratch / "output.txt"
        self._connection, other_end = socket.socketpair()
        try:
            with other_end:
                self._process = self._spawn(other_end.fileno())
        except OSError as error:
            self._clean_up()
            raise RNotFoundError(f"R could not start: {error}. Run `pyrulefit doctor`.") from None

    def _spawn(self, descriptor: int) -> subprocess.Popen[bytes]:
        runtime = self.setup.runtime
        # `R CMD` sets the paths that R's shared libraries need, then becomes the given program.
        command: list[str | Path] = [runtime.r_home / "bin" / "R", "--vanilla", "CMD"]
        command += [runtime.python, "-I" if runtime.kind == "private" else "-P", "-u", _SCRIPT]
        command += [str(descriptor), str(os.getpid()), runtime.kind, *self.setup.sources]
        # rpy2 runs Rscript twice while it starts, without --vanilla. Keep those runs plain.
        plain = dict.fromkeys(("R_PROFILE_USER", "R_ENVIRON_USER", "R_PROFILE"), os.devnull)
        plain.update(R_DEFAULT_PACKAGES="utils", TMPDIR=str(self._scratch))
        with self._output.open("ab") as output:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self._scratch,
                env=runtime.environment() | plain,
                pass_fds=[descriptor],
                # Out of the terminal's reach: the parent alone decides what Ctrl-C means.
                start_new_session=True,
            )

    def is_usable(self) -> bool:
        # A cleaner of old temporary files may have taken the folder from a long-idle worker.
        return self._process.poll() is None and self._output.exists()

    def run(
        self,
        request: Request,
        progress: Callable[[int], None] | None,
        cancel: threading.Event | None,
    ) -> Reply:
        def check() -> None:
            raise_if_cancelled(cancel)
            # The socket alone may not tell, since a fork can hold a copy of the worker's end.
            if self._process.poll() is not None:
                raise WorkerGoneError

        channel = Channel(self._connection, check)
        try:
            if not self._started:
                channel.receive_message()
                self._started = True
            os.truncate(self._output, 0)
            channel.send_request(request)
            while (message := channel.receive_message())["kind"] == "progress":
                if progress is not None:
                    progress(message["steps"])
            values = {node["name"]: channel.receive_array(node) for node in message["results"]}
        except WorkerGoneError:
            raise self._explain_death() from None
        return Reply(values, message["warnings"], next(iter(message["error"]), None))

    def _explain_death(self) -> RError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        output = self._output.read_text(errors="replace") if self._output.exists() else ""
        status = self._process.returncode
        # The cause of a kill lies outside R, so its output would only mislead.
        output = "" if status == -signal.SIGKILL else output[-_OUTPUT_TAIL:].strip()
        last_words = f"\nIts last output:\n{output}" if output else ""
        if not self._started and status != -signal.SIGKILL:
            return RNotFoundError(
                f"The R in {self.setup.runtime.r_home} could not start. "
                f"Run `pyrulefit doctor` for the cure.{last_words}"
            )
        return RCrashError(
            f"The R process {_fate(status)} during the call. "
            f"The next call starts a new one.{last_words}"
        )

    def kill(self) -> None:
        if self._process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._clean_up()

    def disown(self) -> None:
        """After a fork, let go of a worker that belongs to the parent."""
        self._connection.close()
        self._process.returncode = 0

    def _clean_up(self) -> None:
        self._connection.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def raise_if_cancelled(cancel: threading.Event | None) -> None:
    if cancel is not None and cancel.is_set():
        raise CancelledError("The call to R was cancelled.")


def _fate(status: int | None) -> str:
    if status == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory,"
    if status is not None and status < 0:
        return f"died ({signal.strsignal(-status)})"
    return f"ended with status {status}"
