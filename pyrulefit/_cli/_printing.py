"""Tables for the terminal."""

import math
from itertools import product
from typing import TYPE_CHECKING

import pandas as pd

from pyrulefit._cli._messages import echo, printable
from pyrulefit._data.schema import level_label
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._shapley.explain import explain
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._validation.held_out import LINEAR, OURS, SPLINES

if TYPE_CHECKING:
    from pyrulefit._validation.comparison import Comparison

_MOST_PREDICTORS = 20


def print_table(table: pd.DataFrame, first: str) -> None:
    """Print a table without its empty columns. The column ``first`` is set flush left."""
    table = table.dropna(axis=1, how="all")
    table = table.assign(**{first: table[first].map(printable)})
    width = max(len(first), *table[first].str.len())
    table = table.assign(**{first: table[first].str.ljust(width)})
    table = table.rename(columns={first: first.ljust(width)})
    echo(table.to_string(index=False, float_format="{:.3g}".format, na_rep=""))


def with_same_decimals(table: pd.DataFrame, size: float) -> pd.DataFrame:
    """The numbers as text whose points line up, with three digits for one of that ``size``."""
    decimals = max(0, 2 - math.floor(math.log10(size if 0 < size < math.inf else 1)))
    return table.map(lambda number: f"{number:.{decimals}f}", na_action="ignore")


def print_terms(model: RuleFitModel, level: float) -> None:
    """The ten most important terms of each class or cause, with their ratio if there is one."""
    summary = model.summary(level=level, max_terms=10).rename_axis(columns=None)
    if summary.empty:
        echo("No term was kept: the model predicts the same for every row.")
        return
    ratio = str(fitted_of(model).family.words.ratio_column)
    shown = ["term", "output", "support", "coefficient", "lower", "upper", ratio, "stability"]
    print_table(summary.filter([*shown, "effect"]), "term")


def print_verdicts_by_group(model: RuleFitModel, X: pd.DataFrame, level: float) -> None:
    """For each modifier of a model without an exposure, what matters and differs in each group."""
    fitted = fitted_of(model)
    outputs = fitted.family.outputs if fitted.family.n_outputs > 1 else [None]
    for by, output in product(fitted.record.modifiers, outputs):
        # The verdict is the fit's own, so any row will do.
        row = X.iloc[[X.isna().sum(axis=1).argmin()]]
        verdict = explain(model, row, output=output).verdict(level, by=by)
        echo(f"By {by}" + ("" if output is None else f", for {level_label(output)}"))
        for label, own in verdict.groupby(level=0, sort=False):
            group = level_label(label)
            matters = _named(own["matters"])
            differs = _named(own["differs"])
            echo(f"  {group}: clear: {matters}; differs from the other groups: {differs}")


def _named(is_clear: pd.Series) -> str:
    return ", ".join(is_clear.index[is_clear].get_level_values(1)) or "none"


def print_importance(explanation: Explanation, level: float) -> None:
    table = explanation.importance(level)[["mean_abs", "lower", "upper"]]
    title = "Importance: the mean size of each predictor's Shapley values"
    table = with_same_decimals(table.sort_values("mean_abs", ascending=False), table.max().max())
    if explanation._has_verdict:
        verdict = explanation.verdict(level)
        # The warning that gives the reason goes to stderr, and so can be parted from this table.
        heading = "clear effect" + (" (see the warning)" if verdict.attrs["caveat"] else "")
        table[heading] = verdict["matters"].map({True: "yes", False: "no"})
    if explanation.has_intervals:
        title += f", with {100 * level:g}% credible intervals"
    table = table.rename_axis("predictor").reset_index()
    echo(title)
    print_table(table[:_MOST_PREDICTORS].rename(columns={"mean_abs": "importance"}), "predictor")
    if len(table) > _MOST_PREDICTORS:
        echo(f"and {len(table) - _MOST_PREDICTORS} smaller ones")
    if effects := explanation._effects_sentence(table["predictor"][:_MOST_PREDICTORS]):
        echo(effects)


def print_r2(comparison: "Comparison") -> None:
    scores, differences = comparison.scores.loc["r2"], comparison.differences.loc["r2"]
    names = {OURS: "rule ensemble", LINEAR: "OLS", SPLINES: "OLS with splines"}
    echo(f"\nR² in {comparison.design}")
    for model, name in names.items():
        line = f"{name:17}{scores.loc[model, 'estimate']:6.3f}"
        if model != OURS:
            estimate, lower, upper = differences.loc[model]
            line += f"   ensemble minus this: {estimate:+.3f} (95% CI {lower:.3f} to {upper:.3f})"
        echo(line)
    echo()
