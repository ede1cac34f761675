"""Adding effects that change between periods of follow-up to a proportional-hazards fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.periods import split
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._fit.change_draws import NAMED, OTHER, UNSHRUNK, ChangeProblem
from pyrulefit._fit.recipe import Recipe
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._shrinkage.shrinkage import Run, derived_seed
from pyrulefit._study.sample import Sample
from pyrulefit._terms.term import Term, term_values


def with_changes(
    ensembles: list[Ensemble],
    samples: Sequence[Sample],
    tails: list[Term],
    recipe: Recipe,
    seed: int,
) -> tuple[list[Ensemble], list[Ensemble]]:
    """The ensembles with the baseline hazards of the full model, and their changes.

    ``samples`` has each rule set's completed rows. The changes are in the order of ``Fitted``'s.
    """
    first, is_imputed = ensembles[0], samples[0].x is not samples[-1].x
    places = _changing_terms(ensembles, samples[0], recipe)
    parts = [slice(k, k + 1) for k in range(len(samples))] if is_imputed else [slice(None)]
    slopes, heights = [], []
    for number, part in enumerate(parts):
        own = [replace(ensemble, rule_sets=ensemble.rule_sets[part]) for ensemble in ensembles]
        fit = _Fit(own, samples[part][0], places, derived_seed(seed, len(samples) + 1, number))
        slopes.append(fit.slopes(recipe))
        heights.append(fit.baseline(slopes[-1]))
    rule_sets = [
        replace(r, posterior=replace(r.posterior, auxiliary={"baseline": baseline}))
        for r, baseline in zip(
            first.rule_sets, np.split(np.vstack(heights), len(samples)), strict=True
        )
    ]
    by_period = np.concatenate(slopes, axis=2)
    changes = [_change(first, places, draws, tails) for period in by_period for draws in period]
    return [replace(first, rule_sets=rule_sets), *ensembles[1:]], changes


def _changing_terms(ensembles: list[Ensemble], sample: Sample, recipe: Recipe) -> Ints:
    """The positions of the linear terms and dummies whose coefficients may change.

    If there are too many for the events, they are those of the unpenalized predictors, and then of
    the predictors that the fit follows most closely.
    """
    terms, x = ensembles[0].terms, sample.x
    fit = ensembles[0].predict(x)
    members: dict[int, list[int]] = {}
    closeness: dict[int, float] = {}
    for place, term in enumerate(terms):
        if term.prior_group == "linear" and np.ptp(values := term_values([term], x)[0]):
            members.setdefault(column := term.columns[0], []).append(place)
            closeness[column] = max(
                closeness.get(column, 0), abs((values - values.mean()) @ fit) / values.std()
            )
    n_events = sample.family.informative_counts(sample.y)[0]
    room = min(TUNING.most_changing_terms, n_events // TUNING.events_per_changing_term)
    chosen: list[int] = []
    for column in sorted(members, key=lambda k: (k not in recipe.unpenalized, -closeness[k])):
        if column in recipe.unpenalized or not chosen or len(chosen + members[column]) <= room:
            chosen += members[column]
    return np.sort(chosen)


@dataclass(frozen=True)
class _Fit:
    """Some rule sets that share their rows, and the ``places`` of the terms that may change."""

    ensembles: list[Ensemble]
    sample: Sample
    places: Ints
    seed: int

    @cached_property
    def _terms(self) -> list[Term]:
        return [self.ensembles[0].terms[place] for place in self.places.tolist()]

    @cached_property
    def _columns(self) -> Floats:
        means = self.ensembles[0].background.means[self.places]
        return term_values(self._terms, self.sample.x).T - means

    @cached_property
    def _pieces(self) -> list[tuple[Ints, FollowUp]]:
        return list(split(FollowUp.of(self.sample.y), self.sample.family.cuts))

    def slopes(self, recipe: Recipe) -> Floats:
        """Draws of the changes in the coefficients, of shape (periods, outputs, draws, terms)."""
        sample, n_draws = self.sample, self.ensembles[0].n_draws
        units = np.where([term.is_ramp for term in self._terms], sample.sd(self._columns), 1)
        columns = [term.columns[0] for term in self._terms]
        priors = np.where([column == recipe.exposure for column in columns], NAMED, OTHER)
        if recipe.has_given_periods:
            priors[np.isin(columns, recipe.unpenalized)] = UNSHRUNK
        slopes = np.zeros((len(self._pieces), len(self.ensembles), n_draws, len(units)))
        for output, n_events in enumerate(sample.family.informative_counts(sample.y)):
            pieces = [
                (rows, piece._replace(cause=1 * (piece.cause == output + 1)))
                for rows, piece in self._pieces
            ]
            is_rare = output > 0 and n_events < TUNING.least_events_for_changes
            if not is_rare:
                eta = self.ensembles[output].predict(sample.x) + sample.offset
                problem = ChangeProblem(sample, pieces, eta, self._columns / units, priors)
                draws = problem.draws(n_draws, Run(derived_seed(self.seed, output)))
                slopes[:, output] = draws.swapaxes(0, 1) / units
        return slopes

    def baseline(self, slopes: Floats) -> Floats:
        """Draws of the baseline hazards' steps, from the rows split at the cuts."""
        sample, study = self.sample, self.sample.study
        rows = np.concatenate([members for members, _ in self._pieces])
        # The pieces of a row, a person or a cluster are one unit of the Bayesian bootstrap.
        units = rows if study.blocks is None else study.blocks[rows]
        pieces = Sample(
            sample.schema,
            np.empty((len(rows), 0)),
            np.vstack([piece.coded() for _, piece in self._pieces]),
            sample.family,
            replace(study.take(rows), units=units, is_clustered=True),
        )
        generator = np.random.default_rng(self.seed)
        eta = self._linear_predictors(slopes, len(rows))
        return sample.family.parameters(pieces, np.empty(0), eta, generator)["baseline"]

    def _linear_predictors(self, slopes: Floats, n_pieces: int) -> Iterator[Floats]:
        """The pieces' linear predictors, in chunks of shape (outputs, pieces, draws)."""
        sample, terms, start = self.sample, self.ensembles[0].terms, 0
        columns = [self._columns[rows] for rows, _ in self._pieces]
        for rule_sets in zip(*(ensemble.rule_sets for ensemble in self.ensembles), strict=True):
            used = [terms[place] for place in rule_sets[0].places.tolist()]
            coef = np.array([r.posterior.coef_draws.T for r in rule_sets])
            intercepts = np.array([r.posterior.intercept_draws for r in rule_sets])[:, None]
            for block in row_chunks(coef.shape[2], len(sample) // 8):
                chunks = row_chunks(len(sample), len(used))
                common = np.hstack(
                    [term_values(used, sample.x[rows]).T @ coef[..., block] for rows in chunks]
                )
                common += intercepts[..., block] + sample.offset[:, None]
                for part in row_chunks(common.shape[2], 2 * n_pieces):
                    draws = slice(start + part.start, start + part.stop)
                    yield np.hstack(
                        [
                            common[:, rows, part] + x @ own[:, draws].swapaxes(1, 2)
                            for (rows, _), x, own in zip(self._pieces, columns, slopes, strict=True)
                        ]
                    )
                start += common.shape[2]


def _change(ensemble: Ensemble, places: Ints, draws: Floats, tails: list[Term]) -> Ensemble:
    """One period's change as a sum of terms with the mean 0, which is level beyond the data."""
    terms = ensemble.terms
    ramps = {terms[p].columns[0]: k for k, p in enumerate(places.tolist()) if terms[p].is_ramp}
    ends = [term for term in tails if term.columns[0] in ramps]
    places = np.r_[places, [terms.index(term) for term in ends]].astype(int)
    draws = np.hstack([draws, -draws[:, [ramps[term.columns[0]] for term in ends]]])
    rule_sets = []
    for coef in np.split(draws, len(ensemble.rule_sets)):
        # In the memory order of a loaded model's, so that both sum to the same last bit.
        coef = np.ascontiguousarray(coef)
        intercepts = -coef @ ensemble.background.means[places]
        posterior = Posterior(float(intercepts.mean()), coef.mean(axis=0), intercepts, coef)
        rule_sets.append(RuleSet(places, posterior))
    return replace(ensemble, rule_sets=rule_sets, evidence=None)
