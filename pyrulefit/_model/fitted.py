"""Everything that a fit leaves behind, and that a saved model holds."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._families.family import Family, Parameters, Target
from pyrulefit._model.check import Check
from pyrulefit._model.diagnostics import Diagnostics
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.noise import Noise
from pyrulefit._model.record import FitRecord
from pyrulefit._model.term_profile import TermProfile
from pyrulefit._terms.term import Term, term_values
from pyrulefit._verdict.hypotheses import Hypotheses
from pyrulefit._verdict.nuisance import ROWS_PER_NUISANCE

_THE_MEAN = Target()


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

    def hypotheses(self, outputs: Iterable[int]) -> Hypotheses:
        """The tests of the linear predictors at these positions."""
        record, names = self.record, self.ensemble.schema.names
        evidence = (self.ensembles[output].evidence for output in outputs)
        return Hypotheses(
            [tests for tests in evidence if tests is not None],
            self._reasons_for_caveat(),
            None if record.exposure is None else names.index(record.exposure),
            [names.index(name) for name in record.modifiers],
        )

    @property
    def caveat(self) -> str | None:
        """Why the verdict may exceed its stated error rate, if it may."""
        return self.hypotheses([]).caveat

    def _reasons_for_caveat(self) -> list[str]:
        if self.ensemble.evidence is None:
            return ["no tests"]
        applies = {
            "grown rules": set(self.record.methods.get("rule_sources", ())) - {"auto", "given"},
            "wide table": self.record.n_rows < ROWS_PER_NUISANCE * len(self.ensemble.schema),
        }
        return [reason for reason in applies if applies[reason]]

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
