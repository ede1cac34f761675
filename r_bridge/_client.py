"""Call an R function: arrays in, arrays out."""

import threading
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from ._errors import RError, RWarning
from ._pool import POOL
from ._runtime import find_runtime, user_libraries
from ._wire import Request, Value
from ._worker import Setup, raise_if_cancelled

R_SOURCES = tuple(sorted(Path(__file__).with_name("R").glob("*.R")))


def call(
    function: str,
    arguments: Mapping[str, Value],
    *,
    seed: int | None = None,
    progress: Callable[[int], None] | None = None,
    cancel: threading.Event | None = None,
) -> dict[str, np.ndarray]:
    """Run a function from ``r_bridge/R`` in a worker process. Threads may call at once.

    Parameters
    ----------
    function : str
        The R function's name. It must return a named list of vectors or matrices.
    arguments : mapping
        Its arguments, by name: None, numbers, booleans, ASCII option words, arrays of one or two
        dimensions, and lists or dicts of those, which become R lists.
    seed : int, optional
        Given to ``set.seed`` first, with R's default generators. Below 2**31 in size.
    progress : callable, optional
        Called in this thread with each number of steps that R gives to ``report_progress``.
    cancel : threading.Event, optional
        Setting it kills the worker, as does Ctrl-C or an exception in `progress`.

    Returns
    -------
    dict of ndarray
        Of float64, int64, bool or str. A scalar has length 1. Numbers with an NA come as floats.

    Raises
    ------
    RError
        If R fails. Its subclasses say that there is no R, or that the worker died.
    concurrent.futures.CancelledError
        If `cancel` was set.

    Examples
    --------
    >>> call("svd", {"x": np.diag([2.0, 3.0])})["d"]
    array([3., 2.])
    """
    request = Request(function, arguments, seed)
    raise_if_cancelled(cancel)
    with POOL.borrow(Setup(find_runtime(), user_libraries(), R_SOURCES)) as worker:
        reply = worker.run(request, progress, cancel)
    for message in reply.warnings:
        warnings.warn(message, RWarning, stacklevel=2)
    if reply.error is not None:
        raise RError(reply.error)
    return reply.values
