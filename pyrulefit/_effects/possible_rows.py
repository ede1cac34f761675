"""Whether setting a predictor, while the others stay as they are, gives rows that can exist."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import InputError, InputWarning, either, parameter
from pyrulefit._data.messages import count, listed
from pyrulefit._data.schema import Schema, level_label
from pyrulefit._effects.values import decoded
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.sample import Sample
from pyrulefit._study.ties import Tie, find_ties

_BY_EXCLUDE = either("", " (" + parameter("exclude") + ")")


def ties_of(fitted: Fitted, given: Floats, column: int) -> list[Tie]:
    """The exposure's ties in the training rows, or another predictor's in the ``given`` rows."""
    schema, record = fitted.ensemble.schema, fitted.record
    if record.assignment is not None and schema.names[column] == record.exposure:
        return record.assignment.ties
    return find_ties(schema, given, column)


def require_possible_rows(
    schema: Schema, ties: Sequence[Tie], given: Floats, column: int, values: Floats
) -> list[InputWarning]:
    """Raise if some row cannot have one of the values, and note rows of a kind never seen.

    ``given`` has the coded rows with their gaps.
    """
    unseen, is_unseen = [], np.zeros(len(given), dtype=bool)
    for tie in ties:
        if not (is_broken := _broken_rows(schema, tie, given, column, values)).any():
            continue
        if _is_binding(tie):
            raise _refusal(schema, tie, schema.names[column])
        unseen.append(tie)
        is_unseen |= is_broken
    if not unseen:
        return []
    problem = (
        f"{_fact(schema, unseen[0], schema.names[column])} Setting {schema.names[column]!r} turns "
        f"{count(int(is_unseen.sum()), 'row')} into combinations that the data do not have, so the "
        "effect for them is an extrapolation."
    )
    return [InputWarning(problem, "If such rows cannot exist, leave them out.")]


def require_free_exposure(fitted: Fitted) -> None:
    """Raise if the exposure cannot change alone in the training rows, before any costly work."""
    record = fitted.record
    for tie in filter(_is_binding, record.assignment.ties if record.assignment else ()):
        raise _refusal(fitted.ensemble.schema, tie, str(record.exposure))


class Comparable(NamedTuple):
    """The rows in which a predictor can change alone, or None, and the ``tie`` that limits them."""

    sample: Sample | None
    tie: Tie | None = None


def comparable_rows(sample: Sample, given: Floats, column: int) -> Comparable:
    """All rows, or those that a tie leaves free, as the exposed are for a dose.

    ``given`` has the rows of ``sample`` with their gaps.
    """
    schema, blocks = sample.schema, sample.study.blocks
    if not (ties := list(filter(_is_binding, find_ties(schema, given, column, blocks)))):
        return Comparable(sample)
    if (tie := ties[0]).kind != "constant":
        return Comparable(None, tie)
    groups, values = (given[:, schema.names.index(name)] for name in tie.columns)
    is_own = tie.columns[0] == schema.names[column]
    rows = np.flatnonzero(tie.has_value(values) if is_own else groups != tie.level)
    if (is_own and tie.is_exclusive) or not sample.population_weights[rows].any():
        return Comparable(None, tie)
    part = sample.take(rows)
    is_tied = any(map(_is_binding, find_ties(schema, given[rows], column, part.study.blocks)))
    return Comparable(None if is_tied else part, tie)


def _is_binding(tie: Tie) -> bool:
    """Whether the relation is structural, and not a chance violation of positivity."""
    return tie.kind != "constant" or tie.is_absence


def _broken_rows(schema: Schema, tie: Tie, given: Floats, column: int, values: Floats) -> Mask:
    """The rows that contradict the tie at one of the values."""
    tied = given[:, [schema.names.index(name) for name in tie.columns]]
    if tie.kind != "constant":
        # Within one step of a function, as within an age group, the predictor is free to move.
        own = given[:, column]
        is_seen = np.isin(values, own)
        if schema.columns[column].is_numeric and not np.isnan(own).all():
            is_seen = (np.nanmin(own) <= values) & (values <= np.nanmax(own))
        is_one_step = (np.fmin.reduce(tied) == np.fmax.reduce(tied)).all()
        return np.full(len(given), not (is_one_step and is_seen.all()))
    if tie.columns[0] == schema.names[column]:
        groups, others = values[None], tied[:, 1:]
    else:
        groups, others = tied[:, :1], values[None]
    is_inside, has_value = groups == tie.level, tie.has_value(others)
    is_known = ~np.isnan(groups) & (~np.isnan(others) | (tie.value is None))
    is_broken = is_inside != has_value if tie.is_exclusive else is_inside & ~has_value
    return (is_broken & is_known).any(axis=1)


def _value_text(schema: Schema, name: str, code: float | None) -> str:
    if code is None:
        return "missing"
    return level_label(decoded(schema.columns[schema.names.index(name)], np.array([code]))[0])


def _fact(schema: Schema, tie: Tie, name: str) -> str:
    if tie.kind == "constant":
        by, other = tie.columns
        value, level = _value_text(schema, other, tie.value), _value_text(schema, by, tie.level)
        return f"{other!r} is {value} in every row where {by!r} is {level}."
    return {
        "derived": f"{listed(tie.columns)} is a function of {name!r}.",
        "source": f"{name!r} is a function of {listed(tie.columns)}.",
        "joint": f"{name!r} is bound by an equation to {listed(tie.columns)}.",
    }[tie.kind]


def _refusal(schema: Schema, tie: Tie, name: str) -> InputError:
    others = listed([other for other in tie.columns if other != name])
    without = f"Fit without {others}" + _BY_EXCLUDE
    cures = {
        "derived": without + ". The model finds curves and thresholds itself.",
        "source": without + f", or without {name!r} to study what it was derived from.",
        "joint": "Leave out" + _BY_EXCLUDE + f" whichever of {others} should change with {name!r}.",
        "constant": without + f" for the effect of {name!r} as a whole, or join the two into one "
        "column, such as a dose that is 0 in the unexposed.",
    }
    if tie.kind == "constant" and tie.columns[1] == name:
        level = _value_text(schema, tie.columns[0], tie.level)
        cures["constant"] = without + f", or leave out the rows where it is {level}."
    return InputError(
        f"{_fact(schema, tie, name)} Changing {name!r} alone would build rows that cannot exist, "
        "so it has no effect with the other predictors held as they are.",
        cures[tie.kind],
    )
