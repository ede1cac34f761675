"""Whether an outcome is numeric or yes/no, and which of its values is the event."""

import re
from typing import Any

import pandas as pd

from pyrulefit._data.files._codes import codes_flag
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import level_label
from pyrulefit._families.family import Family

_EVENT_WORDS = {
    *("yes", "y", "true", "t", "ja", "oui", "si", "sí", "sim"),
    *("case", "cases", "event", "positive", "pos", "present", "abnormal", "affected"),
    *("dead", "died", "death", "deceased", "disease", "diseased", "ill", "sick", "malignant"),
}
_OTHER_WORDS = {
    *("0", "no", "n", "false", "nee", "nein", "non", "não", "not", "none", "never", "without"),
    *("control", "controls", "negative", "neg", "absent", "normal", "unaffected"),
    *("alive", "survived", "censored", "healthy", "benign"),
}


def choose_event(y: pd.Series, event: str | None) -> tuple[pd.Series, Any, str]:
    """The outcome to fit, its event (None if it is numeric), and that choice in words."""
    values = y.dropna().unique().tolist()
    if len(values) < 2:
        held = f"is {level_label(values[0])!r} wherever it is known" if values else "has no values"
        raise ValueError(f"The outcome {y.name!r} {held}. Choose an outcome that varies.")
    if event is None and len(values) > 2:
        if isinstance(y.dtype, pd.CategoricalDtype):
            raise ValueError(
                f"The outcome {y.name!r} has {len(values)} levels: {listed(y.cat.categories)}. "
                f"If any stands for an unknown outcome, give {_flag_for_unknown(y)}. Otherwise "
                "name one with --event to model it against the rest. For a score with labelled "
                "codes, use --numeric."
            )
        return y, None, f"The outcome {y.name!r} is numeric."
    chosen, reason = _usual_event(y, values) if event is None else (_find(y, values, event), "")
    others = [level_label(value) for value in values if value != chosen]
    if len(others) > 1:
        y, chosen = against_the_rest(y, level_label(chosen)), level_label(chosen)
    return (
        y,
        chosen,
        f"The outcome {y.name!r} is yes/no. The event is {level_label(chosen)!r} "
        f"({(y == chosen).sum():,} of {y.count():,} rows), against {listed(others)}.{reason}",
    )


def _flag_for_unknown(y: pd.Series) -> str:
    """Beside a yes and a no, the other levels are the likely gaps."""
    sounds = {level: _sounds_like_event(level) for level in y.cat.categories}
    others = [level for level, sound in sounds.items() if not sound]
    has_both = sorted(filter(None, sounds.values())) == [-1, 1]
    return codes_flag(str(y.name), others if has_both else ["LEVEL"])


def against_the_rest(y: pd.Series, event: str) -> pd.Series:
    labels = y.astype(object).map(level_label, na_action="ignore")
    return labels.where((labels == event) | labels.isna(), f"not {event}")


def as_in_training(y: pd.Series, family: Family) -> pd.Series:
    """Another file's outcome, with the family's own labels if it has any."""
    by_text, event = {level_label(label): label for label in family.classes}, family.event
    if not by_text:
        return y
    texts = y.astype(object).map(level_label, na_action="ignore")
    if f"not {event}" in by_text and not texts.eq(f"not {event}").any():
        return against_the_rest(y, event)
    return texts.map(lambda text: by_text.get(text, text)).astype(object)


def _find(y: pd.Series, values: list[Any], event: str) -> Any:
    for same in (str, str.casefold):
        if matches := [value for value in values if same(level_label(value)) == same(event)]:
            return matches[0]
    raise ValueError(
        f"--event is {event!r}, but the outcome {y.name!r} has the values "
        f"{listed(map(level_label, values))}. Name one of those."
    )


def _usual_event(y: pd.Series, values: list[Any]) -> tuple[Any, str]:
    first, second = (_sounds_like_event(level_label(value)) for value in values)
    if first != second:
        return values[second > first], " --event chooses another."
    rarer = min(values, key=lambda value: ((y == value).sum(), level_label(value)))
    return (
        rarer,
        " It was taken as the event for being the rarer: check it, or choose with --event.",
    )


def _sounds_like_event(label: str) -> int:
    """The first word decides, so that "no event" and "non-smoker" are not events."""
    words = re.findall(r"[^\W\d_]+", label.casefold()) or [label]
    return (words[0] in _EVENT_WORDS) - (words[0] in _OTHER_WORDS)
