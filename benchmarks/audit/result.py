"""What the audit of one study found."""

from dataclasses import dataclass, field


@dataclass
class Result:
    """``failures`` has the details under each kind, and ``refusals`` the product's messages.

    ``false_findings`` says of each test of a true null whether it erred. One such error is no
    failure, since they are judged by their rate. ``measures`` are the numbers that were judged.
    """

    seed: int
    check: str
    failures: dict[str, list[str]] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    false_findings: dict[str, bool] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0

    def fail(self, kind: str, detail: str) -> None:
        self.failures.setdefault(kind, []).append(detail)


def is_refusal(error: Exception) -> bool:
    """Whether it is pyrulefit's ``InputError``, a ``ValueError`` that has no public name."""
    return any(kind.__name__ == "InputError" for kind in type(error).__mro__)
