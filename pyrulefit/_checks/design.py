"""Studies with too little information for their intervals to hold."""

import numpy as np

from pyrulefit._checks.training import Training
from pyrulefit._data.errors import parameter
from pyrulefit._data.messages import count, listed
from pyrulefit._model.check import Check, in_rows

_LEAST_EVENTS = 10
_LEAST_FREEDOM_FOR_SANDWICH = 10
_LEAST_FREEDOM_FOR_INTERCEPTS = 4
_MOST_SHARE_OF_WEIGHT, _MOST_RELATIVE_WEIGHT = 0.05, 10
_LEAST_EFFECTIVE_SHARE = 0.1


def few_events(training: Training) -> Check | None:
    sizes = {label: int(has.sum()) for label, has in training.groups.items()}
    if min(sizes.values(), default=_LEAST_EVENTS) >= _LEAST_EVENTS:
        return None
    label = min(sizes, key=sizes.__getitem__)
    problem = (
        f"The fit has only {count(sizes[label], 'row')} with {label}. Effects on that outcome "
        "come more from the prior than from the data."
    )
    cure = "Merge it with a similar outcome, or treat the findings as a description of these rows."
    return Check("few events", problem, cure, (training.outcome,))


def absorbed_predictors(training: Training) -> Check | None:
    # The strata's own column belongs in X, since risks need it.
    sample = training.sample
    if sample.is_matched:  # What was matched on is no fault, so fit only mentions it.
        return None
    if not (names := [n for n in sample.effects.absorbed if n != sample.family.strata_column]):
        return None
    problem = (
        f"No effect of {listed(names)} is estimable, since it is constant within the strata of the "
        "baseline hazard. Only its interactions with other predictors are fitted."
    )
    cure = "The strata adjust for it already. For its effect, leave them out."
    return Check("not estimable", problem, cure, tuple(names))


def few_clusters(training: Training) -> Check | None:
    sample, study = training.sample, training.sample.study
    if sample.is_matched and not study.is_survey:  # The likelihood gives their variance.
        return None
    is_modelled = sample.has_random_intercepts
    least = _LEAST_FREEDOM_FOR_INTERCEPTS if is_modelled else _LEAST_FREEDOM_FOR_SANDWICH
    if not study.is_clustered or (freedom := study.degrees_of_freedom(len(sample))) >= least:
        return None
    problem = (
        f"The {study.n_clusters} clusters leave {count(freedom, 'degree')} of freedom to learn how "
        "much clusters differ, so the intervals may be too narrow."
    )
    cure = (
        "Make the cluster a predictor instead of giving it in "
        + parameter("clusters")
        + ". The findings are then about these clusters alone."
    )
    return Check("few clusters", problem, cure)


def extreme_weights(training: Training) -> Check | None:
    study, n_rows = training.sample.study, len(training.sample)
    if study.weights is None:
        return None
    effective = study.effective_size(n_rows)
    limit = max(_MOST_SHARE_OF_WEIGHT * n_rows, _MOST_RELATIVE_WEIGHT)
    heavy = np.flatnonzero(study.weights > limit)
    if not len(heavy) and effective >= _LEAST_EFFECTIVE_SHARE * n_rows:
        return None
    rows = training.numbers(heavy)
    share = f" {study.weights[heavy].sum() / n_rows:.0%} of all the weight is {in_rows(rows)}."
    problem = (
        f"The weights are so uneven that {n_rows:,} rows count for {effective:,.0f}, and the "
        f"intervals may be too narrow.{share if rows else ''}"
    )
    cure = (
        "Check " + parameter("sample_weight") + ", and see whether trimming changes the findings."
    )
    return Check("extreme weights", problem, cure, rows=rows)
