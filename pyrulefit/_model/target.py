"""Which mean response the user asks for."""

from typing import Any

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.frames import as_frame
from pyrulefit._data.messages import check_number
from pyrulefit._families.family import Feature, Target
from pyrulefit._model.fitted import Fitted


def checked_target(fitted: Fitted, X: Any, output: Any, time: Any, timeless: str) -> Target:
    """The mean that is asked for, having checked that a risk has a horizon.

    ``timeless`` is the option that asks for hazard ratios instead, which need no time.
    """
    fitted.family.require_mean("Use " + timeless + ".")
    if fitted.family.supports(Feature.TIME):
        if time is None:
            cure = "Give " + parameter("time") + ", or for hazard ratios use " + timeless + "."
            raise InputError("A risk needs a horizon.", cure)
        check_number("time", time, 0, ends="()")
    return target_of(fitted, X, output, time)


def target_of(fitted: Fitted, X: Any, output: Any = None, time: Any = None) -> Target:
    """The mean that the user asks for, with the stratum of every row of ``X`` if it has one."""
    family = fitted.family
    if time is not None:
        family.require(Feature.TIME, "Leave out " + parameter("time") + ".")
    if output is not None and not family.classes:
        family.output_position(output)
    strata = None
    if (name := family.strata_column) is not None:
        table = as_frame(X)
        strata = family.strata_codes(table.get(name), len(table))
    return Target(output, time, strata)
