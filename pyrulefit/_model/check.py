"""A failed check as a value, with its table and its form in a model file."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from pyrulefit._data.errors import Either, Parameter, Part, Text, either, parameter, parts_of
from pyrulefit._data.messages import listed

MOST_ROWS_KEPT = 100
LEAVE_OUT = "leave it out" + either("", " with " + parameter("exclude"))


class Check(NamedTuple):
    """A failed check.

    ``problem`` and ``cure`` keep their parameters, so that a command can word them as flags. They
    are saved with the model and printed in reports, so they quote no participant's value or label.
    ``rows`` count from 1 in the table that ``fit`` was given.
    """

    name: str
    problem: str
    cure: str
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()

    @property
    def text(self) -> Text:
        return Text(self.problem, " ", self.cure)

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"problem": _to_json(self.problem), "cure": _to_json(self.cure)}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Check":
        problem, cure = _from_json(entry["problem"]), _from_json(entry["cure"])
        return cls(entry["name"], problem, cure, tuple(entry["columns"]), tuple(entry["rows"]))


def checks_table(checks: Iterable[Check]) -> pd.DataFrame:
    rows = [(c.name, list(c.columns), list(c.rows), str(c.problem), str(c.cure)) for c in checks]
    return pd.DataFrame(rows, columns=["check", "columns", "rows", "problem", "cure"])


def in_rows(numbers: Sequence[int]) -> str:
    return f"in {'rows' if len(numbers) > 1 else 'row'} {listed(numbers)} (from 1)"


def _to_json(text: str) -> list[Any]:
    return [_part_to_json(part) for part in parts_of(text)]


def _part_to_json(part: Part) -> Any:
    if isinstance(part, Either):
        return {"python": _to_json(part.python), "command_line": _to_json(part.command_line)}
    return part._asdict() if isinstance(part, Parameter) else part


def _from_json(entries: list[Any]) -> Text:
    return Text(*map(_part_from_json, entries))


def _part_from_json(entry: Any) -> Part:
    if isinstance(entry, str):
        return entry
    if "python" in entry:
        return Either(_from_json(entry["python"]), _from_json(entry["command_line"]))
    return Parameter(**entry)
