"""``pyrulefit doctor``."""

import click

_COLOURS = {"ok": "green", "note": "cyan", "slow": "yellow", "problem": "red"}
_STATUS_WIDTH = 9
_SUBJECT_WIDTH = 12


@click.command()
def doctor() -> None:
    """Check R, its packages and its BLAS, and say how to cure what is wrong.

    The exit status is 1 if something would keep a model from fitting.
    """
    from r_bridge._doctor import examine

    statuses = set()
    for finding in examine():
        statuses.add(finding.status)
        status = click.style(finding.status.ljust(_STATUS_WIDTH), fg=_COLOURS[finding.status])
        detail = finding.detail.replace("\n", "\n" + " " * (_STATUS_WIDTH + _SUBJECT_WIDTH))
        click.echo(status + finding.subject.ljust(_SUBJECT_WIDTH) + detail)
    if "problem" in statuses:
        raise click.exceptions.Exit(1)
