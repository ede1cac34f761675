"""Adjusted and crude survival curves, over a table of the numbers at risk."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_level, check_number, count
from pyrulefit._data.schema import level_label
from pyrulefit._drawing import style
from pyrulefit._drawing.text import Labels, one_line, percent, plain, value_text
from pyrulefit._effects.survival_curves import Group, RiskCurves
from pyrulefit._estimators.base import check_model, fitted_of
from pyrulefit._families.survival.outcome import column_name
from pyrulefit._rules.words import value_words
from pyrulefit._study.effect_labels import effects_sentence
from pyrulefit._validation.rows import usable_rows

MOST_GROUPS = len(style.COLORS)
_ROW_POINTS = 12
_PLAIN_TIMES = ("time", "stop", "tstop", "end", "exit")
_HELD_STILL = (
    "Adjusted risks are those if every predictor kept its value at entry. Some changed, so the "
    "crude risks can be far from them even without confounding."
)


def survival(
    model: Any,
    X: Any,
    y: Any,
    *,
    by: str | None = None,
    time: float | None = None,
    given: float = 0,
    output: Any = None,
    weights: Any = None,
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw adjusted survival curves with credible bands, crude curves and the numbers at risk.

    An adjusted curve is standardised: ``by`` is set to one value in every row, and the predicted
    curves are averaged. A crude curve is the Kaplan-Meier estimate of the rows that have that
    value. With competing causes both are cumulative incidences, the crude one Aalen and Johansen's.

    Parameters
    ----------
    model : fitted RuleFitSurvival
    X, y
        The rows and their ``Surv`` outcome, usually those of the fit.
    by : str, optional
        A predictor, or the column of the baseline strata, with at most six groups in these rows. A
        number with more than five values is cut into thirds, and is set to the median of each.
        Without it, there is one pair of curves for the rows as they are.
    time : float, optional
        Where the axis ends. By default that is the end of follow-up in the shortest stratum.
    given : float, default=0
        Start the curves here, among those who are still at risk. With delayed entry, this avoids
        the first times, at which so few are at risk that one event moves a whole curve.
    output : label, optional
        The competing cause. By default it is the model's event.
    weights : array of shape (rows,) or str, optional
        As in ``contrast``. They weight the curves, but not the numbers at risk.
    level : float, default=0.95
        Of the pointwise credible bands. A lasso has none.
    labels : dict of str to str, optional
        Text to show for the names of predictors, the outcome and its time.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    model = getattr(model, "best_estimator_", model)
    check_model(model)
    check_level(level)
    fitted = fitted_of(model)
    rows = usable_rows(model, X, y, ("clusters", "strata"), sample_weight=weights)
    observed = fitted.ensemble.schema.decode(fitted.ensemble.encode(rows.X))
    curves = RiskCurves(fitted, rows.coded(fitted), observed, by, output, given)
    return draw_survival(curves, time_name(y), time, level, labels, ax=ax)


def time_name(y: Any) -> str:
    """The name of the column that a survival outcome's times came from."""
    return column_name(y, "time") if isinstance(y, pd.DataFrame) else "time"


def draw_survival(
    curves: RiskCurves,
    time_column: str,
    end: float | None,
    level: float,
    labels: Mapping[str, str] | None,
    *,
    has_note: bool = True,
    is_adjusted: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the curves up to ``end``. A caller without the note words it with ``survival_note``.

    Unless it ``is_adjusted``, the plot has only the crude curves.
    """
    family, record, groups = curves.family, curves.fitted.record, curves.groups
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f"{curves.by!r} has {len(groups)} groups in these rows, and a plot may have "
            f"{MOST_GROUPS}.",
            "Merge some levels, or pass only the rows of those to compare.",
        )
    end = _checked_end(curves, end)
    schema = curves.sample.schema
    label = Labels({**schema.labels, record.outcome: record.outcome_label}, labels, schema.names)
    ax = style.axes(ax, height=4.7 + 0.17 * len(groups))
    names = [group_name(curves, group) for group in groups]
    entries: dict[str, Artist] = {}
    for series, (group, name) in enumerate(zip(groups, names, strict=True)):
        color = style.series(series)["color"]
        line = _draw_crude(ax, curves, group, end, color)
        if is_adjusted:
            line = _draw_adjusted(ax, curves, group, end, level, color)
        else:
            line.set(linestyle="-", linewidth=1.5)
        if curves.by is not None:
            joint = " " if curves.is_range(group) else " = "
            entries[one_line(label(curves.by), 24) + joint + name] = line
    ink = style.INK if entries else style.BLUE
    if is_adjusted:
        entries["Adjusted" if entries else "Model"] = Line2D([], [], color=ink, linewidth=1.8)
        entries[crude_name(curves)] = Line2D([], [], color=ink, linewidth=0.9, linestyle="--")
    ax.set_xlim(curves.start, end)
    is_survival = len(family.outputs) == 1
    _scale_risks(ax, is_survival=is_survival)
    style.legend_on_top(ax, entries)
    ax.set_yticks([tick for tick in ax.get_yticks() if ax.get_ylim()[0] <= tick <= 1 + 1e-9])
    subject = family.words.subject(label(record.outcome), curves.output)
    title = f"{'Free' if is_survival else 'Cumulative incidence'} of {subject}"
    style.y_label(ax, "Survival" if title == "Free of death" else title, 44)
    clock = label(time_column)
    style.x_label(ax, "Time" if clock in _PLAIN_TIMES else clock)
    drop = _draw_numbers_at_risk(ax, curves, names, end)
    if has_note:
        style.note(ax, survival_note(curves, label(curves.by or ""), level), drop=drop)
    return ax


def crude_name(curves: RiskCurves) -> str:
    return "Kaplan-Meier" if len(curves.family.outputs) == 1 else "Aalen-Johansen"


def group_name(curves: RiskCurves, group: Group) -> str:
    if curves.by is None:
        return "All"
    if curves.column is None or curves.is_range(group) or group.stratum is not None:
        return level_label(group.label)
    column = curves.sample.schema.columns[curves.column]
    if column.levels == ("FALSE", "TRUE"):
        return "yes" if group.value else "no"
    return value_words(column, group.label)


def survival_note(curves: RiskCurves, by: str, level: float, *, is_adjusted: bool = True) -> str:
    """Sentences on how the curves were made. ``by`` is the text for the groups' variable."""
    groups, fitted, sentences = curves.groups, curves.fitted, []
    if not is_adjusted:
        sentences.append(f"The curves are crude ({crude_name(curves)}).")
    elif curves.by is None:
        sentences.append("The model's curve is the mean of the rows' predicted curves.")
    elif curves.is_range(groups[0]):
        medians = ", ".join(value_text(group.value) for group in groups)
        sentences.append(f"Adjusted curves set {by} in all rows to a group's median ({medians}).")
    else:
        sentences.append(f"Adjusted curves set {by} to one value in all rows.")
    if is_adjusted and curves.holds_predictors_still:
        sentences.append(_HELD_STILL)
    if curves.has_moves:
        sentences.append("In the crude curves, people move between groups (Simon and Makuch).")
    if curves.sample.study.has_recurrences:
        sentences.append("People stay at risk after an event, so later events count too.")
    if curves.given:
        sentences.append(f"All curves are among those still at risk at time {curves.given:g}.")
    if is_adjusted and fitted.ensemble.n_draws:
        sentences.append(f"Bands are pointwise {percent(level)} credible intervals.")
    if np.ptp(curves.sample.weights):
        sentences.append("The curves are weighted, and the numbers at risk are not.")
    if n_gaps := len(curves.sample) - sum(int(group.members.sum()) for group in groups):
        sentences.append(f"The crude curves leave out {count(n_gaps, 'row')} without {by}.")
    if (
        is_adjusted
        and curves.column is not None
        and (effect := fitted.record.effects.label(curves.by))
    ):
        sentences.append(effects_sentence({by: effect}))
    return " ".join(sentences)


def _checked_end(curves: RiskCurves, end: Any) -> float:
    if end is None:
        return max(map(curves.end, curves.groups))
    check_number("time", end, curves.start, ends="()")
    if end > (last := max(curves.family.ends)):
        problem = f"Follow-up ends by {last:.10g}, so the curves do not reach {end:.10g}."
        raise InputError(problem, "Choose an earlier " + parameter("time") + ".")
    return float(end)


def _shown(curves: RiskCurves, risks: Floats) -> Floats:
    return 1 - risks if len(curves.family.outputs) == 1 else risks


def _draw_adjusted(
    ax: Axes, curves: RiskCurves, group: Group, end: float, level: float, color: str
) -> Line2D:
    times = curves.grid(group, end)
    estimate, lower, upper = _shown(curves, curves.adjusted(group, times, level))
    if not np.isnan(lower).all():
        ax.fill_between(times, lower, upper, color=color, alpha=0.15, linewidth=0, gid="band")
    return ax.plot(times, estimate, color=color, linewidth=1.8, gid="line")[0]


def _draw_crude(ax: Axes, curves: RiskCurves, group: Group, end: float, color: str) -> Line2D:
    steps, risks = curves.crude(group)
    if 0 < (n_inside := steps.searchsorted(end, "right")) < len(steps):
        steps, risks = np.r_[steps[:n_inside], end], np.r_[risks[:n_inside], risks[n_inside - 1]]
    heights = _shown(curves, risks)
    return ax.plot(steps, heights, "--", color=color, lw=0.9, drawstyle="steps-post", gid="crude")[
        0
    ]


def _scale_risks(ax: Axes, *, is_survival: bool) -> None:
    low, high = ax.get_ylim()
    ax.set_ylim(
        (low if low > 0.2 else 0, 1 + 0.01 * (1 - low)) if is_survival else (0, min(1, high))
    )
    ax.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")


def _draw_numbers_at_risk(ax: Axes, curves: RiskCurves, names: list[str], end: float) -> float:
    """Write a row for each group under the axis's ticks, and return the points that they take."""
    start = curves.start
    ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(start, end))
    ticks = ticks[(ticks >= start) & (ticks <= end * (1 + 1e-9))]
    ax.set_xticks(ticks, [f"{tick:.10g}" for tick in ticks])

    def write(text: str, x: float, row: int, indent: float = 0, **options: Any) -> None:
        ax.annotate(
            text,
            xy=((x - start) / (end - start), 0),
            xycoords=("axes fraction", ax.xaxis.label),
            xytext=(indent, -row * _ROW_POINTS),
            textcoords="offset points",
            va="top",
            fontsize="small",
            annotation_clip=False,
            **plain() | options,
        )

    write("At risk", start, 0, -22, ha="right", color=style.INK)
    for row, (group, name) in enumerate(zip(curves.groups, names, strict=True), start=1):
        color = style.series(row - 1)["color"]
        write(one_line(name, 16), start, row, -22, ha="right", color=color)
        for tick, number in zip(ticks, curves.n_at_risk(group, ticks), strict=True):
            write(f"{number:,}", tick, row, ha="center", color=style.INK, gid="at risk")
    return _ROW_POINTS * (1 + len(names))
