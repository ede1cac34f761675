"""Bringing the contents of an older model file up to the current format."""

from collections.abc import Sequence
from typing import Any

_RULE_SOURCES = {
    "ScreenedRules": "auto",
    "ConditionalTrees": "conditional",
    "BoostedTrees": "boosted",
    "RandomForest": "forest",
    "SmoothingForest": "smoothing",
    "GivenRules": "given",
}


def methods_from_text(rules: list[str], shrinkage: str, classes: Sequence[Any]) -> dict[str, Any]:
    """Format 1 recorded its methods only as the calls that made them."""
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
