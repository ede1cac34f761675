"""The values of flags: ``a,b``, ``column=a,b``, and several of those in one."""

import csv
import re
from collections.abc import Iterable

import click

from pyrulefit._cli._options import flag_of
from pyrulefit._data.files._options import known_names

# A code such as <=5 or age>=65 is not the start of another column.
_LIKE_A_COLUMN = re.compile(r'([^=,"]*[^\W\d][^=,"]*)(?<![<>])=')


def items(values: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """Repeated and comma-separated values as one list. A known name is never split."""
    whole = sorted((name for name in known if "," in name or '"' in name), key=len, reverse=True)
    known_item = re.compile(rf"(^|,)\s*({'|'.join(map(re.escape, whole)) or '(?!)'})\s*(?=,|$)")

    def quoted(match: re.Match[str]) -> str:
        return '{}"{}"'.format(match[1], match[2].replace('"', '""'))

    lines = (known_item.sub(quoted, value) for value in values)
    return [
        item.strip() for line in lines for item in next(csv.reader([line], skipinitialspace=True))
    ]


def by_column(flag: str, values: Iterable[str], names: list[str]) -> list[tuple[str | None, str]]:
    """Split ``x,a=1,2,b=3`` into (None, "x"), ("a", "1,2") and ("b", "3").

    A column's name may itself hold ``=`` or a comma.
    """
    longest_first = sorted(names, key=len, reverse=True)
    return [
        part
        for value in values
        for part in ([(None, value)] if value in names else _parts(flag, value, longest_first))
    ]


def _parts(flag: str, value: str, names: list[str]) -> list[tuple[str | None, str]]:
    parts: list[tuple[str | None, str]] = []
    column, start = None, 0
    for comma in re.finditer(r"^|,\s*", value):
        before, rest = value[start : comma.start()], value[comma.end() :]
        if comma.start() < start or before.count('"') % 2 or before.count("(") > before.count(")"):
            continue
        if name := next((name for name in names if rest.startswith(f"{name}=")), None):
            parts.append((column, before))
            column, start = name, comma.end() + len(name) + 1
        elif unknown := _LIKE_A_COLUMN.match(rest):
            is_prose = flag == "label" and " " in comma[0]
            known_names(flag, [] if is_prose else unknown[1], names)
    parts.append((column, value[start:]))
    return [(column, text) for column, text in parts if column is not None or text]


def values_of(flag: str, listing: str, names: list[str]) -> list[str]:
    """The codes or levels in a listing. A column's name among them is refused as a slip."""
    values = items([listing])
    if strays := [value for value in values if value in names and f'"{value}"' not in listing]:
        option = flag_of(flag)
        raise click.UsageError(
            f"{option} lists {strays[0]!r} as a value, but that is a column. Give it its own "
            f"{option}, or put it in double quotes if it is a value too."
        )
    return values
