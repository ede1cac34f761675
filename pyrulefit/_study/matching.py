"""Telling matched sets from other clusters, by how many cases each holds."""

from enum import Enum

import numpy as np
import pandas as pd
from scipy.special import chdtr, gammaln, logsumexp

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.schema import level_label
from pyrulefit._families.family import Family
from pyrulefit._families.matched import Matched
from pyrulefit._study.study import Study

# This takes 17 pairs.
_BEYOND_CHANCE = 1e-4
_MOST_SHARE_SHORT_OF_CASES = 0.5
# A set that lost a case is smaller than a whole one, unless it was recorded wrongly.
_MOST_SHARE_UNEXPLAINED = 0.05
_MOST_DISPERSION = 0.25
# Fewer clusters can hold equal shares by chance, far more often than a chi-square implies.
_LEAST_FOR_DISPERSION = 20
_TILTS = np.linspace(-10, 30, 161)


class Pattern(Enum):
    """What the clusters' numbers of cases say of the design."""

    UNMATCHED = "no sign of matching"
    MATCHED = "one case in each"
    FEW_SETS = "one case in each, which chance could explain"
    FOLLOW_UP = "at most one case, which ends the cluster as an event ends a follow-up"
    SEVERAL_CASES = "the same number of cases in each, above one"
    TOO_EVEN = "numbers of cases that are not fixed, but vary far less than by chance"


def pattern_of(is_case: Mask, clusters: Ints, x: Floats) -> Pattern:
    """The pattern of the cases over the clusters. ``x`` has the coded predictors."""
    sizes, cases = np.bincount(clusters), np.bincount(clusters, is_case).astype(int)
    # A single row, such as what is left of a pair, says nothing of the design.
    sizes, cases = sizes[sizes > 1], cases[sizes > 1]
    if not 0 < cases.sum() < sizes.sum():
        return Pattern.UNMATCHED
    is_short = cases < cases.max()
    is_fixed = (
        is_short.mean() <= _MOST_SHARE_SHORT_OF_CASES
        and np.mean(is_short & (sizes == sizes.max())) <= _MOST_SHARE_UNEXPLAINED
    )
    chance = _chance_of_no_more(sizes, cases) if is_fixed else 1.0
    if chance < _BEYOND_CHANCE:
        if cases.max() > 1:
            return Pattern.SEVERAL_CASES
        return Pattern.FOLLOW_UP if _ends_clusters(is_case, clusters, x) else Pattern.MATCHED
    if cases.max() == 1 and not is_short.any():
        return Pattern.FEW_SETS
    return Pattern.TOO_EVEN if _is_too_even(sizes, cases) else Pattern.UNMATCHED


def design_of(is_event: Mask, clusters: Ints, x: Floats) -> tuple[Pattern, bool]:
    """The pattern, and whether the cases are the rows without the event."""
    pattern = pattern_of(is_event, clusters, x)
    if pattern not in (Pattern.MATCHED, Pattern.FEW_SETS, Pattern.FOLLOW_UP):
        other = pattern_of(~is_event, clusters, x)
        if other in (Pattern.MATCHED, Pattern.FEW_SETS, Pattern.FOLLOW_UP):
            return other, True
    return pattern, False


def family_for_study(
    family: Family, outcome: pd.Series, x: Floats, study: Study, effects: str, *, is_named: bool
) -> Family:
    """The matched family if the clusters of a yes/no outcome are matched sets, or else ``family``.

    ``effects="within"`` settles a doubtful pattern. ``is_named`` if the user chose the event.
    """
    if (clusters := study.clusters) is None or family.event is None or effects == "population":
        return family
    pattern, is_reversed = design_of(family.code(outcome) == 1, clusters, x)
    if pattern is Pattern.SEVERAL_CASES:
        raise InputError(
            "The clusters hold the same number of cases, as matched sets do, and that number is "
            "above one. The conditional likelihood is fitted only for one case in each set.",
            "Split them into the sets in which they were matched, or use R's survival::clogit. "
            "If they were not matched, fit with " + parameter("effects", "population") + ".",
        )
    is_doubtful = pattern in (Pattern.FEW_SETS, Pattern.FOLLOW_UP)
    if not (pattern is Pattern.MATCHED or (is_doubtful and effects == "within")):
        return family
    case = next(label for label in family.classes if (label != family.event) == is_reversed)
    if is_reversed and is_named:
        raise InputError(
            f"The clusters are matched sets, whose one case has {outcome.name} = "
            f"{level_label(case)}, but the event is {level_label(family.event)}.",
            "Fit with " + parameter("event", case) + ". That inverts each odds ratio.",
        )
    _refuse_weights_within_sets(study, clusters)
    return Matched(family.classes, case)


def _refuse_weights_within_sets(study: Study, clusters: Ints) -> None:
    if study.weights is None:
        return
    shared = np.empty(study.n_clusters)
    shared[clusters] = study.weights
    if not np.allclose(shared[clusters], study.weights):
        raise InputError(
            "The clusters are matched sets, and the weights differ within them. The conditional "
            "likelihood can weight only whole sets.",
            "Leave out " + parameter("sample_weight") + ", which unequal numbers of controls do "
            "not need, or give all rows of a set one weight.",
        )


def _chance_of_no_more(sizes: Ints, cases: Ints) -> float:
    """An upper bound on the chance that shuffled cases would leave no cluster with more than now.

    It is Chernoff's, on the number of such arrangements, and is exact if all hold equally many.
    """
    (distinct, repeats), counts = np.unique(sizes, return_counts=True), np.arange(cases.max() + 1)
    log_ways = -_TILTS * cases.sum()
    for size, times in zip(distinct, repeats, strict=True):
        held = counts[: size + 1]
        log_ways += times * logsumexp(_log_choose(size, held) + np.outer(_TILTS, held), axis=1)
    return float(np.exp(min(0, log_ways.min() - _log_choose(sizes.sum(), cases.sum()))))


def _log_choose(n: Ints | int, k: Ints | int) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


def _is_too_even(sizes: Ints, cases: Ints) -> bool:
    """Whether the clusters' shares of cases are far closer than binomial sampling makes them."""
    if len(sizes) < _LEAST_FOR_DISPERSION:
        return False
    share, freedom = cases.sum() / sizes.sum(), len(sizes) - 1
    pearson = np.sum((cases - share * sizes) ** 2 / (sizes * share * (1 - share)))
    return bool(pearson < _MOST_DISPERSION * freedom and chdtr(freedom, pearson) < _BEYOND_CHANCE)


def _ends_clusters(is_case: Mask, clusters: Ints, x: Floats) -> bool:
    """Whether clusters of many sizes end with their case, as periods of follow-up would.

    The order is that of a predictor. The rows' own order counts only if some cases are alone and no
    size is usual, since matched sets are often sorted by their outcome too.
    """
    sizes = np.bincount(clusters)
    if len(np.unique(sizes)) < 3:
        return False
    orders = list(x.T)
    if np.bincount(sizes).max() < len(sizes) / 2 and (sizes[clusters[is_case]] == 1).any():
        orders.append(np.arange(len(x), dtype=float))
    for values in orders:
        of_case = np.full(len(sizes), np.nan)
        of_case[clusters[is_case]] = values[is_case]
        gaps = (of_case[clusters] - values)[~is_case]
        if np.sum(gaps > 0) >= len(sizes) / 2 and not (gaps <= 0).any():
            return True
    return False
