"""The migration of a model file from format 2 to format 3."""

from typing import Any


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    """The document in format 3, whose arrays are the same."""
    record, params = document["record"], document["params"]
    kind = _kind_of_effects(record["study"])
    # Under "auto", a refit for validation could now compare within clusters, unlike this model.
    effects = "population" if kind == "population" else "auto"
    return document | {
        "format_version": 3,
        "params": {"effects": effects} | params,
        "record": {"effects": {"kind": kind}} | record,
    }


def _kind_of_effects(study: dict[str, Any]) -> str:
    if not study["n_clusters"]:
        return "independent"
    return "mixed" if study["has_random_intercepts"] else "population"
