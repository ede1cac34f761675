"""The questions that are put to every fitted model: a contrast and a verdict for each predictor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.audit.result import Result, is_refusal
from benchmarks.studies.simulate import RandomStudy
from benchmarks.studies.spec import COUNTS, Spec
from pyrulefit import contrast, explain

Z = 1.959964
_N_ROWS = 60


@dataclass(frozen=True)
class Probe:
    """``values`` has each predictor's reference, and the value that is compared with it.

    Contrasts are averaged over ``rows``, by the weights and person-time in ``averaging``.
    ``output`` is the class, where there are several.
    """

    rows: pd.DataFrame
    averaging: dict[str, np.ndarray]
    values: dict[str, list[Any]]
    output: Any = None

    @classmethod
    def of(cls, spec: Spec, study: RandomStudy) -> "Probe":
        complete = study.X.dropna()
        known = study.X if len(complete) < _N_ROWS else complete
        rows = known.sample(_N_ROWS, random_state=0)
        values = {name: _two_values(known[name].dropna()) for name in complete}
        if spec.effects == "within" or spec.has("matched"):
            by_cluster = study.X.groupby(study.design["clusters"]).nunique()
            values = {name: own for name, own in values.items() if by_cluster[name].max() > 1}
        output = 2 if spec.family == "multinomial" else None
        averaging = {"weights": study.weights[rows.index]}
        if spec.family in COUNTS and study.offset.any():
            averaging["person_time"] = np.exp(study.offset[rows.index])
        return cls(rows, averaging, values, output)

    def effects(self, model: Any, result: Result, measure: str = "conditional") -> pd.DataFrame:
        """Each contrast and its 95% bounds, as logarithms if they are ratios. NaN if refused."""
        table = pd.DataFrame(np.nan, list(self.values), ["estimate", "lower", "upper"])
        options = {"measure": measure, "output": self.output, **self.averaging}
        for name, values in self.values.items():
            try:
                found = contrast(model, self.rows, name, values=values, **options)
            except ValueError as error:
                if not is_refusal(error):
                    raise
                result.refusals.append(f"contrast: {error}")
            else:
                row = found.table.iloc[0][table.columns].astype(float)
                if row.isna().any():
                    notes = " ".join(map(str, found.notes))
                    result.fail("missing interval", f"{name}: {row.tolist()} {notes}")
                table.loc[name] = row
        return table if getattr(model, "family", None) == "gaussian" else np.log(table)

    def verdict(self, model: Any, by: str | None = None) -> pd.DataFrame:
        options = {} if self.output is None else {"output": self.output}
        return explain(model, self.rows[:5], **options).verdict(by=by)


def _two_values(column: pd.Series) -> list[Any]:
    if column.name == "group":
        return column.value_counts().index[:2].tolist()
    ends = column.quantile([0.2, 0.8], interpolation="nearest").tolist()
    if ends[0] == ends[1]:
        ends = sorted(column.value_counts().index[:2])
    return ends
