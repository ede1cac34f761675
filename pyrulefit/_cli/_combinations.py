"""Which flags go together. These checks need no data, and so come first."""

from typing import Any

import click

from ._options import COUNT_FAMILIES, flag_of

_NEEDS = {
    "entry": ("time", "the column with the time of the event or of censoring"),
    "id": ("time", "since it joins intervals of follow-up. For other outcomes, use --cluster"),
    "baseline_strata": ("time", "since only a survival model has a baseline hazard"),
    "periods": ("time", "since only a survival model has periods of follow-up"),
    "horizon": ("time", "since only a survival model has risks by a time"),
}


def check_combinations(flags: dict[str, Any]) -> None:
    """Refuse the flags of a fit that contradict one another, or that would do nothing."""
    given = {name for name, value in flags.items() if value not in (None, ())}
    family = flags["family"]
    for name, (needed, reason) in _NEEDS.items():
        if name in given and needed not in given:
            raise click.UsageError(f"{flag_of(name)} needs {flag_of(needed)}, {reason}.")
    if flags["effects"] == "within" and "cluster" not in given:
        raise click.UsageError("--effects within needs --cluster, whose rows it compares.")
    if {"time", "person_time"} <= given:
        raise click.UsageError(
            "Give only one of --time, for a time to an event, and --person-time, for a rate."
        )
    if family == "cox" and "time" not in given:
        raise click.UsageError(
            "--family cox needs --time, the column with the time of the event or of censoring. "
            "--outcome says which of those it was."
        )
    if "time" in given and family not in ("auto", "cox"):
        cure = "For a rate, give that column as --person-time" if family in COUNT_FAMILIES else ""
        raise click.UsageError(
            f"--time makes a survival model, and there is none with --family {family}. "
            f"{cure or 'Leave out one of them'}."
        )
    if "person_time" in given and family not in ("auto", *COUNT_FAMILIES):
        raise click.UsageError(
            f"--person-time is for a rate, and there is none with --family {family}. Use poisson "
            "or negative_binomial."
        )
    if "event" in given and ("person_time" in given or family not in ("auto", "binomial", "cox")):
        rival = "--person-time" if "person_time" in given else f"--family {family}"
        raise click.UsageError(
            f"--event is for a yes/no or survival outcome, and has no use with {rival}."
        )
