"""Where the exposure's effect is an extrapolation, in words and as a figure."""

from functools import partial
from itertools import compress

import numpy as np

from pyrulefit._effects.overlap import MOST_EXTRAPOLATED, Overlap, Scores
from pyrulefit._effects.values import decoded
from pyrulefit._report.content import Block, Figure, Heading, paragraph, sentences, warning
from pyrulefit._report.exposure import Exposure
from pyrulefit._report.sections.exposure_words import compared_values, in_words, measure_name
from pyrulefit._report.words import joined, level_words, point, share
from pyrulefit.plots._overlap import draw_overlap, panels_of

_MOST_TOLD = 4


def findings(exposure: Exposure) -> list[Block]:
    if not (exposure.overlap and exposure.overlap.is_poor):
        return []
    labels = map(exposure.analysis.labels.__getitem__, exposure.overlap.propensity.imbalanced)
    text = sentences(
        _extrapolated(exposure, exposure.overlap),
        f"The groups differ most in {joined(labels)}.",
        _in_own_groups(exposure)
        or "Restrict the analysis to rows that could have either value, and leave out any "
        "predictor that is a result of the exposure.",
    )
    return [warning("Poor overlap.", text)]


def blocks(exposure: Exposure) -> list[Block]:
    if exposure.overlap is None or (scores := exposure.scores) is None:
        return []
    n_panels = len(panels_of(scores))
    text = sentences(
        "Each row's chance of a value, given the other predictors, is its propensity score. In the "
        "grey zone that chance is under a fifth of the overall chance.",
        f"The values of {exposure.label} are cut into fifths." if exposure.is_continuous else "",
        "Only the levels that overlap least are drawn."
        if 1 < n_panels < len(scores.limits)
        else "",
    )
    draw = partial(draw_overlap, scores, exposure.label, _group_names(exposure, scores))
    size = (5.6, 3.4) if n_panels == 1 else (7.4, 0.4 + 2.5 * -(-n_panels // 3))
    caption = f"Overlap between the groups of {exposure.label}."
    figure = Figure(caption, text, size, draw, "small" if n_panels == 1 else "wide")
    return [Heading("Overlap"), paragraph(_extrapolated(exposure, exposure.overlap)), figure]


def along_curve(exposure: Exposure) -> str:
    """A sentence on the values at which a continuous exposure's curve is an extrapolation."""
    table = exposure.curve.table
    if "extrapolated" not in table:
        return ""
    is_poor = table["extrapolated"] > MOST_EXTRAPOLATED
    runs = table["value"][is_poor].groupby((~is_poor).cumsum()).agg(["min", "max"])
    spans = [_span(low, high) for low, high in runs.to_numpy()]
    return (
        f"At {joined(spans)} it is an extrapolation for over a tenth of the rows." if spans else ""
    )


def _span(low: float, high: float) -> str:
    return point(low) if low == high else f"{point(low)} to {point(high)}"


def _group_names(exposure: Exposure, scores: Scores) -> list[str]:
    if exposure.is_continuous:
        return [_span(*(float(f"{end:.4g}") for end in ends)) for ends in scores.ranges]
    values = decoded(exposure.column, np.array(scores.ranges)[:, 0])
    return [level_words(exposure.column, value) for value in values]


def _extrapolated(exposure: Exposure, overlap: Overlap) -> str:
    table = exposure.estimates[0].ensemble.table
    if not table["extrapolated"].any():
        return "Every row has counterparts, alike in the other predictors, at each compared value."
    worst = table.nlargest(_MOST_TOLD, "extrapolated").query("extrapolated > 0").sort_index()
    texts = []
    for position, (_, row) in zip(worst.index, worst.iterrows(), strict=True):
        ends = compress(row[["value", "reference"]], overlap.rare_ends(position))
        rare = " or ".join(level_words(exposure.column, end) for end in ends)
        which = f"For {compared_values(exposure, row)}, the" if len(table) > 1 else "The"
        texts.append(
            f"{which} effect is an extrapolation in {share(row['extrapolated'])} of the rows, "
            f"since few rows like them have {exposure.label} = {rare}."
        )
    return sentences(*texts)


def _in_own_groups(exposure: Exposure) -> str:
    """The effect among the exposed or the unexposed, if that group does have counterparts."""
    for value, result in exposure.in_own_groups.items():
        row = result.table.iloc[0]
        if row.get("extrapolated", 1) <= MOST_EXTRAPOLATED:
            size = in_words(exposure, result, row, exposure.analysis.credible)
            return (
                f"Of the {row['n_rows']:,.0f} rows with {exposure.label} = "
                f"{level_words(exposure.column, value)}, {share(row['extrapolated'])} lack "
                f"counterparts. Over all {row['n_rows']:,.0f}, the "
                f"{measure_name(exposure, result)} is {size}."
            )
    return ""
