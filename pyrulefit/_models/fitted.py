"""Everything that a fit leaves behind, and that a saved model holds."""

from dataclasses import dataclass, field
from typing import Any

from pyrulefit._data.schema import level_label
from pyrulefit._models.diagnostics import Diagnostics
from pyrulefit._models.ensemble import Ensemble
from pyrulefit._models.merging import TermProfile

_PLAIN_CLASSES = {("1", "0"), ("yes", "no"), ("y", "n"), ("true", "false")}


@dataclass(frozen=True)
class FitRecord:
    """How the model was fitted, with every "auto" settled, in values that JSON can hold.

    ``classes`` is empty and ``event`` None for a numeric outcome. ``ranges`` has the ends of each
    numeric predictor, and ``reading`` the options of ``read_table`` that say what cells mean.
    """

    outcome: str
    outcome_label: str
    classes: list[Any]
    event: Any
    n_rows: int
    n_dropped: int
    n_imputed: int
    seed: int
    rules: list[str]
    shrinkage: str
    unpenalized: list[str]
    winsorize: float
    n_rule_sets: int
    n_knots: int
    version: str
    fit_kept: float = 1.0
    ranges: dict[str, list[float]] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)

    def event_name(self, outcome: str) -> str:
        """A yes, or a 1 beside a 0, goes without saying."""
        labels = [self.event, *(label for label in self.classes if label != self.event)]
        is_plain = tuple(level_label(label).casefold() for label in labels) in _PLAIN_CLASSES
        return outcome if is_plain else f"{outcome} = {level_label(self.event)}"


@dataclass(frozen=True)
class Fitted:
    ensemble: Ensemble
    profile: TermProfile
    diagnostics: Diagnostics
    record: FitRecord
