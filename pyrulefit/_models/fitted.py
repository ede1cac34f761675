"""Everything that a fit leaves behind, and that a saved model holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._families.family import Family, Parameters, Target
from pyrulefit._families.sample import Sample
from pyrulefit._models.checks.check import Check
from pyrulefit._models.diagnostics import Diagnostics
from pyrulefit._models.ensemble import Ensemble
from pyrulefit._models.merging import TermProfile
from pyrulefit._models.noise import Noise
from pyrulefit._terms.term import Term, term_values

_THE_MEAN = Target()


@dataclass(frozen=True)
class StudyRecord:
    """How the rows were collected, and how the fit allowed for it.

    With ``has_random_intercepts``, effects are within a cluster. Otherwise they are averaged over
    the population, and ``has_sandwich`` says whether their variance is design-based or robust.
    """

    is_weighted: bool = False
    effective_size: float | None = None
    n_clusters: int = 0
    n_strata: int = 0
    has_offset: bool = False
    has_random_intercepts: bool = False
    has_sandwich: bool = False
    has_varying_noise: bool = False
    dispersion: float = 1.0

    @classmethod
    def of(cls, sample: Sample) -> "StudyRecord":
        study, working = sample.study, sample.working
        return cls(
            is_weighted=study.weights is not None,
            effective_size=None if study.weights is None else study.effective_size(len(sample)),
            n_clusters=study.n_clusters,
            n_strata=len(np.unique(np.asarray(study.unit_strata))) if study.is_stratified else 0,
            has_offset=study.offset is not None,
            has_random_intercepts=sample.has_random_intercepts and working.centre is not None,
            has_sandwich=working.needs_sandwich,
            has_varying_noise=working.precision is not None,
            dispersion=working.dispersion,
        )


@dataclass(frozen=True)
class FitRecord:
    """How the model was fitted, with every "auto" settled, in values that JSON can hold.

    ``rules`` and ``shrinkage`` are text for people, and ``methods`` says the same as data: the
    ``rule_sources`` and the ``prior`` by their option names, and the ``route`` of the fit.
    ``ranges`` has the ends of each numeric predictor, ``tails`` their distances from its outer
    deciles, and ``reading`` the options of ``read_table`` that say what cells mean.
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
    study: StudyRecord = field(default_factory=StudyRecord)
    exposure: str | None = None
    modifiers: list[str] = field(default_factory=list)
    tails: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitted:
    """A model as other layers see it. Its methods take complete, coded rows.

    ``ensemble`` is that of the first output. Any ``others`` have the same terms, and their draws
    are aligned with its own. ``checks`` has those that failed, and is None if none were run.
    ``sources`` numbers the rule source that grew each term, with -1 for none; format 1 lacks it.
    """

    ensemble: Ensemble
    profile: TermProfile
    diagnostics: Diagnostics
    record: FitRecord
    family: Family
    others: tuple[Ensemble, ...] = ()
    noise: Noise | None = None
    checks: tuple[Check, ...] | None = None
    sources: Mapping[Term, int] | None = None

    @property
    def ensembles(self) -> tuple[Ensemble, ...]:
        return self.ensemble, *self.others

    def linear_predictor(self, x: Floats) -> Floats:
        """The posterior mean, of shape (outputs, rows)."""
        return np.array([ensemble.predict(x) for ensemble in self.ensembles])

    def linear_predictor_draws(self, x: Floats) -> Iterator[tuple[slice, Floats]]:
        """Some rows at a time, with their draws of shape (outputs, rows, draws)."""
        terms = self.ensemble.terms
        self.ensemble.require_draws()
        every, cells = np.arange(len(terms)), len(self.ensembles) * self.ensemble.n_draws
        for rows in row_chunks(len(x), max(cells, len(terms))):
            values = term_values(terms, np.asfortranarray(x[rows]))
            yield (
                rows,
                np.array([e.intercept_draws + e.draws_of(every, values) for e in self.ensembles]),
            )

    def parameters(self, x: Floats, *, as_draws: bool) -> Parameters:
        """The family's own parameters. A varying ``sigma`` has the shape (rows, draws)."""
        ensemble = self.ensemble
        parameters = ensemble.auxiliary if as_draws else ensemble.auxiliary_estimates
        if self.noise is None:
            return parameters
        # The noise of a new row includes that of its cluster.
        eta = ensemble.predict(x) if self.noise.uses_fit(x.shape[1]) else np.zeros(len(x))
        return {"sigma": np.outer(self.noise.scale(x, eta), parameters["sigma"])}

    def mean(self, x: Floats, target: Target = _THE_MEAN, offset: Floats | None = None) -> Floats:
        """The mean response at the posterior mean of the linear predictor."""
        return self.means(x, [target], offset)[0]

    def means(self, x: Floats, targets: list[Target], offset: Floats | None = None) -> list[Floats]:
        eta = self.linear_predictor(x) + (0 if offset is None else offset)
        parameters = self._for_mean(x, as_draws=False)
        return [self.family.mean(eta[..., None], parameters, target)[:, 0] for target in targets]

    def mean_draws(
        self, x: Floats, target: Target = _THE_MEAN, offset: Floats | None = None
    ) -> Iterator[Floats]:
        """Posterior draws of the mean response, in chunks of shape (rows, draws)."""
        for rows, eta in self.linear_predictor_draws(x):
            eta += 0 if offset is None else offset[rows, None]
            yield self.family.mean(eta, self._for_mean(x[rows], as_draws=True), target.take(rows))

    def observation_bounds(
        self, x: Floats, probabilities: list[float], offset: Floats | None = None
    ) -> Iterator[Floats]:
        """Quantiles of each row's own outcome, in chunks of shape (probabilities, rows)."""
        shape = None if self.noise is None else self.noise.errors
        for rows, eta in self.linear_predictor_draws(x):
            eta += 0 if offset is None else offset[rows, None]
            parameters = self.parameters(x[rows], as_draws=True)
            yield self.family.observation_bounds(eta, parameters, probabilities, shape)

    def _for_mean(self, x: Floats, *, as_draws: bool) -> Parameters:
        if self.family.mean_needs_noise:
            return self.parameters(x, as_draws=as_draws)
        return self.ensemble.auxiliary if as_draws else self.ensemble.auxiliary_estimates
