"""The command line. Each command has a file, and imports what is heavy only when it runs."""

import gc
import os
from typing import Any

import click

from ._messages import plain_warnings, printable, with_flags
from .demo import demo
from .doctor import doctor
from .explain import explain
from .fit import fit
from .install_r import install_r
from .predict import predict
from .report import report
from .validate import validate


class _PlainErrors(click.Group):
    """Report a failure as a message and a non-zero exit status, without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with plain_warnings():
                return super().invoke(ctx)
        except click.UsageError as error:
            if printable(error.message) == error.message:
                raise
            raise click.UsageError(printable(error.format_message()), error.ctx) from error
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("PYRULEFIT_TRACEBACK"):
                raise
            raise click.ClickException(printable(_describe(error))) from error


def _describe(error: Exception) -> str:
    refusals = ValueError | TypeError | OSError | RuntimeError | ImportError
    if isinstance(error, refusals | MemoryError | FloatingPointError):
        return with_flags(error)
    # Other errors are not worded for users, and make no sense without their type.
    return f"{error!r}. Set PYRULEFIT_TRACEBACK=1 to see where it arose."


@click.group(cls=_PlainErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pyrulefit")
def main() -> None:
    """Fit rule ensembles and explain them by Shapley values with credible intervals."""
    # Imports and figures make many lasting objects, which frequent collections search in vain.
    gc.set_threshold(100_000)


for command in (demo, report, fit, predict, explain, validate, doctor, install_r):
    main.add_command(command)
