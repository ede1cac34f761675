"""The exposure's effect, for the terminal and as CSV: the same numbers as in the report."""

from pathlib import Path

import pandas as pd

from pyrulefit._cli._messages import echo, say
from pyrulefit._cli._printing import print_table, with_same_decimals
from pyrulefit._cli._roles import Dataset
from pyrulefit._data.files import write_csv
from pyrulefit._data.messages import warn
from pyrulefit._data.schema import level_label
from pyrulefit._drawing.text import sentence
from pyrulefit._effects.result import ESTIMATES, ContrastResult, measure_of
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import sentences
from pyrulefit._report.exposure import Exposure
from pyrulefit._validation.held_out import OURS
from pyrulefit._validation.rows import usable_rows

_QUESTION = ["outcome", "measure", "value", "reference"]
_MEANS = ["mean", "reference_mean"]


def show_effects(
    model: RuleFitModel,
    data: Dataset,
    level: float,
    horizon: float | list[float] | None,
    path: Path | None = None,
) -> None:
    """Print the table and warn of what makes it doubtful. With a ``path``, write it too."""
    rows, fitted = usable_rows(model, data.X, data.y, **data.study), fitted_of(model)
    time = rows.horizon(fitted.family, horizon)
    analysis = Analysis(model, rows, {}, level, time)
    exposure = Exposure(analysis, str(fitted.record.exposure), horizon)
    if time is not None and horizon is None and not exposure.withholds_risks:
        say(f"Risks are those by the time {time:g} and by round times near it. See --horizon.")
    table = _effects(exposure)
    if path is not None:
        write_csv(table, path, index=False)
        say(f"Wrote {path}.")
    _print(table, exposure)


def _effects(exposure: Exposure) -> pd.DataFrame:
    """A row for each measure, value and method, and then for each subgroup."""
    parts, notes = [], []
    for estimates in exposure.estimates:
        tables = {
            "crude": estimates.crude,
            "regression": estimates.adjusted,
            OURS: estimates.ensemble.table,
        }
        parts += [_tidy(estimates.ensemble, table, method=name) for name, table in tables.items()]
        notes += estimates.ensemble.notes
    for by, results in exposure.subgroups.items():
        for result in results:
            first = level_label(result.table["subgroup"].iloc[0])
            for table, against in ((result.table, ""), (result.between, first)):
                labels = table["subgroup"].map(level_label)
                parts.append(_tidy(result, table, by=by, subgroup=labels, against=against))
            notes += result.notes
    for note in {str(note): note for note in notes}.values():
        warn(note.problem, note.cure)
    labels = [*_QUESTION, "method", "by", "subgroup", "against"]
    columns = [*labels, *ESTIMATES, *_MEANS, "n_rows", "extrapolated", "effect"]
    return pd.concat(parts, ignore_index=True).filter(columns).astype({"n_rows": "Int64"})


def _tidy(result: ContrastResult, table: pd.DataFrame, **labels: str | pd.Series) -> pd.DataFrame:
    measure = measure_of(result)
    if "effect" in result.table and "effect" not in table:
        table = table.assign(effect=result.table["effect"].iloc[0])
    return table.assign(outcome=measure.subject, measure=measure.name, **{"method": OURS} | labels)


def _print(table: pd.DataFrame, exposure: Exposure) -> None:
    methods = {"crude": "crude", "regression": exposure.analysis.words.regression, OURS: OURS}
    for (outcome, measure, value, reference), part in table.groupby(_QUESTION, sort=False):
        echo(
            f"{sentence(str(measure))} ({outcome}), for {exposure.name} = {level_label(value)} "
            f"against {level_label(reference)}"
        )
        names = [
            methods[row["method"]] if pd.isna(row.get("by")) else _subgroup(row)
            for row in part.to_dict("records")
        ]
        bounds, means = part[ESTIMATES], part.filter(_MEANS)
        shown = with_same_decimals(bounds, bounds.abs().max(axis=1).min())
        shown[list(means)] = with_same_decimals(means, means.abs().max().max())
        shown["rows"] = part["n_rows"].astype(object).map(str, na_action="ignore").fillna("")
        print_table(shown.set_axis(names).reset_index(names=""), "")
        echo()
    echo(_footnote(exposure))


def _footnote(exposure: Exposure) -> str:
    return sentences(
        f"Bounds are {100 * exposure.analysis.level:g}% intervals.",
        f"The values of {exposure.name} are its quartiles." if exposure.spans_quartiles else "",
        "One subgroup against another is a difference of differences, or a ratio of ratios."
        if exposure.subgroups
        else "",
        exposure.effects_note,
        "No risks are given, since they would hold the predictors that change during follow-up at "
        "their values at entry."
        if exposure.withholds_risks
        else "",
        "All but the crude estimates are adjusted for the other predictors.",
        "Unless the exposure was randomised, they remain associations.",
    )


def _subgroup(row: dict) -> str:
    """A subgroup's row name. Labels such as "≤ 40" need no equals sign."""
    joint = " " if row["subgroup"].startswith(("≤", ">")) else " = "
    against = f", against {row['against']}" if row["against"] else ""
    return f"  {row['by']}{joint}{row['subgroup']}{against}"
