"""Who is still at risk at a time, for means that are conditional on that."""

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_number
from pyrulefit._families.family import Family, Feature, Parameters, Target
from pyrulefit._families.survival.cox import Cox


def conditional_on(family: Family, target: Target, given: float) -> Target:
    """The target among those who are free of every cause at ``given``, which is checked."""
    check_number("given", given, 0)
    if not given:
        return target
    family.require(Feature.TIME, "Leave out " + parameter("given") + ".")
    if target.time is None:
        problem = "A hazard ratio is already among those who are still at risk."
        raise InputError(problem, "Leave out " + parameter("given") + ".")
    if given >= target.time:
        raise InputError(
            parameter("given") + f" must be before the horizon {target.time:.10g}, not {given}.",
            "Both count from the outcome's origin: for three more years after the second, give 2 "
            "and a horizon of 5.",
        )
    return target._replace(given=float(given))


def chance_at_risk(family: Family, eta: Floats, parameters: Parameters, target: Target) -> Floats:
    """Each row's chance of being free of every cause at ``target.given``: (rows, draws).

    The population that is still at risk has more of the rows with low hazards, so a mean over it
    weights the rows by this chance.
    """
    if not isinstance(family, Cox) or target.given <= family.start:
        return np.ones(eta.shape[1:])
    earlier = (Target(cause, target.given, target.strata) for cause in family.outputs)
    risk = np.sum([family.mean(eta, parameters, one) for one in earlier], axis=0)
    return np.maximum(1 - risk, np.finfo(float).eps)
