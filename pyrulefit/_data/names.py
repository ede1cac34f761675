"""Column names that differ only in how they were saved."""

from collections.abc import Collection, Iterable
from unicodedata import normalize


def tidy_name(name: str) -> str:
    """A name as the header of a text file or a sheet gives it: on one line, with single spaces."""
    return normalize("NFC", " ".join(name.split()))


def respelt_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """For each wanted name that is absent, the one other name that is the same when tidied."""
    wanted, known = list(wanted), set(present)
    absent = [name for name in wanted if name not in known]
    spare: dict[str, list[str]] = {}
    for name in known.difference(wanted) if absent else ():
        spare.setdefault(tidy_name(name), []).append(name)
    found = {name: spare.pop(tidy_name(str(name)), []) for name in absent}
    return {name: matches[0] for name, matches in found.items() if len(matches) == 1}
