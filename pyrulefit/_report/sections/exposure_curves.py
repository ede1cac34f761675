"""The survival curves of an exposure's groups, as a figure and as a table."""

import numpy as np
import pandas as pd

from pyrulefit._drawing.text import number_text, value_text
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._effects.survival_curves import RiskCurves
from pyrulefit._report.content import Block, Figure, Table, sentences
from pyrulefit._report.drawing import on_axes
from pyrulefit._report.exposure import Exposure
from pyrulefit._report.words import UNKNOWN, estimate, joined
from pyrulefit.plots._survival import (
    MOST_GROUPS,
    crude_name,
    draw_survival,
    group_name,
    survival_note,
    time_name,
)


def curve_blocks(exposure: Exposure) -> list[Block]:
    """Nothing, unless the outcome is a survival time and the exposure has a few groups."""
    if (curves := exposure.risk_curves) is None or len(curves.groups) > MOST_GROUPS:
        return []
    return [_figure(exposure, curves), _risks(exposure, curves)]


def _figure(exposure: Exposure, curves: RiskCurves) -> Figure:
    analysis, level = exposure.analysis, exposure.analysis.level
    what = "Cumulative incidence" if analysis.has_outputs else "Survival"
    is_adjusted = not exposure.withholds_risks
    text = sentences(
        f"Solid curves are the rule ensemble's, and dashed ones are crude ({crude_name(curves)})."
        if is_adjusted
        else "",
        survival_note(curves, exposure.label, level, is_adjusted=is_adjusted),
    )
    end = max(exposure.times[-1], min(curves.last_informative_time(), curves.end(curves.groups[0])))
    options = time_name(analysis.rows.y), end, level, analysis.data.attrs["labels"]
    return Figure(
        f"{what} by {exposure.label}, with the numbers at risk.",
        text,
        (6.4, 4.3 + 0.17 * len(curves.groups)),
        on_axes(draw_survival, curves, *options, has_note=False, is_adjusted=is_adjusted),
    )


def _risks(exposure: Exposure, curves: RiskCurves) -> Table:
    analysis, is_adjusted = exposure.analysis, not exposure.withholds_risks
    data = curves.table(exposure.times, analysis.level, is_adjusted=is_adjusted)
    names = {group.label: group_name(curves, group) for group in curves.groups}
    scale = min(10, 1000 * data["estimate" if is_adjusted else "crude"].fillna(0).max()) or 10
    lines = [
        [
            f"{row['time']:.10g}" if line % len(names) == 0 else "",
            names[row["group"]],
            f"{row['n_at_risk']:,}",
            f"{row['n_events']:,}",
            UNKNOWN if np.isnan(row["crude"]) else number_text(100 * row["crude"], scale),
        ]
        for line, row in enumerate(data.to_dict("records"))
    ]
    header = ["Time", exposure.label, "At risk", "Events so far", f"{crude_name(curves)}, %"]
    shown = pd.DataFrame(lines, columns=header)
    if is_adjusted:
        risks = 100 * data[ESTIMATES].to_numpy()
        shown[analysis.titled("Rule ensemble, %")] = [estimate(*row, scale=scale) for row in risks]
    subject = analysis.words.subject(analysis.outcome)
    note = sentences(
        "The rule ensemble's risks are standardised, as are its curves." if is_adjusted else "",
        "" if analysis.has_outputs else _medians(curves),
    )
    return Table("risks", f"The risk of {subject}, by {exposure.label}.", shown, data, note, 2)


def _medians(curves: RiskCurves) -> str:
    medians = [curves.crude_median(group) for group in curves.groups]
    if np.isnan(medians).all():
        return ""
    parts = [
        f"{'not reached' if np.isnan(median) else value_text(median)} for "
        f"“{group_name(curves, group)}”"
        for group, median in zip(curves.groups, medians, strict=True)
    ]
    return f"The crude median survival time is {joined(parts, MOST_GROUPS)}."
