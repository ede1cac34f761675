"""Each family's mean response as R code, from linear predictors that are already computed."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit

from pyrulefit._data.schema import level_label
from pyrulefit._families.binomial import Binomial
from pyrulefit._families.family import Family, Parameters, Target
from pyrulefit._families.lognormal import Lognormal
from pyrulefit._families.multinomial import Multinomial
from pyrulefit._families.ordinal import Ordinal
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.periods import period_of

_ERROR_OF_QUADRATURE = 1e-4
_MOST_NODES = 24


class Line(NamedTuple):
    """One step of a calculation, as a sentence and as R code."""

    words: str
    code: str


class Symbols(NamedTuple):
    """``lp`` names the linear predictors, by period and then by output.

    ``free`` turns a name into one that no predictor has.
    """

    lp: list[str]
    free: Callable[[str], str]


def r_string(label: Any) -> str:
    return json.dumps(level_label(label), ensure_ascii=False)


def r_number(value: float, digits: int = 5) -> str:
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def mean_lines(family: Family, parameters: Parameters, symbols: Symbols) -> list[Line]:
    """The steps to ``prediction``, for any family without times.

    A lognormal one needs ``sigma`` to be defined already.
    """
    lp, free = symbols.lp[0], symbols.free
    result = free("prediction")
    if isinstance(family, Ordinal):
        return _ordinal(family, parameters, symbols)
    if isinstance(family, Multinomial):
        odds = _by_class(family, ["1", *(f"exp({name})" for name in symbols.lp)])
        return [
            Line("These are each class's odds against the first.", f"{free('odds')} <- {odds}"),
            Line(
                "A class's probability is its share of their sum.",
                f"{result} <- {free('odds')} / rowSums({free('odds')})",
            ),
        ]
    if isinstance(family, Binomial):
        if "cluster_sd" in parameters:
            return [_over_clusters(family, parameters, symbols)]
        return [Line("The probability is the inverse logit.", f"{result} <- 1 / (1 + exp(-{lp}))")]
    if isinstance(family, Lognormal):
        words = f"The median is exp({lp}), and the prediction is the mean."
        return [Line(words, f"{result} <- exp({lp} + {free('sigma')}^2 / 2)")]
    if family.link.is_identity:
        return [Line("The prediction is the linear predictor.", f"{result} <- {lp}")]
    return [Line("The prediction is its exponential.", f"{result} <- exp({lp})")]


def _by_class(family: Family, cells: Sequence[str]) -> str:
    pairs = zip(family.classes, cells, strict=True)
    return f"cbind({', '.join(f'{r_string(label)} = {cell}' for label, cell in pairs)})"


def _ordinal(family: Ordinal, parameters: Parameters, symbols: Symbols) -> list[Line]:
    cuts, lp = parameters["cut_points"][0], symbols.lp[0]
    names = [symbols.free(f"p{k}") for k in range(1, len(cuts) + 1)]
    lines = [
        Line(
            f"This is the probability of {level_label(label)} or lower.",
            f"{name} <- 1 / (1 + exp({lp} {'+' if cut < 0 else '-'} {abs(cut):.4f}))",
        )
        for name, label, cut in zip(names, family.classes, cuts, strict=False)
    ]
    cells = [names[0], *(f"{b} - {a}" for a, b in zip(names, [*names[1:], "1"], strict=True))]
    code = f"{symbols.free('prediction')} <- {_by_class(family, cells)}"
    return [*lines, Line("Each class's probability is a difference of those.", code)]


def _over_clusters(family: Binomial, parameters: Parameters, symbols: Symbols) -> Line:
    """The mean over a normal intercept, by the shortest Gauss-Hermite rule that is accurate."""
    eta, spread = np.linspace(-8, 8, 81)[:, None], parameters["cluster_sd"][0]
    exact = family.mean(eta[None], parameters, Target())[:, 0]
    for size in range(1, _MOST_NODES + 1):
        nodes, weights = hermegauss(size)
        shifts, weights = spread * nodes, weights / weights.sum()
        if np.abs(expit(eta + shifts) @ weights / exact - 1).max() < _ERROR_OF_QUADRATURE:
            break
    parts = (
        f"{r_number(weight)} / (1 + exp({shift:z.4f} - {symbols.lp[0]}))"
        for shift, weight in zip(shifts, weights, strict=True)
    )
    return Line(
        "The probability is averaged over clusters, whose intercepts are normal with a standard "
        f"deviation of {spread:.3g}.",
        f"{symbols.free('prediction')} <- {' + '.join(parts)}",
    )


def baseline_table(family: Cox, parameters: Parameters, time: float) -> pd.DataFrame:
    """The baseline hazard that each cause adds in each interval up to ``time``, by stratum.

    The intervals are the periods. With competing causes they are those in which ``Curves.risks``
    takes the causes to keep their proportions.
    """
    names, tables = [f"hazard_{k}" for k in range(1, family.n_outputs + 1)], []
    for stratum, curves in enumerate(family.curves):
        grid = np.array(family.grids[stratum] if family.grids else family.cuts)
        is_passed = (
            grid < time if family.grids else np.arange(len(grid)) < period_of(family.cuts, time)
        )
        ends = np.r_[grid[is_passed], time]
        reached = curves.cumulative(parameters["baseline"], np.r_[ends, grid[~is_passed][:1]])
        added = np.diff(reached[..., 0], axis=0, prepend=0)
        whole = added[len(ends) - 1 :].sum(axis=0)
        added[len(ends) - 1] = whole * added[len(ends) - 1, 0] / (whole[0] + 1e-300)
        # The sliver of time before a jump adds only rounding error.
        added[added < 1e-8 * added.sum(axis=0)] = 0
        table = pd.DataFrame(added[: len(ends)], columns=names).map(lambda h: float(r_number(h)))
        places = {"stratum": stratum + 1, "until": ends, "period": period_of(family.cuts, ends) + 1}
        table = pd.DataFrame(places).join(table)
        tables.append(table[table[names].any(axis=1) | (not family.grids)])
    return pd.concat(tables, ignore_index=True)


def risk_lines(family: Cox, baseline: pd.DataFrame, symbols: Symbols, stratum: str) -> list[Line]:
    """The steps to ``prediction`` for a survival outcome. ``stratum`` is the code for a row's."""
    free, lines = symbols.free, []
    if family.strata:
        labels = ", ".join(map(r_string, family.strata))
        code = f"{free('stratum')} <- match({stratum}, c({labels}))"
        lines.append(Line("Each stratum has a baseline hazard of its own.", code))
    if family.n_outputs > 1:
        return [*lines, _incidence(family, baseline, symbols)]
    parts = []
    for (_, own), lp in zip(baseline.groupby("period"), symbols.lp, strict=True):
        heights = ", ".join(map(r_number, own["hazard_1"]))
        parts.append(f"c({heights})[{free('stratum')}]" if family.strata else heights)
        parts[-1] += f" * exp({lp})"
    words = "The cumulative hazard is the baseline's times the hazard ratio"
    return [
        *lines,
        Line(
            words + (", summed over the periods." if len(parts) > 1 else "."),
            f"{free('hazard')} <- {' + '.join(parts)}",
        ),
        Line("The risk follows from it.", f"{free('prediction')} <- 1 - exp(-{free('hazard')})"),
    ]


def _incidence(family: Cox, baseline: pd.DataFrame, symbols: Symbols) -> Line:
    size, free = family.n_outputs, symbols.free
    table, step, own, total, alive, risk, k = map(
        free, ("baseline", "step", "own", "total", "event_free", "prediction", "k")
    )
    counts = f" * ({free('stratum')} == {step}$stratum)" if family.strata else ""
    hazards = []
    for cause in range(size):
        lp = symbols.lp[cause::size]
        in_force = lp[0] if len(lp) == 1 else f"cbind({', '.join(lp)})[, {step}$period]"
        hazards.append(f"{step}$hazard_{cause + 1} * exp({in_force}){counts}")
    shown = baseline if family.strata else baseline.drop(columns="stratum")
    rows = shown.to_string(index=False, float_format=lambda value: r_number(value, 6))
    code = [
        f'{table} <- read.table(header = TRUE, text = "\n{rows}")',
        f"{risk} <- 0",
        f"{alive} <- 1",
        f"for ({k} in seq_len(nrow({table}))) {{",
        f"  {step} <- {table}[{k}, ]",
        f"  {own} <- {hazards[0]}",
        f"  {total} <- {own} + " + " +\n    ".join(hazards[1:]),
        f"  {risk} <- {risk} + {alive} * (1 - exp(-{total})) * {own} / pmax({total}, 1e-300)",
        f"  {alive} <- {alive} * exp(-{total})",
        "}",
    ]
    return Line(
        "Start with a risk of 0 and an event-free share of 1, and go down the table of the "
        "baseline. In each interval, a cause's hazard is its baseline's times the exponential of "
        "its linear predictor. The event-free share is multiplied by exp(−total), for the total "
        "of those hazards. What it loses, times the first cause's share of the total, is added to "
        "the risk.",
        "\n".join(code),
    )
