"""Errors and warnings that hold their problem, their cure and the parameters they name.

Python and the command line each word a parameter in their own way. Join it to the text with
``+``, since an f-string would keep only Python's wording:

>>> error = InputError("X has gaps.", "Fit with " + parameter("missing", "drop") + ".")
>>> print(error)
X has gaps. Fit with missing="drop".
>>> error.parameters
[Parameter(name='missing', value='drop')]

The command line prints ``--missing drop``. A flag that is not named after its parameter needs a
line in ``_cli/_messages.py``. ``messages.warn(problem, cure)`` warns in the same way, and
``prefixed("In fold 2: ", error)`` quotes one error in another.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Parameter(NamedTuple):
    """A parameter that a message names, with the value that it suggests, if any."""

    name: str
    value: Any = None

    def __str__(self) -> str:
        shown = f'"{self.value}"' if isinstance(self.value, str) else repr(self.value)
        return self.name if self.value is None else f"{self.name}={shown}"


class Either(NamedTuple):
    """A clause that differs between Python and the command line."""

    python: str
    command_line: str

    def __str__(self) -> str:
        return str(self.python)


Part = str | Parameter | Either


class Text(str):
    """A string in Python's wording, which keeps the parts that it was joined from."""

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> "Text":
        text = super().__new__(cls, "".join(map(str, parts)))
        text.parts = tuple(part for given in parts for part in parts_of(given))
        return text

    def __add__(self, other: str) -> "Text":
        return Text(self, other)

    def __radd__(self, other: str) -> "Text":
        return Text(other, self)


def parameter(name: str, value: Any = None) -> Text:
    """``name`` or ``name=value`` in Python, and its flag on the command line."""
    return Text(Parameter(name, value))


def either(python: str, command_line: str) -> Text:
    """A clause in two wordings. A command omits it if it lacks a flag that the clause names."""
    return Text(Either(python, command_line))


def joined(separator: str, texts: Iterable[str]) -> Text:
    """Like ``separator.join(texts)``, which would keep only Python's wording."""
    return Text(*[part for text in texts for part in (separator, text)][1:])


def parts_of(text: Part) -> tuple[Part, ...]:
    return text.parts if isinstance(text, Text) else (text,)


def parameters_in(text: str) -> list[Parameter]:
    found = []
    for part in parts_of(text):
        if isinstance(part, Either):
            found += parameters_in(part.command_line)
        elif isinstance(part, Parameter):
            found.append(part)
    return found


class _Advice(Exception):
    def __init__(self, problem: str, cure: str = "") -> None:
        self.problem, self.cure = problem, cure
        super().__init__(str(self.text))

    @property
    def text(self) -> Text:
        return Text(self.problem, " " if self.cure else "", self.cure)

    @property
    def parameters(self) -> list[Parameter]:
        return parameters_in(self.text)


class InputError(_Advice, ValueError):
    """Data or a setting that cannot be used: the ``problem``, and its ``cure``."""


class InputWarning(_Advice, UserWarning):
    """Data or a result that is suspect: the ``problem``, and its ``cure``."""


def text_of(error: BaseException | str) -> str:
    """The message of any error or warning, with its parameters if it has any."""
    if isinstance(error, str):
        return error
    if isinstance(error, _Advice):
        return error.text
    # Another kind, such as a MemoryError, may have been given a Text, which str() would flatten.
    is_text = len(error.args) == 1 and isinstance(error.args[0], Text)
    return error.args[0] if is_text else str(error)


def prefixed(prefix: str, error: Exception) -> InputError:
    """The same error with a prefix, such as the name of a file."""
    if isinstance(error, InputError):
        return InputError(prefix + error.problem, error.cure)
    return InputError(prefix + text_of(error))
