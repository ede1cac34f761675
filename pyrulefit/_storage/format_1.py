"""The migration of a model file from format 1 to format 2."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_RULE_SOURCES = {
    "ScreenedRules": "auto",
    "ConditionalTrees": "conditional",
    "BoostedTrees": "boosted",
    "RandomForest": "forest",
    "SmoothingForest": "smoothing",
    "GivenRules": "given",
}


def migrated(document: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The document in format 2, as that of a model without tests, checks or terms' sources."""
    record = dict(document["record"])
    classes, event = record.pop("classes"), record.pop("event")
    record |= {
        "study": {"n_clusters": 0},
        "methods": _methods(record["rules"], record["shrinkage"], classes),
    }
    rule_sets = [
        entry | {"auxiliary": ["sigma"] if len(arrays[f"rule_sets/{k}/sigma_draws"]) else []}
        for k, entry in enumerate(document["rule_sets"])
    ]
    family = {"name": "binomial" if classes else "gaussian", "classes": classes, "event": event}
    added: dict[str, Any] = {
        "unseen_levels": "raise",
        "other_outputs": [],
        "noise": None,
        "has_evidence": False,
        "checks": None,
        "sources": None,
    }
    changed = {"format_version": 2, "record": record, "rule_sets": rule_sets, "family": family}
    return added | document | changed


def _methods(rules: list[str], shrinkage: str, classes: Sequence[Any]) -> dict[str, Any]:
    """The record's ``methods``, from the text of the calls, which is all that format 1 has."""
    name = shrinkage.partition("(")[0]
    prior = {"Lasso": "lasso", "InformativeHorseshoe": "informative"}.get(name, "horseshoe")
    route = "augmentation" if classes else "gibbs"
    if name == "Lasso":
        route = "glmnet"
    elif name == "LargeSampleHorseshoe":
        route = "expansion"
    elif "variational" in shrinkage:
        route = "variational"
    sources = [_RULE_SOURCES.get(text.partition("(")[0], "given") for text in rules]
    return {"rule_sources": sources, "prior": prior, "route": route}
