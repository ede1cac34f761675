"""What the words of a label say: that it is an event, a gap, or a step of a usual scale."""

import re
from collections.abc import Sequence
from typing import Any

from pyrulefit._data.schema import level_label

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
_LIKE_A_GAP = re.compile(
    r"unknown|missing|refused|declined|(?:don.?t|do not) know|no answer"
    r"|not (?:known|stated|answered|recorded|reported)",
    re.IGNORECASE,
)
# Each scale runs from low to high. Labels between two commas are alternatives.
_SCALES = (
    "none|no|absent|normal, minimal|trace, mild|slight|some|light, moderate, "
    "marked|severe|heavy, very severe|extreme|critical",
    "none|no, very low, low, medium|middle|mid|moderate|intermediate|normal|average, "
    "high, very high",
    "very poor|very bad, poor|bad, fair|average|moderate, good, very good|vgood, excellent",
    "never, rarely|seldom, sometimes|occasionally, often|frequently|usually, very often, always",
    "never, yearly, monthly, weekly, daily",
    "strongly disagree, disagree, somewhat disagree, neutral|neither|undecided, somewhat agree, "
    "agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "much worse, worse, same|unchanged|no change, better|improved, much better|much improved",
    "underweight, normal|normal weight|healthy, overweight, obese",
    "small, medium, large",
    "none, primary, secondary, tertiary|higher|university",
)
_NUMBERED = re.compile(r"\d|\b(?:[a-z]|[ivx]+[a-c]?)\b", re.IGNORECASE)


def sounds_like_event(label: Any) -> int:
    """1 for a word such as "yes", -1 for one such as "no", and else 0.

    The first word decides, so that "no event" and "non-smoker" are not events.
    """
    text = level_label(label)
    words = re.findall(r"[^\W\d_]+", text.casefold()) or [text]
    return (words[0] in _EVENT_WORDS) - (words[0] in _OTHER_WORDS)


def event_by_words(labels: Sequence[Any]) -> int | None:
    """Which of two labels is the event, if their words tell."""
    first, second = map(sounds_like_event, labels)
    return None if first == second else int(second > first)


def sounds_like_gap(label: Any) -> bool:
    return bool(_LIKE_A_GAP.fullmatch(str(label)))


def order_by_words(labels: Sequence[Any]) -> list[Any] | None:
    """The labels from low to high, if all are steps of one usual scale."""
    texts = [" ".join(re.split(r"[\s_-]+", str(label).casefold().strip())) for label in labels]
    for scale in _SCALES:
        ranks = {word: k for k, step in enumerate(scale.split(", ")) for word in step.split("|")}
        if ranks.keys() >= set(texts):
            return [labels[k] for k in sorted(range(len(texts)), key=lambda k: ranks[texts[k]])]
    return None


def is_only_alphabetical(labels: Sequence[Any]) -> bool:
    """Whether three or more words are in alphabetical order, and nothing shows that it is meant."""
    labels = list(labels)
    if len(labels) < 3 or not all(isinstance(label, str) for label in labels):
        return False
    if labels not in (sorted(labels), sorted(labels, key=str.casefold)):
        return False
    is_numbered = all(map(_NUMBERED.search, labels))
    return not is_numbered and order_by_words(labels) not in (labels, labels[::-1])
