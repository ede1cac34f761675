"""From a fitted model to its equation: rounded coefficients, steps and an invented example."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import parameter
from pyrulefit._data.schema import Column, Schema, level_label
from pyrulefit._families.family import Feature, Target
from pyrulefit._families.formulas import (
    Line,
    Symbols,
    baseline_table,
    mean_lines,
    r_number,
    r_string,
    risk_lines,
)
from pyrulefit._families.gaussian import noise_sd
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.periods import period_words
from pyrulefit._model.equation import Equation
from pyrulefit._model.fitted import Fitted
from pyrulefit._rules.text import name_text
from pyrulefit._terms.term import term_values

# Rounding a coefficient moves the linear predictor by at most half a unit of this decimal, for a
# term within so many standard deviations of its mean. Results are printed with a digit less.
_DECIMALS, _REACH = 4, 4
_FEW_TERMS = 15


def equation_of(fitted: Fitted, time: Any = None) -> Equation:
    """The equation at the estimates. ``time`` is a horizon, by default a round one."""
    family = fitted.family
    if time is not None:
        family.require(Feature.TIME, "Leave out " + parameter("time") + ".")
    if isinstance(family, Cox):
        time = family.typical_time() if time is None else time
        time = family.checked_time(time, np.arange(len(family.ends)))
    plug_in = replace(fitted, record=replace(fitted.record, predicts_at_estimates=True))
    return _Writer(plug_in.for_targets([Target(time=time)]), time).equation()


@dataclass(frozen=True)
class _Writer:
    fitted: Fitted
    time: float | None

    def equation(self) -> Equation:
        fitted, schema = self.fitted, self.fitted.ensemble.schema
        terms = [fitted.ensemble.terms[position] for position in self._positions]
        columns = {
            "term": [term.words(schema) for term in terms],
            "code": [term.text(schema) for term in terms],
            "position": self._positions,
            "example": term_values(terms, self._example)[:, 0],
        }
        table = pd.DataFrame(columns, self._coefficients.index[1:])
        return Equation(
            self._outcome(),
            table,
            self._coefficients,
            self._steps(),
            self._baseline,
            self._baseline_risk,
            self._example_code(),
            self._results(table["example"]),
            self._notes(),
        )

    def _free(self, name: str) -> str:
        taken = [*self.fitted.ensemble.schema.names, self.fitted.family.strata_column]
        while name in (*taken, *self.fitted.record.study.columns.values()):
            name += "_"
        return name

    @cached_property
    def _positions(self) -> Ints:
        return np.flatnonzero(np.any([ensemble.coef for ensemble in self.fitted.by_period], axis=0))

    @cached_property
    def _symbols(self) -> Symbols:
        size = len(self.fitted.by_period)
        names = ["lp"] if size == 1 else [f"lp{k}" for k in range(1, size + 1)]
        return Symbols([self._free(name) for name in names], self._free)

    @cached_property
    def _decimals(self) -> int:
        """The linear predictor's decimals. Under the identity link they depend on the unit."""
        ensemble = self.fitted.ensemble
        if not self.fitted.family.link.is_identity:
            return _DECIMALS
        size = math.hypot(*(ensemble.coef * self.fitted.profile.sd)) or abs(ensemble.intercept)
        return _DECIMALS - math.floor(math.log10(size or 1))

    @cached_property
    def _coefficients(self) -> pd.DataFrame:
        fitted, positions = self.fitted, self._positions
        sizes = np.abs(fitted.ensemble.background.means) + _REACH * fitted.profile.sd
        has_slope = [fitted.ensemble.terms[k].has_slope for k in positions]
        sizes = np.r_[1, np.where(has_slope, sizes[positions].clip(1e-100), 1)]
        # The errors of many terms add up.
        sizes *= max(1, len(positions) / _FEW_TERMS)
        decimals = (self._decimals + np.ceil(np.log10(sizes))).astype(int).tolist()
        columns = {
            name: list(map(round, np.r_[own.intercept, own.coef[positions]].tolist(), decimals))
            for name, own in zip(self._symbols.lp, fitted.by_period, strict=True)
        }
        symbols = [self._free(f"t{k}") for k in range(1, len(positions) + 1)]
        return pd.DataFrame(columns, ["intercept", *symbols])

    @cached_property
    def _baseline(self) -> pd.DataFrame | None:
        family = self.fitted.family
        if not isinstance(family, Cox) or self.time is None:
            return None
        return baseline_table(family, self.fitted.ensemble.auxiliary_estimates, self.time)

    @cached_property
    def _baseline_risk(self) -> pd.Series | None:
        family = self.fitted.family
        if not isinstance(family, Cox):
            return None
        target = Target(time=self.time, strata=np.arange(len(family.ends)))
        eta = np.zeros((len(self._symbols.lp), len(family.ends), 1))
        risks = family.mean(eta, self.fitted.ensemble.auxiliary_estimates, target)[:, 0]
        return pd.Series(risks, list(family.strata) or None, name="baseline_risk")

    @property
    def _offset(self) -> tuple[str, str, str] | None:
        """The variable, its value in the example, and the code for what it adds."""
        study = self.fitted.record.study
        if not study.has_offset:
            return None
        argument = "person_time" if study.has_person_time else "offset"
        name = name_text(study.columns.get(argument) or self._free(argument))
        return (name, "1", f"log({name})") if study.has_person_time else (name, "0", name)

    @property
    def _stratum(self) -> str:
        return name_text(self.fitted.family.strata_column or "")

    def _steps(self) -> list[Line]:
        family, names = self.fitted.family, self._symbols.lp
        steps = []
        for place, (name, coef) in enumerate(self._coefficients.items()):
            period, output = divmod(place, family.n_outputs)
            label = family.outputs[output] if family.n_outputs > 1 else None
            scale = family.words.scale_name(self.fitted.record.outcome_label, label)
            if self._baseline is not None:
                scale += " against the baseline"
                scale += f", {period_words(family.cuts, period)}" if family.cuts else ""
            steps.append(
                Line(f"This is the linear predictor: the {scale}.", f"{name} <- {_sum(coef)}")
            )
        if family.mean_needs_noise:
            steps.append(self._noise())
        if self._offset is not None:
            added = "; ".join(f"{name} <- {name} + {self._offset[2]}" for name in names)
            steps.append(Line("The offset is added.", added))
        if isinstance(family, Cox) and self._baseline is not None:
            return steps + risk_lines(family, self._baseline, self._symbols, self._stratum)
        return steps + mean_lines(family, self.fitted.ensemble.auxiliary_estimates, self._symbols)

    def _noise(self) -> Line:
        noise, parameters = self.fitted.noise, self.fitted.ensemble.auxiliary_estimates
        if noise is None:
            code = r_number(noise_sd(parameters)[0])
        elif not noise.terms:
            code = r_number(parameters["sigma"][0] * np.exp(noise.intercept))
        else:
            schema = Schema((*self.fitted.ensemble.schema.columns, Column(self._symbols.lp[0])))
            names = ["intercept", *(f"({term.text(schema)})" for term in noise.terms)]
            coef = pd.Series([np.log(parameters["sigma"][0]) + noise.intercept, *noise.coef], names)
            code = f"exp({_sum(coef.map(lambda value: float(r_number(value, 7))))})"
        words = "This is the standard deviation of the logarithm."
        return Line(words, f"{self._free('sigma')} <- {code}")

    @cached_property
    def _example(self) -> Floats:
        """A coded row: each number's training mean, rounded, and each factor's commonest level."""
        record, row = self.fitted.record, []
        for column in self.fitted.ensemble.schema.columns:
            known = [own for own in record.case_mix if own[0] == column.name and own[2] is not None]
            if not column.is_numeric:
                row.append(float(np.argmax([own[2] for own in known] or [0])))
                continue
            low, high = record.ranges.get(column.name, [0, 0])
            mean, sd = known[0][2:4] if known else ((low + high) / 2, (high - low) / 4)
            decimals = -math.floor(math.log10(sd or 1)) + (sd == 0) * _DECIMALS
            row.append(
                round(mean, decimals if column.numbers == "real" else min(0, decimals)) + 0.0
            )
        return np.array([row])

    def _example_code(self) -> dict[str, str]:
        fitted, code = self.fitted, {}
        terms = [fitted.ensemble.terms[position] for position in self._positions]
        terms += fitted.noise.terms if fitted.noise and fitted.family.mean_needs_noise else []
        used = {place for term in terms for place in term.columns}
        for place, column in enumerate(fitted.ensemble.schema.columns):
            if place in used:
                value = self._example[0, place]
                text = (
                    r_number(value, 15)
                    if column.is_numeric
                    else r_string(column.levels[int(value)])
                )
                code[name_text(column.name)] = text
        if self._offset is not None:
            code[self._offset[0]] = self._offset[1]
        if isinstance(fitted.family, Cox) and fitted.family.strata:
            code.setdefault(self._stratum, r_string(fitted.family.strata[0]))
        return code

    def _results(self, values: pd.Series) -> dict[str, str]:
        fitted, family, name = self.fitted, self.fitted.family, self._free("prediction")
        linear = np.r_[1, values] @ self._coefficients
        digits = max(0, self._decimals - 1)
        results = {str(lp): f"{value:z.{digits}f}" for lp, value in linear.items()}
        if family.link.is_identity:
            return results | {name: results[self._symbols.lp[0]]}
        if family.supports(Feature.MATCHED_SETS):
            return results | {name: _three_digits(np.exp(linear.iloc[0]))}
        targets = {name: Target(time=self.time, strata=self._example_stratum())}
        if family.classes and family.event is None:
            targets = {f"{name} of {level_label(label)}": Target(label) for label in family.classes}
        means = fitted.means(self._example, list(targets.values()))[:, 0]
        return results | dict(zip(targets, map(_three_digits, means), strict=True))

    def _example_stratum(self) -> Ints | None:
        family = self.fitted.family
        if not (isinstance(family, Cox) and family.strata):
            return None
        # The stratum may be a predictor too, and then has that predictor's value.
        value, literals = self._example_code()[self._stratum], list(map(r_string, family.strata))
        return np.array([literals.index(value) if value in literals else 0])

    def _outcome(self) -> str:
        family, outcome = self.fitted.family, self.fitted.record.outcome_label
        if family.supports(Feature.MATCHED_SETS):
            return f"odds of {family.words.subject(outcome)}, against the average training row's"
        if family.classes and family.event is None:
            return f"predicted probability of each class of {outcome}"
        if self.fitted.record.study.has_person_time:
            return f"expected count of {outcome} in the time at risk"
        return f"predicted {family.words.mean_name(outcome, Target(time=self.time))}"

    def _notes(self) -> list[str]:
        record, notes = self.fitted.record, []
        if self._baseline_risk is not None:
            risks = [
                _three_digits(risk) + (f" in the stratum {label}" if isinstance(label, str) else "")
                for label, risk in self._baseline_risk.items()
            ]
            notes.append(
                f"The baseline risk, where each linear predictor is 0, is {', '.join(risks)}."
            )
        if self.fitted.family.supports(Feature.MATCHED_SETS):
            notes.append("Matched sets give no risks. Only ratios within a set have a meaning.")
        if record.recalibration is not None:
            notes.append(f"It includes a recalibration on {record.recalibration['n_rows']:,} rows.")
        notes.append(
            "A condition counts 1 if it holds and 0 if not. pmin and pmax are the smaller and the "
            "larger of two numbers. Every value must be known."
        )
        return notes


def _sum(coef: pd.Series) -> str:
    """The code for an intercept plus each coefficient times its name."""
    parts = [
        f" {'+' if value > 0 else '-'} {r_number(abs(value), 15)} * {name}"
        for name, value in coef.iloc[1:].items()
        if value
    ]
    return r_number(coef.iloc[0], 15) + "".join(parts)


def _three_digits(value: float) -> str:
    return f"{value:#.3g}".removesuffix(".")
