"""Which mean response, or which period of follow-up, the user asks for."""

from typing import Any

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.frames import as_frame
from pyrulefit._data.messages import check_number
from pyrulefit._families.family import Feature, Target
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.periods import period_of, period_words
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


def period_at(fitted: Fitted, time: Any) -> int | None:
    """The period that holds a time of follow-up, or None without a time."""
    if time is None:
        return None
    family = fitted.family
    family.require(Feature.TIME, "Leave out " + parameter("time") + ".")
    assert isinstance(family, Cox)
    check_number("time", time, 0, ends="[)")
    if not family.start <= time <= max(family.ends):
        raise InputError(
            f"Follow-up is from {family.start:.10g} to {max(family.ends):.10g}, so the hazard "
            f"ratio at {time:.10g} is not known.",
            "Choose a " + parameter("time") + " within it, in the units of the outcome's times.",
        )
    return int(period_of(family.cuts, time))


def in_period(name: str, fitted: Fitted, period: int | None) -> str:
    """The name of a quantity, followed by its period if the model has several."""
    if period is None or not fitted.changes:
        return name
    return f"{name} {period_words(fitted.family.cuts, period)}"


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
