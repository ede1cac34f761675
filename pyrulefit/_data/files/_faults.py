"""The errors and warnings of the file reader, and how they name its options."""

from string import Formatter

from pyrulefit._data.errors import InputError, InputWarning, Parameter, Text, either, joined
from pyrulefit._data.messages import MOST_FAULTS_SHOWN


class _Option(Parameter):
    def __str__(self) -> str:
        return repr(self.name)


def option(name: str) -> Text:
    """An option of ``read_table``: ``'header_row'`` in Python, ``--header-row`` in a command."""
    return Text(_Option(name))


def with_options(template: str, **values: object) -> Text:
    """Fill a template. A field that has no value names an option, as in ``{header_row}``."""
    parts = []
    for literal, field, _, _ in Formatter().parse(template):
        parts.append(literal)
        if field is not None:
            parts.append(str(values[field]) if field in values else option(field))
    return Text(*parts)


def _if_offered(template: str) -> Text:
    """Advice for the commands that choose columns. A fitted model needs all of its own."""
    return either(with_options(template), with_options(template))


OR_EXCLUDE = _if_offered(", or leave the column out with the {exclude} option") + "."
DAMAGED = "It may be cut short, or of another format than its name says."


class ColumnError(InputError):
    """A fault in one column. Those of all columns are reported together."""


class SpellingWarning(InputWarning):
    """Several spellings were read as one level."""


class FaultyColumnsError(InputError):
    """The faults of a file's columns, by name. One round can then mend them all."""

    def __init__(self, file_name: str, faults: dict[str, str]) -> None:
        self.file_name, self.faults = file_name, faults
        problems = list(faults.values())[:MOST_FAULTS_SHOWN]
        if len(faults) > 1:
            advice = _if_offered(" The {columns} option limits reading to those that you need.")
            problems.insert(0, f"{len(faults)} columns cannot be used as they are." + advice)
        super().__init__(f"{file_name}: " + joined("\n- ", problems))

    def __reduce__(self) -> tuple[type, tuple[str, dict[str, str]]]:
        return type(self), (self.file_name, self.faults)
