"""Which mean response the user asks for."""

from typing import Any

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_number
from pyrulefit._families.family import Feature, Target
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.predicting import target_of


def checked_target(fitted: Fitted, X: Any, output: Any, time: Any, timeless: str) -> Target:
    """The mean that is asked for, having checked that a risk has a horizon.

    ``timeless`` is the option that asks for hazard ratios instead, which need no time.
    """
    if fitted.family.supports(Feature.TIME):
        if time is None:
            cure = "Give " + parameter("time") + ", or for hazard ratios use " + timeless + "."
            raise InputError("A risk needs a horizon.", cure)
        check_number("time", time, 0, ends="()")
    return target_of(fitted, X, output, time)
