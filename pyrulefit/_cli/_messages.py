"""What the commands say on stderr, in the words of the command line."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

_OPTION_NAMES = re.compile(r"\b([Tt]he) ((?:'[a-z_]+'(?:, | or | and )?)+) (options?)\b")
_SETTING = re.compile(r'\b(missing|shrinkage)="([a-z]+)"')
_REWORDED = {
    "X has ": "The file has ",
    "X lacks ": "The file lacks ",
    "unpenalized names ": "--unpenalized names ",
    "out of unpenalized": "out of --unpenalized",
    "n_rule_sets": "--rule-sets",
    'method="gibbs"': "--set shrinkage__method=gibbs",
    ". Leave it out, or group": ". Leave it out with --exclude, or group",
    "baseline, or leave it out.": "baseline, or leave it out with --exclude.",
    "(NaN). Leave it out.": "(NaN). Leave it out with --exclude.",
    "thin or draws.": "thin, as with --set shrinkage__thin=4.",
    "go without validation": "go without, by --no-validation",
}


def with_flags(message: str) -> str:
    """A message of the library, with flags in place of its parameters."""

    def flags(match: re.Match[str]) -> str:
        names = re.sub(r"'([a-z_]+)'", r"--\1", match[2]).replace("_", "-")
        return f"{match[1]} {names} {match[3]}"

    message = _SETTING.sub(r"--\1 \2", _OPTION_NAMES.sub(flags, message))
    for library, command_line in _REWORDED.items():
        message = message.replace(library, command_line)
    return message


def say(message: str) -> None:
    """Progress and choices, unless --quiet was given."""
    if not is_quiet():
        click.echo(message, err=True)


def is_quiet() -> bool:
    return click.get_current_context().meta.get("quiet", False)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each warning once, as one line, even under --quiet."""
    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := with_flags(str(message))) not in shown:
            shown.add(text)
            click.echo(f"Warning: {text}", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
