"""A fitted model: its linear predictors, family, record and checks, and its predictions."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle
from numbers import Real

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._families.family import Family, Feature, Parameters, Target
from pyrulefit._families.links import LOG, MOST_TIMES_ESTIMATE
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.periods import period_of
from pyrulefit._model.blocks import draws_in_blocks
from pyrulefit._model.check import Check
from pyrulefit._model.diagnostics import Diagnostics
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.gap_draws import OfRows, draws_with_gaps, mean_over_gaps
from pyrulefit._model.noise import Noise
from pyrulefit._model.record import FitRecord
from pyrulefit._model.term_profile import TermProfile
from pyrulefit._study.offsets import models_rates
from pyrulefit._terms.term import Term, term_values
from pyrulefit._verdict.hypotheses import Hypotheses
from pyrulefit._verdict.nuisance import ROWS_PER_NUISANCE

_THE_MEAN = Target()
# A mean over so many draws is within about 4% of a posterior SD of the mean over all of them. The
# number is fixed, so that a row's prediction does not depend on the size of its table.
_DRAWS_FOR_MEANS, _LEAST_DRAWS_PER_RULE_SET = 256, 32
_LEAST_CHANCE = 1e-12


@dataclass(frozen=True)
class Fitted:
    """A model as other layers see it. Its methods take complete, coded rows.

    Those that give means, draws or bounds also take rows with gaps, and average over those.

    ``ensemble`` is that of the first output. Any ``others`` have the same terms, and their draws
    are aligned with its own. ``checks`` has those that failed, and is None if none were run.
    ``sources`` numbers the rule source that grew each term, with -1 for none, if that is known.

    Where effects change over time, the ensembles are the proportional-hazards fit. ``changes`` has
    what each period adds to them: the outputs of the first period, then of the second, and so on.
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
    changes: tuple[Ensemble, ...] = ()

    @property
    def ensembles(self) -> tuple[Ensemble, ...]:
        return self.ensemble, *self.others

    @property
    def sums(self) -> tuple[Ensemble, ...]:
        """Every sum of terms that the model holds: the ``ensembles``, and then the ``changes``."""
        return *self.ensembles, *self.changes

    def with_sums(self, sums: Sequence[Ensemble]) -> "Fitted":
        size = len(self.ensembles)
        return replace(
            self, ensemble=sums[0], others=tuple(sums[1:size]), changes=tuple(sums[size:])
        )

    @cached_property
    def by_period(self) -> tuple[Ensemble, ...]:
        """The linear predictors that a mean response takes: in each period, if there are any."""
        pairs = zip(cycle(self.ensembles), self.changes)
        return tuple(ensemble.plus(change) for ensemble, change in pairs) or self.ensembles

    def in_periods(self, linear: Callable[[Ensemble], Floats]) -> Floats:
        """A linear function of each of ``by_period``, which computes their common part once."""
        common = np.array([linear(ensemble) for ensemble in self.ensembles])
        if not self.changes:
            return common
        values = np.empty((len(self.changes), *common.shape[1:]))
        for total, shared, change in zip(values, cycle(common), self.changes):
            np.add(shared, linear(change), out=total)
        return values

    @property
    def has_rates(self) -> bool:
        """Whether the mean response is a rate for each unit of person-time."""
        return self.record.study.has_offset and models_rates(self.family)

    @property
    def changing_predictors(self) -> list[str]:
        """The predictors whose effects may differ between periods."""
        terms, names = self.ensemble.terms, self.ensemble.schema.names
        places = (k for change in self.changes for k in np.flatnonzero(change.coef).tolist())
        return [names[k] for k in sorted({k for place in places for k in terms[place].columns})]

    def for_targets(self, targets: Sequence[Target]) -> "Fitted":
        """The model without the periods after the targets' times, to save computation."""
        if not (self.changes and all(isinstance(target.time, Real) for target in targets)):
            return self
        last = period_of(self.family.cuts, [target.time for target in targets]).max(initial=0)
        return replace(self, changes=self.changes[: (1 + last) * len(self.ensembles)])

    def during(self, period: int) -> "Fitted":
        """The model with one period's linear predictors. It is for the link scale only."""
        changes = self.changes[period * len(self.ensembles) :]
        return self.with_sums(list(map(Ensemble.plus, self.ensembles, changes)) or self.ensembles)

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
        """The posterior mean of the linear predictor, of shape (outputs, rows)."""
        return np.array([ensemble.predict(x) for ensemble in self.ensembles])

    def linear_predictor_draws(self, x: Floats) -> Iterator[tuple[slice, Floats]]:
        """Draws of the linear predictor, in chunks of shape (outputs, rows, draws)."""
        return replace(self, changes=())._draws_by_period(x)

    def _draws_by_period(self, x: Floats) -> Iterator[tuple[slice, Floats]]:
        terms = self.ensemble.terms
        self.ensemble.require_draws()
        cells = len(self.sums) * self.ensemble.n_draws
        for rows in row_chunks(len(x), max(cells, len(terms))):
            given, has_gaps = x[rows], np.isnan(x[rows]).any(axis=1)
            values = term_values(terms, np.asfortranarray(np.nan_to_num(given)))
            eta = self.in_periods(partial(Ensemble.draws_at, values=values))
            if has_gaps.any():
                eta[:, has_gaps] = draws_with_gaps(
                    self.by_period, given[has_gaps], self.record.ranges
                )
            yield rows, eta

    def parameters(self, x: Floats, *, as_draws: bool) -> Parameters:
        """The family's own parameters. A varying ``sigma`` has the shape (rows, draws)."""
        ensemble = self.ensemble
        parameters = ensemble.auxiliary if as_draws else ensemble.auxiliary_estimates
        if self.noise is None:
            return parameters
        x = x if ensemble.filler is None else ensemble.filler.fill(x)
        # The noise of a new row includes that of its cluster.
        eta = ensemble.predict(x) if self.noise.uses_fit(x.shape[1]) else np.zeros(len(x))
        return {"sigma": np.outer(self.noise.scale(x, eta), parameters["sigma"])}

    def thinned(self, most: int, *, recentre: bool = False) -> "Fitted":
        """The model with at most so many draws in each rule set."""
        return self.with_sums([e.thinned(most, recentre=recentre) for e in self.sums])

    @property
    def is_its_equation(self) -> bool:
        """Whether a prediction follows from the estimates alone, without the draws."""
        is_averaged = self.ensemble.n_draws and not self.record.predicts_at_estimates
        return (
            not is_averaged
            or self.family.link.is_identity
            or self.family.supports(Feature.MATCHED_SETS)
        )

    @cached_property
    def for_means(self) -> "Fitted":
        """The model with only the draws that predictions are averaged over.

        A pruned model has its estimates as the only one, so that its equation is its prediction.
        """
        if self.record.predicts_at_estimates and self.ensemble.n_draws:
            return self.with_sums([ensemble.at_estimates() for ensemble in self.sums])
        share = math.ceil(_DRAWS_FOR_MEANS / len(self.ensemble.rule_sets))
        return self.thinned(max(share, _LEAST_DRAWS_PER_RULE_SET), recentre=True)

    def mean(self, x: Floats, target: Target = _THE_MEAN, offset: Floats | None = None) -> Floats:
        """The posterior mean of each row's mean response, in a new cluster if there are any."""
        return self.means(x, [target], offset)[0]

    def means(self, x: Floats, targets: list[Target], offset: Floats | None = None) -> Floats:
        """The posterior means of several mean responses, of shape (targets, rows)."""
        offsets = np.zeros(len(x)) if offset is None else offset

        def of_rows(complete: Floats, rows: Ints) -> Floats:
            return self._means(complete, [target.take(rows) for target in targets], offsets[rows])

        means = self._over_gaps(of_rows, x, len(targets))
        later = [k for k, target in enumerate(targets) if target.given]
        if later and self._survival_informs_gaps and (has_gaps := np.isnan(x).any(axis=1)).any():
            own = [targets[k].take(has_gaps) for k in later]
            places = np.ix_(np.array(later), np.flatnonzero(has_gaps))
            means[places] = self._of_survivors(x[has_gaps], own, offsets[has_gaps])
        return means

    @property
    def _survival_informs_gaps(self) -> bool:
        """Whether the plausible values of a gap are those of people at the origin of time."""
        family, record = self.family, self.record
        is_from_origin = isinstance(family, Cox) and family.start <= 0 and record.people is None
        return is_from_origin and record.averages_over_gaps

    def _of_survivors(self, x: Floats, targets: list[Target], offsets: Floats) -> Floats:
        """Means in which each imputation counts by its chance to be event-free at ``given``."""

        def of_rows(complete: Floats, rows: Ints) -> Floats:
            own = [target.take(rows) for target in targets]
            by_then = [
                Target(cause, target.given, target.strata)
                for cause in self.family.outputs
                for target in own
            ]
            means, *risks = self._means(complete, own + by_then, offsets[rows]).reshape(
                -1, len(own), len(rows)
            )
            chances = (1 - np.sum(risks, axis=0)).clip(_LEAST_CHANCE)
            return np.vstack([means * chances, chances])

        sums, chances = np.split(self._over_gaps(of_rows, x, 2 * len(targets)), 2)
        return sums / chances

    def mean_linear_predictor(self, x: Floats) -> Floats:
        """The ``linear_predictor``, averaged over any gaps."""
        return self._over_gaps(lambda rows, _: self.linear_predictor(rows), x, len(self.ensembles))

    def _over_gaps(self, function: OfRows, x: Floats, n_results: int) -> Floats:
        if (filler := self.ensemble.filler) is None or not np.isnan(x).any():
            return function(x, np.arange(len(x)))
        if not self.record.averages_over_gaps:
            return function(filler.fill(x), np.arange(len(x)))
        return mean_over_gaps(function, x, n_results, filler, self.record.ranges)

    def _means(self, x: Floats, targets: list[Target], offset: Floats) -> Floats:
        family = self.family
        if family.link.is_identity or not self.ensemble.n_draws:
            eta = (self.linear_predictor(x) + offset)[..., None]
            found = family.means(eta, self._for_mean(x, as_draws=False), targets)
            return np.array([mean[:, 0] for mean in found])
        model, means = self.for_means, np.empty((len(targets), len(x)))
        n_needed = len(self.for_targets(targets).changes) or None
        for rows, eta in draws_in_blocks(model.by_period[:n_needed], x):
            eta += offset[rows, None]
            parameters = model._for_mean(x[rows], as_draws=True)
            found = family.means(eta, parameters, [target.take(rows) for target in targets])
            if family.link == LOG:
                estimate = eta.mean(axis=2, keepdims=True), self._for_mean(x[rows], as_draws=False)
                limit = MOST_TIMES_ESTIMATE * family.mean(*estimate, _THE_MEAN)
                found = (np.minimum(draws, limit) for draws in found)
            means[:, rows] = [draws.mean(axis=1) for draws in found]
        return means

    def mean_draws(
        self, x: Floats, target: Target = _THE_MEAN, offset: Floats | None = None
    ) -> Iterator[Floats]:
        """Posterior draws of the mean response, in chunks of shape (rows, draws)."""
        for rows, eta in self.for_targets([target])._draws_by_period(x):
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
