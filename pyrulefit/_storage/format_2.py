"""The migration of a model file from format 2 to format 3."""

from typing import Any

import numpy as np

from pyrulefit._families.binomial import usual_event


def migrated(
    document: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The document and the arrays in format 3."""
    record, params = document["record"], document["params"]
    kind = _kind_of_effects(record["study"])
    # Under "auto", a refit for validation could now compare within clusters, unlike this model.
    effects = "population" if kind == "population" else "auto"
    periods = {"periods": None} if document["family"]["name"] == "cox" else {}
    family = document["family"]
    # The default event was the last label, and a refit for validation must keep it.
    if family["name"] == "binomial" and family["event"] != usual_event(family["classes"]):
        params = params | {"event": family["event"]}
    arrays = arrays | {"profile/net": np.ones(arrays["profile/sd"].shape)}
    return document | {
        "format_version": 3,
        "params": {"effects": effects} | periods | params,
        "record": {"effects": {"kind": kind}} | record,
        "family": _with_steps(document["family"]),
    }, {name: _heights(a) if name.endswith("/baseline_draws") else a for name, a in arrays.items()}


def _with_steps(family: dict[str, Any]) -> dict[str, Any]:
    """The family, with a step of its baseline hazards for each interval of any grid."""
    if "grid" not in family:
        return family
    grid, n_strata = family["grid"], len(family["ends"])
    # The first step is a jump at time 0. How many events each stands for is not known.
    steps = [
        (stratum, output, start, end, 0)
        for output in range(len(family["classes"]) - 1)
        for stratum in range(n_strata)
        for start, end in zip([grid[0], *grid[:-1]], grid, strict=True)
    ]
    kept = {name: value for name, value in family.items() if name != "grid"}
    return kept | {"steps": steps, "grids": [grid] * n_strata}


def _heights(cumulative_hazards: np.ndarray) -> np.ndarray:
    return np.diff(cumulative_hazards, prepend=0).reshape(len(cumulative_hazards), -1)


def _kind_of_effects(study: dict[str, Any]) -> str:
    if not study["n_clusters"]:
        return "independent"
    return "mixed" if study["has_random_intercepts"] else "population"
