"""Which rows were used, and what they are like."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Mask
from pyrulefit._data.schema import kind_of_numbers, level_label
from pyrulefit._drawing.text import number_text, value_text
from pyrulefit._effects.balance import standardised_differences
from pyrulefit._effects.description import QUANTILES, describe
from pyrulefit._effects.values import RowGroups, groups_of
from pyrulefit._families.words import event_noun
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Section, Table, sentences
from pyrulefit._report.output import Output
from pyrulefit._report.sections import matched
from pyrulefit._report.words import UNKNOWN, level_words, share, with_levels

_MOST_PREDICTORS = 30
_MOST_LEVELS = 12
_MOST_GROUPS, _MOST_GROUPS_BESIDE_RANGE = 5, 2
_MOST_GROUPS_IN_A_TABLE = 6
_STATISTICS = ["n", "share", *QUANTILES, "minimum", "maximum", "n_missing"]
_BALANCE = (
    "SMD is the size of the standardised mean difference{}. Above 0.1 it is commonly taken as "
    "imbalance."
)


def section(analysis: Analysis, first: Output) -> Section:
    return Section("data", "Data", [*_characteristics(analysis, first), _rows_used(analysis)])


def _rows_used(analysis: Analysis) -> Table:
    rows, study = analysis.rows, analysis.record.study
    n_gaps = rows.n_without_outcome + rows.n_with_gaps
    n_unweighted = int(np.sum(~np.asarray(rows.kept))) - n_gaps - rows.n_merged
    steps = {
        "Rows in the data": len(rows) + analysis.n_excluded + n_unweighted + rows.n_merged,
        "Excluded: the outcome is missing": rows.n_without_outcome,
        "Excluded: a predictor is missing": rows.n_with_gaps,
    }
    if n_unseen := analysis.n_excluded - n_gaps:
        steps["Excluded by the fit for missing values"] = n_unseen
    if n_unweighted:
        steps["Excluded: the weight is 0"] = n_unweighted
    if rows.n_merged:
        steps["Joined to the person's previous row, which it equals"] = rows.n_merged
    steps |= {"Rows analysed": len(rows), "… with imputed predictors": analysis.record.n_imputed}
    if (events := analysis.family.events(analysis.sample.y)) is not None:
        event = analysis.words.subject(analysis.outcome)
        steps["… that are cases" if event == event_noun("case") else f"… with {event}"] = int(
            events.sum()
        )
    is_matched = analysis.sample.is_matched
    design = {
        "People": 0 if analysis.record.people is None else len(analysis.people),
        **(matched.set_counts(analysis) if is_matched else {"Clusters": study.n_clusters}),
        "Sampling strata": study.n_strata,
        "Effective number of rows, given the weights": round(study.effective_size or 0),
    }
    steps |= {name: size for name, size in design.items() if size}
    data = pd.DataFrame(steps.items(), columns=["step", "rows"])
    shown = pd.DataFrame({"Step": data["step"], "Number": data["rows"].map("{:,}".format)})
    return Table("rows", "Rows used and excluded.", shown, data)


def _characteristics(analysis: Analysis, first: Output) -> list[Table]:
    """The first table of a paper: by exposure or group, or else by outcome if that has classes."""
    by, groups, balance = _grouping(analysis)
    grouped_by, lines, records, n_hidden = _grouping_predictor(analysis), list[list[str]](), [], 0
    minor = set(first.importance.index[_MOST_PREDICTORS:])
    people, has_people = _at_entry(analysis), analysis.record.people is not None
    variables = [(name, analysis.labels[name], values) for name, values in people.items()]
    variables = [variable for variable in variables if variable[0] != grouped_by or by is None]
    if grouped_by or by is None:
        variables += [(None, *column) for column in analysis.outcome_columns.items()]
    for name, label, observed in variables:
        values = with_levels(observed)
        if name is not None:
            values = with_levels(_in_own_order(analysis, name, observed), analysis.column(name))
        by_group = [describe(values, rows, analysis.people.study) for rows in groups.values()]
        difference = {"standardised_difference": balance.get(name, np.nan)} if balance else {}
        records += [
            {"variable": label, "group": group, **record, **difference}
            for group, of_group in zip(groups, by_group, strict=True)
            for record in of_group
        ]
        if name in minor:
            n_hidden += len(by_group[0])
        else:
            lines += _lines(label, values, by_group, balance.get(name))
            n_hidden += max(0, len(by_group[0]) - _MOST_LEVELS)
    everyone = "All people" if has_people else "All rows"
    is_by_group = grouped_by in analysis.group_columns and by is not None
    # The caption names the column, which would take much room in each of many headings.
    prefix = "" if is_by_group and len(groups) > _MOST_GROUPS_BESIDE_RANGE else f"{by}: "
    n_left_out = len(people) - sum(rows.sum() for rows in groups.values())
    header = [
        f"{everyone if by is None else prefix + group} (n = {rows.sum():,})"
        for group, rows in groups.items()
    ]
    shown = pd.DataFrame(lines, columns=["Variable", "Level", *header, "SMD", "Range", "Missing"])
    if len(groups) > _MOST_GROUPS_BESIDE_RANGE:
        shown = shown.drop(columns="Range")
    shown = shown.loc[:, (shown != "").any().to_numpy()]
    columns = ["variable", "level", "group", *_STATISTICS]
    columns += ["standardised_difference"] * bool(balance)
    note = sentences(
        "Median [quartiles], or count (share), of the observed values.",
        "Shares and quartiles are weighted, and counts are not."
        if analysis.record.study.is_weighted
        else "",
        "Counts are of rows, not of clusters."
        if analysis.record.study.n_clusters and not (has_people or analysis.sample.is_matched)
        else "",
        f"{by} is missing for {n_left_out:,}, who are in no column." if n_left_out else "",
        "Each person is followed to the first event." if analysis.study.has_recurrences else "",
        _BALANCE.format(", in the pair of groups that differ most" if len(groups) != 2 else "")
        if balance
        else "",
        "Only the most important predictors are shown." if minor else "",
    )
    whom = "people at entry" if has_people else "analysed rows"
    caption = f"Characteristics of the {whom}{'' if by is None else f', by {by}'}."
    data = pd.DataFrame(records).reindex(columns=columns)
    table = Table("characteristics", caption, shown, data, note, 1 + ("Level" in shown), n_hidden)
    return _in_parts(table, len(groups))


def _in_parts(table: Table, n_groups: int) -> list[Table]:
    """The table in as many parts as its groups' columns need to fit a page."""
    every = np.arange(table.shown.shape[1])
    text, groups, rest = np.split(every, [table.n_text, table.n_text + n_groups])
    parts = np.array_split(groups, math.ceil(n_groups / _MOST_GROUPS_IN_A_TABLE))
    return [
        replace(
            table,
            name=f"{table.name}_{number + 1}" if number else table.name,
            caption=f"{table.caption[:-1]} (continued)." if number else table.caption,
            shown=table.shown.iloc[:, np.r_[text, part, rest]],
        )
        for number, part in enumerate(parts)
    ]


def _grouping_predictor(analysis: Analysis) -> str | None:
    """The exposure or the first grouping column, unless the rows were sampled by their outcome."""
    if analysis.sample.is_matched:
        return None
    return next(iter(analysis.group_columns), analysis.record.exposure)


def _at_entry(analysis: Analysis) -> pd.DataFrame:
    return analysis.data.iloc[analysis.entries].reset_index(drop=True)


def _grouping(analysis: Analysis) -> tuple[str | None, dict[str, Mask], dict]:
    """What the columns are by, the rows of each, and any standardised differences."""
    by, groups, balance = analysis.outcome, analysis.family.rows_by_class(analysis.people.y), {}
    people, weights = _at_entry(analysis), analysis.people.study.weights
    if (grouped_by := _grouping_predictor(analysis)) is not None:
        values = people[grouped_by]
        is_by_group = grouped_by in analysis.group_columns
        found: RowGroups = groups_of(values.astype("category") if is_by_group else values, weights)
        by, column = analysis.labels[grouped_by], analysis.column(grouped_by)
        groups = {
            level_words(column, label): found.codes == code
            for code, label in enumerate(found.labels)
        }
        if len(groups) > 1:
            others = people.drop(columns=grouped_by)
            balance = standardised_differences(others, found, weights).to_dict()
            if is_by_group:
                return by, groups, balance
    elif list(groups) in (["0", "1"], ["FALSE", "TRUE"]):
        groups = dict(zip(("no", "yes"), groups.values(), strict=True))
    if 2 <= len(groups) <= _MOST_GROUPS:
        return by, groups, balance
    return None, {"all": np.ones(len(people), dtype=bool)}, balance


def _in_own_order(analysis: Analysis, name: str, values: pd.Series) -> pd.Series:
    """A predictor's values with its levels in the data's order, and not the model's."""
    if analysis.column(name).kind != "factor":
        return values
    given = analysis.X.iloc[:, analysis.schema.names.index(name)].astype("category")
    ranks = {level_label(level): rank for rank, level in enumerate(given.cat.categories)}
    return values.cat.reorder_categories(
        sorted(values.cat.categories, key=lambda level: ranks.get(level, len(ranks)))
    )


def _lines(
    label: str, values: pd.Series, by_group: list[list[dict]], difference: float | None
) -> Iterator[list[str]]:
    n_gaps, span, scale = int(values.isna().sum()), "", None
    gaps = f"{n_gaps:,} ({share(n_gaps / len(values))})" if n_gaps else ""
    by_level = list(zip(*by_group, strict=True))[:_MOST_LEVELS]
    if values.dtype != "category":
        span = "\xa0to\xa0".join(value_text(float(end)) for end in (values.min(), values.max()))
        if kind_of_numbers(values.to_numpy().round(9)) == "real":
            # Digits enough for the spread too, as in a pH of 7.402 [7.381 to 7.423].
            scale = min(values.abs().quantile(0.75) or np.inf, 10 * values.std())
    elif list(values.cat.categories) == ["no", "yes"]:
        by_level = by_level[1:]
    balance = "" if difference is None else f"{difference:.2f}".replace("inf", "∞")
    for line, records in enumerate(by_level):
        cells = [records[0].get("level", ""), *(_cell(record, scale) for record in records)]
        first = [label, *cells, balance.replace("nan", UNKNOWN), span, gaps]
        yield ["", *cells, "", "", ""] if line else first


def _cell(record: dict, scale: float | None) -> str:
    """One group's count and share, or its median and quartiles. Whole numbers have no scale."""
    if "level" in record:
        return (
            UNKNOWN if np.isnan(record["share"]) else f"{record['n']:,} ({share(record['share'])})"
        )
    if not record["n"]:
        return UNKNOWN
    numbers = (float(record[name]) for name in QUANTILES)
    texts = (
        value_text(number) if scale is None else number_text(number, scale) for number in numbers
    )
    return "{} [{} to {}]".format(*texts)
