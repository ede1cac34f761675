"""The tables that describe the rows: which were used, and what they are like."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyrulefit._data.schema import level_label
from pyrulefit._report._analysis import Analysis
from pyrulefit._report._tables import Table
from pyrulefit._report._words import share
from pyrulefit.plots._text import number_text, value_text

MOST_PREDICTORS = 30
_MOST_LEVELS = 12
_STATISTICS = [
    "n",
    "share",
    "median",
    "lower_quartile",
    "upper_quartile",
    "minimum",
    "maximum",
    "n_missing",
]


def rows_used(a: Analysis) -> Table:
    rows = a.rows
    steps = {
        "Rows in the data": len(rows) + a.n_excluded,
        "Excluded: the outcome is missing": rows.n_without_outcome,
        "Excluded: a predictor is missing": rows.n_with_gaps,
    }
    if n_unseen := a.n_excluded - rows.n_without_outcome - rows.n_with_gaps:
        steps["Excluded by the fit for missing values"] = n_unseen
    steps |= {"Rows analysed": len(rows), "… with imputed predictors": a.record.n_imputed}
    if a.events is not None:
        steps[f"… with {a.subject}"] = int(a.events.sum())
    data = pd.DataFrame(steps.items(), columns=["step", "rows"])
    shown = pd.DataFrame({"Step": data["step"], "Rows": data["rows"].map("{:,}".format)})
    return Table("rows", shown, data)


def characteristics(a: Analysis) -> Table:
    """The usual first table of a paper, of observed values, by outcome if that has classes."""
    variables = [(a.labels[name], _codes_as_levels(values)) for name, values in a.data.items()]
    if groups := a.family.rows_by_class(a.y):
        titles = [f"{a.outcome} = {name}" for name in groups]
    else:
        variables.insert(0, (a.outcome, a.outcome_values))
        groups, titles = {"all": np.ones(len(a.y), dtype=bool)}, ["All rows"]
    records = [
        {"variable": label, "group": group, **record}
        for label, values in variables
        for group, rows in groups.items()
        for record in _records(values[rows])
    ]
    data = pd.DataFrame(records).reindex(columns=["variable", "level", "group", *_STATISTICS])
    n_lines = len(data) // len(groups)
    minor = {a.labels[name] for name in a.importance.index[MOST_PREDICTORS:]}
    listed = [(label, values) for label, values in variables if label not in minor]
    lines = [line for label, values in listed for line in _lines(label, values, groups)]
    header = [f"{t} (n = {rows.sum():,})" for t, rows in zip(titles, groups.values(), strict=True)]
    shown = pd.DataFrame(lines, columns=["Variable", "Level", *header, "Range", "Missing"])
    shown = shown.loc[:, (shown != "").any().to_numpy()]
    return Table("characteristics", shown, data, 1 + ("Level" in shown), n_lines - len(lines))


def _codes_as_levels(values: pd.Series) -> pd.Series:
    """The median of a 0/1 code would say nothing."""
    if _levels(values) or values.nunique() > 2:
        return values
    return values.astype("category").cat.rename_categories(level_label)


def _levels(values: pd.Series) -> list[str]:
    return list(values.cat.categories) if isinstance(values.dtype, pd.CategoricalDtype) else []


def _records(values: pd.Series) -> Iterator[dict]:
    n_known, gaps = values.count(), {"n_missing": values.isna().sum()}
    if not _levels(values):
        points = values.quantile([0.5, 0.25, 0.75, 0, 1])
        yield {"n": n_known, **dict(zip(_STATISTICS[2:], points, strict=False)), **gaps}
        return
    for level, n in values.value_counts(sort=False).items():
        yield {"level": level, "n": n, "share": n / max(1, n_known), **gaps}


def _lines(label: str, values: pd.Series, groups: dict[str, np.ndarray]) -> Iterator[list[str]]:
    n_gaps = int(values.isna().sum())
    gaps = f"{n_gaps:,} ({share(n_gaps / len(values))})" if n_gaps else ""
    # Digits enough for the spread too, as in a pH of 7.402 [7.381 to 7.423].
    scale = 0 if _levels(values) else min(values.abs().quantile(0.75) or np.inf, 10 * values.std())
    ends = [] if _levels(values) else [values.min(), values.max()]
    span = "\xa0to\xa0".join(value_text(float(end)) for end in ends)
    by_level = zip(*(_records(values[rows]) for rows in groups.values()), strict=True)
    for line, records in enumerate(list(by_level)[:_MOST_LEVELS]):
        cells = [records[0].get("level", ""), *(_cell(record, scale) for record in records)]
        yield ["", *cells, "", ""] if line else [label, *cells, span, gaps]


def _cell(record: dict, scale: float) -> str:
    if "level" in record:
        return f"{record['n']:,} ({share(record['share'])})"
    quartiles = (number_text(record[name], scale) for name in _STATISTICS[2:5])
    return "{} [{} to {}]".format(*quartiles) if record["n"] else "–"
