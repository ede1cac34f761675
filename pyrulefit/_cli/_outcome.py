"""Which family an outcome gets, and which of its values is the event."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from pyrulefit._data.files._codes import codes_flag
from pyrulefit._data.label_words import event_by_words, sounds_like_event
from pyrulefit._data.messages import count, listed
from pyrulefit._data.schema import level_label
from pyrulefit._estimators.base import RuleFitModel
from pyrulefit._estimators.classifier import RuleFitClassifier
from pyrulefit._estimators.regressor import RuleFitRegressor
from pyrulefit._estimators.survival import RuleFitSurvival
from pyrulefit._families import FOR_NUMBERS
from pyrulefit._families.binomial import usual_event
from pyrulefit._families.family import Family, Feature
from pyrulefit._families.labels import sorted_labels
from pyrulefit._families.survival.cox import MOST_CAUSES
from pyrulefit._families.survival.follow_up import FollowUp


class Choice(NamedTuple):
    """The outcome to fit, the estimator for it, and that choice in words."""

    y: pd.Series
    model: RuleFitModel
    words: str


def choose_outcome(y: pd.Series, flags: Mapping[str, Any]) -> Choice:
    values, family, event = y.dropna().unique().tolist(), flags["family"], flags["event"]
    if flags["time"] is not None and values:
        return _as_status(y, values, flags["time"], event)
    if len(values) < 2:
        held = f"is {level_label(values[0])!r} wherever it is known" if values else "has no values"
        raise ValueError(f"The outcome {y.name!r} {held}. Choose an outcome that varies.")
    if family == "auto":
        family = _usual_family(y, len(values), flags)
    if family in FOR_NUMBERS:
        return _as_number(y, family, flags["person_time"])
    if family == "binomial":
        return _as_yes_no(y, values, event)
    kind = (
        "has ordered classes, from low to high" if family == "ordinal" else "has unordered classes"
    )
    return Choice(y, RuleFitClassifier(family=family), f"The outcome {y.name!r} {kind}.")


def describe_classes(family: Family, y: pd.Series | pd.DataFrame) -> str:
    """How many rows have each class, or each cause and censoring. Empty for other outcomes."""
    coded = family.code(y)
    if family.event is None:
        sizes = [
            f"{label!r} ({members.sum():,})"
            for label, members in family.rows_by_class(coded).items()
        ]
        reference = " The first is the reference." if family.n_outputs > 1 else ""
        return f"Classes and their rows: {', '.join(sizes)}.{reference}" if sizes else ""
    if not isinstance(y, pd.DataFrame):
        return ""
    censored, event, *others = (
        None
        if label is None
        else f"{level_label(label)!r} ({count((FollowUp.of(coded).cause == code).sum(), 'row')})"
        for code, label in enumerate(family.classes)
    )
    competing = f" Competing causes: {', '.join(map(str, others))}." if others else ""
    return f"The event is {event}. Censored: {censored or 'no row'}.{competing}"


def _usual_family(y: pd.Series, n_values: int, flags: Mapping[str, Any]) -> str:
    if flags["person_time"] is not None:
        return "poisson"
    if n_values == 2 or flags["event"] is not None:
        return "binomial"
    if not isinstance(y.dtype, pd.CategoricalDtype):
        return "gaussian"
    if y.cat.ordered:
        return "ordinal"
    # A third level is more often a gap, or one of ordered classes, than an unordered class.
    raise ValueError(
        f"The outcome {y.name!r} has {n_values} levels: {listed(y.cat.categories)}. "
        f"If any stands for an unknown outcome, give {_flag_for_unknown(y)}. Otherwise "
        "name one with --event to model it against the rest, list them from low to high in "
        "--ordered, or give --family multinomial. For a score with labelled codes, use --numeric."
    )


def _as_status(y: pd.Series, values: list[Any], time: str, event: str | None) -> Choice:
    if len(values) > MOST_CAUSES + 1:
        raise ValueError(
            f"With --time, --outcome is the status, such as 1 for the event and 0 for censored, "
            f"but {y.name!r} has {len(values):,} values. If it is the time, give it as --time."
        )
    model = RuleFitSurvival(event=None if event is None else _find(y, values, event))
    return Choice(y, model, f"The outcome is the time to an event: {time!r}, with {y.name!r}.")


def _as_number(y: pd.Series, family: str, person_time: str | None) -> Choice:
    if isinstance(y.dtype, pd.CategoricalDtype):
        asked = "--person-time" if person_time else f"--family {family}"
        raise ValueError(
            f"{asked} needs numbers, but the outcome {y.name!r} has the levels "
            f"{listed(y.cat.categories)}. Recode it, as 0 and 1 for an event. If those are labels "
            "of numbers, name it in --numeric."
        )
    kind = "numeric" if family == "gaussian" else f"fitted by the {family} family"
    if person_time:
        kind += f", as a rate for each unit of {person_time!r}"
    return Choice(y, RuleFitRegressor(family=family), f"The outcome {y.name!r} is {kind}.")


def _as_yes_no(y: pd.Series, values: list[Any], event: str | None) -> Choice:
    if event is None and len(values) > 2:
        raise ValueError(
            f"The outcome {y.name!r} has the values {listed(map(level_label, values))}, and "
            "--family binomial takes two. Name one with --event to model it against the rest."
        )
    chosen, reason = _usual_event(y, values) if event is None else (_find(y, values, event), "")
    others = [level_label(value) for value in values if value != chosen]
    if len(others) > 1:
        y, chosen = against_the_rest(y, level_label(chosen)), level_label(chosen)
    return Choice(
        y,
        RuleFitClassifier(event=chosen),
        f"The outcome {y.name!r} is yes/no. The event is {level_label(chosen)!r} "
        f"({(y == chosen).sum():,} of {y.count():,} rows), against {listed(others)}.{reason}",
    )


def _flag_for_unknown(y: pd.Series) -> str:
    """The flag that marks the likely gaps: beside a yes and a no, the other levels."""
    sounds = {level: sounds_like_event(level) for level in y.cat.categories}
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


def class_named(family: Family, event: str) -> Any:
    """The label of the model's class or cause that --event names."""
    if not family.classes:
        raise ValueError(f"There is no --event for {family.words.outcome}. Leave it out.")
    labels = family.outputs if family.supports(Feature.TIME) else family.classes
    if matches := _matches(labels, event):
        return matches[0]
    raise ValueError(
        f"--event is {event!r}, but the model has {listed(map(level_label, labels))}. Name one of "
        "those."
    )


def _matches(values: Sequence[Any], event: str) -> list[Any]:
    """The values with that text, or failing those, with it in another letter case."""
    exact = [value for value in values if level_label(value) == event]
    return exact or [value for value in values if level_label(value).casefold() == event.casefold()]


def _find(y: pd.Series, values: list[Any], event: str) -> Any:
    if matches := _matches(values, event):
        return matches[0]
    raise ValueError(
        f"--event is {event!r}, but the outcome {y.name!r} has the values "
        f"{listed(map(level_label, values))}. Name one of those."
    )


def _usual_event(y: pd.Series, values: list[Any]) -> tuple[Any, str]:
    """The estimator's own default event, if the labels' words or else their counts agree."""
    usual, position = usual_event(sorted_labels(values).tolist()), event_by_words(values)
    rarer = min(values, key=lambda value: ((y == value).sum(), level_label(value)))
    if usual != (rarer if position is None else values[position]):
        first, second = (
            f"{level_label(value)!r} ({count((y == value).sum(), 'row')})"
            for value in sorted_labels(values).tolist()
        )
        raise ValueError(
            f"The outcome {y.name!r} has the values {first} and {second}, and either could be the "
            "event. Name it with --event, since the other choice inverts every odds ratio."
        )
    if position is not None:
        return usual, " --event chooses another."
    return (
        usual,
        " It was taken as the event for being the rarer: check it, or choose with --event.",
    )
