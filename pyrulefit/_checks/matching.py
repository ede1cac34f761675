"""Matching that the analysis ignored, and separation within matched sets."""

import numpy as np

from pyrulefit._checks.leaks import CURE
from pyrulefit._checks.training import Training
from pyrulefit._data.errors import parameter
from pyrulefit._data.messages import listed
from pyrulefit._families.family import Feature
from pyrulefit._families.matched import Sets
from pyrulefit._model.check import Check
from pyrulefit._study.matching import Pattern, design_of

# So many pairs fall one way by chance about once in 10,000 times.
_LEAST_SETS_ONE_WAY = 14
_IF_MATCHED = "If they are matched sets, fit with "
_SIGNS = {
    Pattern.MATCHED: (
        "Each cluster holds one case, as a matched set does.",
        _IF_MATCHED + parameter("effects", "auto") + ".",
    ),
    Pattern.FEW_SETS: (
        "Each cluster holds one case, but they are too few to rule out chance.",
        _IF_MATCHED + parameter("effects", "within") + ".",
    ),
    Pattern.FOLLOW_UP: (
        "No cluster holds two cases, and a case ends its cluster, so the rows were taken for "
        "periods of follow-up.",
        "For follow-up, that is right. " + _IF_MATCHED + parameter("effects", "within") + ".",
    ),
    Pattern.SEVERAL_CASES: (
        "The clusters hold the same number of cases, as matched sets do.",
        "If they are matched, split them into sets with one case each.",
    ),
    Pattern.TOO_EVEN: (
        "The clusters' shares of cases are far more alike than chance would make them.",
        "If they are matched sets, correct or split those that do not hold one case. For "
        "frequency matching, make what was matched on a predictor.",
    ),
}


def ignored_matching(training: Training) -> Check | None:
    sample, family = training.sample, training.sample.family
    is_yes_no = family.event is not None and not family.supports(Feature.TIME)
    if sample.clusters is None or not is_yes_no or family.supports(Feature.MATCHED_SETS):
        return None
    pattern, _ = design_of(sample.y == 1, sample.clusters, sample.x)
    if pattern is Pattern.UNMATCHED:
        return None
    sign, cure = _SIGNS[pattern]
    problem = (
        f"{sign} They were not analysed as matched. If they were matched, these odds ratios can "
        "be much too near 1, and the risks reflect the design."
    )
    return Check("matched sets", problem, cure, (training.outcome,))


def separation_within_sets(training: Training) -> Check | None:
    """A check that fails if a predictor never ranks a control and its case the other way round."""
    sample, names = training.sample, []
    if not sample.is_matched:
        return None
    sets = Sets.of(sample.y)
    controls = np.flatnonzero(sets.is_compared)
    labels, cases = sets.labels[controls], np.zeros(sets.labels.max() + 1, dtype=int)
    cases[sets.labels[sets.is_case]] = np.flatnonzero(sets.is_case)
    for column, values in zip(sample.schema.columns, sample.x.T, strict=True):
        parts = [values]
        if column.kind == "factor":
            parts = [
                np.where(np.isnan(values), np.nan, values == k) for k in range(len(column.levels))
            ]
        for part in parts:
            gaps = part[cases[labels]] - part[controls]
            fewer, more = sorted(len(np.unique(labels[side * gaps > 0])) for side in (1, -1))
            if not fewer and more >= _LEAST_SETS_ONE_WAY:
                names.append(column.name)
                break
    if not names:
        return None
    problem = (
        f"Wherever a case and its controls differ in {listed(names)}, they differ in the same "
        "direction. That is separation: the data put no limit on that odds ratio."
    )
    cure = CURE + " Otherwise trust the direction of that effect, but not its size."
    return Check("separation", problem, cure, tuple(names))
