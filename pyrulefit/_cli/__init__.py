"""The command line. Each command has a file, and imports what is heavy only when it runs."""

import os
from typing import Any

import click

from .doctor import doctor
from .install_r import install_r


class _PlainErrors(click.Group):
    """Report a failure as a message and a non-zero exit status, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("PYRULEFIT_TRACEBACK"):
                raise
            raise click.ClickException(_describe(error)) from error


def _describe(error: Exception) -> str:
    if isinstance(error, ValueError | TypeError | OSError | RuntimeError | ImportError):
        return str(error)
    # Other errors are not worded for users, and make no sense without their type.
    return f"{error!r}. Set PYRULEFIT_TRACEBACK=1 to see where it arose."


@click.group(cls=_PlainErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pyrulefit")
def main() -> None:
    """Fit rule ensembles and explain them by Shapley values with credible intervals."""


main.add_command(doctor)
main.add_command(install_r)
