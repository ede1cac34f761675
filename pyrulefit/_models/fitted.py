"""Everything that a fit leaves behind, and that a saved model holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Family, Target
from pyrulefit._models.diagnostics import Diagnostics
from pyrulefit._models.ensemble import Ensemble
from pyrulefit._models.merging import TermProfile

_THE_MEAN = Target()


@dataclass(frozen=True)
class FitRecord:
    """How the model was fitted, with every "auto" settled, in values that JSON can hold.

    ``rules`` and ``shrinkage`` are text for people, and ``methods`` says the same as data: the
    ``rule_sources`` and the ``prior`` by their option names, and the ``route`` of the fit.
    ``ranges`` has the ends of each numeric predictor, and ``reading`` the options of
    ``read_table`` that say what cells mean.
    """

    outcome: str
    outcome_label: str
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
    methods: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitted:
    """A model as other layers see it. Its methods take complete, coded rows."""

    ensemble: Ensemble
    profile: TermProfile
    diagnostics: Diagnostics
    record: FitRecord
    family: Family

    def linear_predictor(self, x: Floats) -> Floats:
        """The posterior mean, of shape (outputs, rows)."""
        return self.ensemble.predict(x)[None]

    def mean(self, x: Floats, target: Target = _THE_MEAN) -> Floats:
        """The mean response at the posterior mean of the linear predictor."""
        eta = self.linear_predictor(x)[..., None]
        return self.family.mean(eta, self.ensemble.auxiliary_estimates, target)[:, 0]

    def mean_draws(self, x: Floats, target: Target = _THE_MEAN) -> Iterator[Floats]:
        """Posterior draws of the mean response, in chunks of shape (rows, draws)."""
        for eta in self.ensemble.prediction_draws(x):
            yield self.family.mean(eta[None], self.ensemble.auxiliary, target)
