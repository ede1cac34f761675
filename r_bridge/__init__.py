"""Run the R functions in ``r_bridge/R`` from Python, in worker processes."""

from ._build import sampler_argument
from ._client import call
from ._errors import RCrashError, RError, RInstallError, RNotFoundError, RWarning
from ._runtime import Runtime, find_runtime
from ._wire import Raw, Value

__all__ = [
    "RCrashError",
    "RError",
    "RInstallError",
    "RNotFoundError",
    "RWarning",
    "Raw",
    "Runtime",
    "Value",
    "call",
    "find_runtime",
    "sampler_argument",
]
