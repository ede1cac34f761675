"""Clusters that look like matched sets, but were not analysed as such."""

from pyrulefit._checks.training import Training
from pyrulefit._data.errors import parameter
from pyrulefit._families.family import Feature
from pyrulefit._model.check import Check
from pyrulefit._study.matching import Pattern, design_of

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
