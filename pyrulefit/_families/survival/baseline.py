"""The heights of a baseline hazard's steps: Breslow's estimator, with Efron's ties."""

from collections.abc import Iterator, Sequence

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.risk_sets import RiskSets
from pyrulefit._families.survival.steps import LEAST_EVENTS, Step

_PRIOR_EVENTS = 0.5


def step_heights(
    steps: Sequence[Step],
    sample: Outcomes,
    eta: Iterator[Floats],
    generator: np.random.Generator | None,
    *,
    is_pooled: bool,
) -> Floats:
    """The cumulative hazard that each step adds at a linear predictor of 0: (draws, steps).

    Each draw weights the sampling units at random, which is the Bayesian bootstrap. That adds the
    baseline's own uncertainty, with that of any weights and clusters. If the steps ``is_pooled``,
    one with fewer than five events is a constant hazard over all of its stratum's follow-up.
    """
    rows, clusters, parts = FollowUp.of(sample.y), sample.clusters, []
    # Tied events of every cause leave the risk set gradually. Without predictors the risks are then
    # Aalen and Johansen's, however coarse the times are.
    sets = RiskSets.of(rows._replace(cause=np.sign(rows.cause)), 1)
    events = rows.take(sets.events)
    causes = {cause - 1: events.cause == cause for cause in np.unique(events.cause)}
    places = {k: _places(steps, k, events.stratum[own]) for k, own in causes.items()}
    sparse = [k for k, step in enumerate(steps) if is_pooled and step.n_events < LEAST_EVENTS]
    for draws in eta:
        weights, heights = sample.weights[:, None], np.zeros((len(steps), draws.shape[2]))
        if generator is not None:
            random = generator.exponential(size=(sample.n_clusters or len(sample), draws.shape[2]))
            weights = weights * (random if clusters is None else random[clusters])
        for output, own in causes.items():
            totals = sets.hazard_jumps(weights, draws[output])[1]
            jumps = weights[sets.events] * sets.tie_means(1 / totals)
            heights += group_sums(places[output], jumps[own], len(steps))
        for k in sparse:
            heights[k] = _constant_hazard(steps[k], rows, sample.weights, weights, draws, generator)
        parts.append(heights.T)
    # In the memory order of a loaded model's, so that both sum to the same last bit.
    return np.ascontiguousarray(np.concatenate(parts))


def _places(steps: Sequence[Step], output: int, strata: Ints) -> Ints:
    """The step of each of a cause's events, which are sorted by stratum and time.

    A preliminary fit sees only some of the events, and shares them out in proportion.
    """
    places = np.zeros(len(strata), dtype=int)
    of_steps, outputs, _, _, sizes = np.array(steps).T
    for stratum in np.unique(strata):
        own = np.flatnonzero((of_steps == stratum) & (outputs == output))
        ends, members = sizes[own].cumsum(), np.flatnonzero(strata == stratum)
        ranks = (np.arange(len(members)) + 0.5) * ends[-1] / len(members)
        places[members] = own[ends.searchsorted(ranks)]
    return places


def _constant_hazard(
    step: Step,
    rows: FollowUp,
    given_weights: Floats,
    weights: Floats,
    eta: Floats,
    generator: np.random.Generator | None,
) -> Floats:
    """Draws of a step's height from events over person-time, which shows no event's time.

    A gamma prior worth half an event gives a stratum without events an upper bound. Its mean is the
    crude rate of all strata, so that many small strata do not raise the average risk.
    """
    members, has_event = rows.stratum == step.stratum, rows.cause == step.output + 1
    if not members.any():
        return np.zeros(eta.shape[2])
    # A row that leaves at time 0 was at risk too.
    length = max(step.end - step.start, 1e-9 * rows.time.max())
    time = np.maximum(rows.time - rows.entry.clip(0), 1e-9 * rows.time.max())
    own, own_weights = given_weights[members], weights[members]
    typical, shape = own @ own / own.sum(), eta.shape[2]
    prior = _PRIOR_EVENTS if generator is None else generator.gamma(_PRIOR_EVENTS, size=shape)
    events = has_event[members] @ own_weights + typical * prior
    expected = given_weights @ has_event * (own @ time[members]) / (given_weights @ time)
    person_time = (own * time[members]) @ np.exp(eta[step.output, members])
    shrinkage = expected / (expected + typical * _PRIOR_EVENTS)
    return shrinkage * events / person_time * length
