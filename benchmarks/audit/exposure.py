"""What a contrast gives beside the estimate: the other methods, the overlap and its refusals."""

from typing import Any

import numpy as np

from benchmarks.audit.probe import Probe
from benchmarks.audit.result import Result, is_refusal
from benchmarks.studies.simulate import RandomStudy
from benchmarks.studies.spec import Spec
from pyrulefit import contrast

_POOR_OVERLAP = 0.1
_METHODS = ["crude", "regression", "rule ensemble"]


def check_exposure(
    spec: Spec, study: RandomStudy, probe: Probe, model: Any, result: Result
) -> None:
    options = {"measure": "conditional", "output": probe.output}
    _check_refusal(model, probe, options, result)
    if (name := spec.exposure) not in probe.values:
        return
    options["values"] = probe.values[name]
    try:
        table = contrast(model, study.X, name, y=study.y, **options).table
    except ValueError as error:
        if not is_refusal(error):
            raise
        result.refusals.append(f"contrast with y: {error}")
        return
    if table["method"].tolist() != _METHODS:
        result.fail("methods of a contrast", str(table["method"].tolist()))
    result.measures["extrapolated"] = share = table["extrapolated"].iloc[-1]
    # A few clusters' own values can be out of balance by chance.
    is_balanced = spec.design == "trial" and not spec.has("cluster_level")
    if not 0 <= share <= (_POOR_OVERLAP if is_balanced else 1):
        result.fail("overlap", f"{share:.0%} of the rows lack counterparts")
    _check_cells(model, study, name, options, table["estimate"].iloc[-1], result)


def _check_refusal(model: Any, probe: Probe, options: dict[str, Any], result: Result) -> None:
    """With ``x2`` made the cube of ``x1``, that cannot be set alone."""
    if "x1" not in probe.values:
        return
    rows = probe.rows.assign(x2=probe.rows["x1"] ** 3)
    try:
        contrast(model, rows, "x1", values=probe.values["x1"], **options, **probe.averaging)
    except ValueError as error:
        if not is_refusal(error):
            raise
    else:
        result.fail("impossible rows", "x1 was set while its cube stayed as it was")


def _check_cells(
    model: Any, study: RandomStudy, name: str, options: dict[str, Any], whole: float, result: Result
) -> None:
    """The effect over all rows is a mean of those in the cells of two crossed columns."""
    labels = np.random.default_rng(0).integers([2, 3], size=(len(study.X), 2))
    table = study.X.assign(half=labels[:, 0], third=labels[:, 1])
    cells = contrast(model, table, name, by=["half", "third"], **options).table["estimate"]
    slack = 1e-9 * abs(whole)
    if not cells.min() - slack <= whole <= cells.max() + slack:
        result.fail("crossed subgroups", f"{whole:.4g} is outside {cells.round(4).tolist()}")
