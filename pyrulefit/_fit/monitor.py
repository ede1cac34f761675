"""The progress bar, cancellation and thread limit that one fit shares among its tasks."""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm


class Monitor:
    """A copy sent to another process is silent, and is stopped with that process."""

    def __init__(self, bar: tqdm | None = None) -> None:
        self._bar, self._lock = bar, threading.Lock()
        self.cancel = threading.Event()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Monitor, ()

    def advance(self, steps: int) -> None:
        if self.cancel.is_set():
            raise CancelledError
        if self._bar is not None:
            with self._lock:
                self._bar.update(steps)


class _NotebookBar(tqdm):
    """One output that changes in place. An exported notebook would keep each line of a text bar."""

    _output: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        from IPython.display import display

        content = {"text/plain": str(self) if msg is None else msg}
        if self._output is None:
            self._output = display(content, raw=True, display_id=True)
        else:
            self._output.update(content, raw=True)


@contextmanager
def monitored(title: str, total: int, verbose: Any) -> Iterator[Monitor]:
    """Tasks that still run when the block ends, as after Ctrl-C, are cancelled."""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    is_notebook = verbose == "auto" and hasattr(shell, "kernel")
    is_watched = is_terminal or is_notebook
    with (_NotebookBar if is_notebook else tqdm)(
        desc=title,
        total=total,
        disable=not (total and (is_watched if verbose == "auto" else verbose)),
        # A search makes many fits, whose finished bars would bury its result.
        leave=verbose != "auto",
        # A log keeps every update.
        mininterval=0.2 if is_watched else 2,
        bar_format="{desc}: {percentage:3.0f}%|{bar:30}| {elapsed}",
    ) as bar:
        monitor = Monitor(bar)
        try:
            yield monitor
            bar.update(total - bar.n)
        finally:
            monitor.cancel.set()


@lru_cache(maxsize=1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


class _SingleThreadedBlas:
    """Keeps BLAS on one thread while any task runs, so that rounding never depends on n_jobs.

    The limit belongs to the process, so the last task to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._n_inside, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                self._limit.enter_context(
                    _controller(len(sys.modules)).limit(limits=1, user_api="blas")
                )
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._limit.close()


single_threaded_blas = _SingleThreadedBlas()
