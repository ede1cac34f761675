"""Run the R functions in ``r_bridge/R`` from Python, in worker processes."""

from ._client import call
from ._errors import RCrashError, RError, RInstallError, RNotFoundError, RWarning
from ._runtime import Runtime, find_runtime
from ._wire import Value

__all__ = [
    "RCrashError",
    "RError",
    "RInstallError",
    "RNotFoundError",
    "RWarning",
    "Runtime",
    "Value",
    "call",
    "find_runtime",
]
