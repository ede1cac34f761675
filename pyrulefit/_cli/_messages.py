"""What the commands say in the terminal, in the words of the command line."""

import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from pyrulefit._cli._options import flag_of
from pyrulefit._data.errors import Either, Parameter, parameters_in, parts_of, text_of

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Any other parameter has the flag of its own name.
_FLAGS = {
    "X": "The file",
    "background_weights": "--weights",
    "clusters": "--cluster",
    "method": "--set shrinkage__method",
    "modifiers": "--by",
    "n_jobs": "--jobs",
    "n_rule_sets": "--rule-sets",
    "noise": "--set noise",
    "offset": "--person-time",
    "output": "--event",
    "random_state": "--seed",
    "sample_weight": "--weights",
    "thin": "--set shrinkage__thin",
    "time": "--horizon",
    "unseen_levels": "--set unseen_levels",
}


def with_flags(message: BaseException | str) -> str:
    """A message of the library, with flags in place of its parameters."""
    return _worded(text_of(message))


def _worded(text: str) -> str:
    words = []
    for part in parts_of(text):
        if isinstance(part, Parameter):
            words.append(_setting(part))
        elif not isinstance(part, Either):
            words.append(part)
        elif all(_is_offered(name) for name, _ in parameters_in(part.command_line)):
            words.append(_worded(part.command_line))
    return "".join(words)


def _flag(name: str) -> str:
    return _FLAGS.get(name, flag_of(name))


def _setting(parameter: Parameter) -> str:
    """The flag with its value, as it is typed in a shell."""
    flag, value = _flag(parameter.name), parameter.value
    if value is None or value is True:
        return flag
    if value is False:
        return "--no-" + flag.removeprefix("--")
    return flag + ("=" if flag.startswith("--set ") else " ") + shlex.quote(_listing(value))


def _listing(value: Any) -> str:
    if isinstance(value, dict):
        return ",".join(f"{column}={_listing(items)}" for column, items in value.items())
    if isinstance(value, list | tuple):
        return ",".join(f'"{item}"' if "," in item else item for item in map(str, value))
    return str(value)


def _is_offered(name: str) -> bool:
    """Whether the running command has the flag for a parameter."""
    root = click.get_current_context().find_root()
    command = root.command
    if isinstance(command, click.Group):
        command = command.commands.get(root.invoked_subcommand or "", command)
    flag = _flag(name).split()[0]
    return any(flag in (*option.opts, *option.secondary_opts) for option in command.params)


def printable(text: str) -> str:
    """The text with its control characters spelt out, since a terminal would obey them."""
    return _CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], text)


def echo(text: str = "", *, err: bool = False) -> None:
    """Print text that may hold a name or a value from the user's files."""
    click.echo(printable(text), err=err)


def say(message: str) -> None:
    """Print progress or a choice on stderr, unless --quiet was given."""
    if not is_quiet():
        echo(message, err=True)


def say_stage(message: str) -> None:
    """Print a stage's name in a log. A terminal gets a progress bar instead."""
    if not sys.stderr.isatty():
        say(message)


def verbosity() -> bool | str:
    return False if is_quiet() else "auto"


def is_quiet() -> bool:
    return click.get_current_context().meta.get("quiet", False)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each warning once, as one line, even under --quiet."""
    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := with_flags(message)) not in shown:
            shown.add(text)
            echo(f"Warning: {text}", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
