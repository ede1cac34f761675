"""Saying which effect a table or a plot shows, in a study with clusters."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

from pyrulefit._data.messages import listed
from pyrulefit._study.effects import MIXED, Effects

_Key = TypeVar("_Key", bound=Hashable)


def effect_labels(effects: Effects, members: Mapping[_Key, Iterable[str]]) -> dict[_Key, str]:
    """The comparison behind each term, pair or group of predictors. Empty without clusters."""
    if effects.kind == "independent":
        return {}
    found = {key: {str(effects.label(name)) for name in names} for key, names in members.items()}
    return {key: labels.pop() if len(labels) == 1 else MIXED for key, labels in found.items()}


def effects_sentence(labels: Mapping[str, str]) -> str:
    """A sentence that says which effect each name has, or "" if there are no labels."""
    names: dict[str, list[str]] = {}
    for name, label in labels.items():
        names.setdefault(label, []).append(name)
    if not names:
        return ""
    *rarer, usual = sorted(names, key=lambda label: len(names[label]))
    if not rarer:
        return f"The effect is {usual}." if len(labels) == 1 else f"Effects are {usual}."
    parts = [f"{label} for {listed(names[label], quote=False)}" for label in rarer]
    rest = "the others" if len(names[usual]) > 1 else names[usual][0]
    return f"Effects are {'; '.join(parts)}; and {usual} for {rest}."


def matching_sentences(effects: Effects, n_sets: int) -> str:
    """Sentences that say that a study was analysed as matched, or "" if it was not."""
    if effects.kind != "matched":
        return ""
    return (
        f"The rows were analysed as {n_sets:,} matched sets, by the conditional likelihood, since "
        "no set holds more than one case. That gives odds ratios and no risks."
    )


def matched_on_sentence(effects: Effects, labels: Mapping[str, str]) -> str:
    """A sentence on the predictors that matched sets absorb, or "" if there are none."""
    if effects.kind != "matched" or not effects.absorbed:
        return ""
    names = listed([labels.get(name, name) for name in effects.absorbed], quote=False)
    return (
        "What is constant within the matched sets is adjusted for, and can modify other effects, "
        f"but its own effect is not estimable: {names}."
    )
