"""Matching columns by name, whatever the names' type and however a library has rewritten them."""

from collections.abc import Sequence
from typing import Any

from pyrulefit._data.messages import count, listed


def positions_by_name(
    labels: Sequence[Any] | None, wanted: Sequence[Any] | None, role: str
) -> list[int] | None:
    """Where each wanted column stands among ``labels``, or None if only the order can tell."""
    if labels is None or wanted is None:
        return None
    as_written = {str(label): position for position, label in enumerate(labels)}
    as_rewritten: dict[str, int | None] = {}
    for position, label in enumerate(labels):
        key = _rewritten(label)
        as_rewritten[key] = None if key in as_rewritten else position
    found = [as_written.get(str(name), as_rewritten.get(_rewritten(name))) for name in wanted]
    positions = [position for position in found if position is not None]
    if len(set(positions)) == len(wanted):
        return positions
    unrelated = not positions and _has_text(labels) != _has_text(wanted)
    if unrelated or _is_numbering(labels) or _is_numbering(wanted):
        return None
    absent = [
        name
        for name, position in zip(wanted, found, strict=True)
        if position is None or (str(name) not in as_written and positions.count(position) > 1)
    ]
    raise ValueError(
        f"{role} lacks {count(len(absent), 'column')}: {listed(absent)}. Add or rename to match."
    )


def check_width(n_columns: int, names: Sequence[Any], role: str) -> None:
    if n_columns != len(names):
        raise ValueError(
            f"{role} has {count(n_columns, 'column')}, but {len(names)} are expected: "
            f"{listed(names)}."
        )


def _rewritten(label: Any) -> str:
    """XGBoost joins the levels of a MultiIndex, and LightGBM writes a space as an underscore."""
    text = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    return text.replace(" ", "_")


def _has_text(labels: Sequence[Any]) -> bool:
    return any(isinstance(label, str) for label in labels)


def _is_numbering(labels: Sequence[Any]) -> bool:
    """Whether these are the labels that pandas gives to columns without names."""
    return not _has_text(labels) and list(labels) == list(range(len(labels)))
