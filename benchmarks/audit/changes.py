"""Ways to rewrite a study that leave its meaning as it was."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.audit.probe import Probe
from benchmarks.studies.simulate import RandomStudy, with_outcome_scaled, with_times
from benchmarks.studies.spec import SURVIVAL, Spec
from pyrulefit import Surv

_N_INTERVALS = 10

Version = tuple[RandomStudy, Probe]
Change = Callable[[Spec, RandomStudy, Probe, Generator], Version]


def _recoded(study: RandomStudy, probe: Probe, **codings: Callable[[Any], Any]) -> Version:
    def recode(X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{n: X[n].map(own, na_action="ignore") for n, own in codings.items()})

    values = {
        name: list(map(codings[name], own)) if name in codings else own
        for name, own in probe.values.items()
    }
    return replace(study, X=recode(study.X)), replace(probe, rows=recode(probe.rows), values=values)


def _with_design(study: RandomStudy, **codings: Callable[[np.ndarray], np.ndarray]) -> RandomStudy:
    changed = {
        name: own(study.design[name]) for name, own in codings.items() if name in study.design
    }
    return replace(study, design=study.design | changed)


def units(spec: Spec, study: RandomStudy, probe: Probe, generator: Generator) -> Version:
    x1, x2, y, weight, time = 10 ** generator.uniform(-3, 3, 5)
    study = _with_design(study, sample_weight=lambda w: weight * w, person_time=lambda t: time * t)
    study = with_outcome_scaled(spec, study, y)
    return _recoded(study, probe, x1=lambda x: x1 * x, x2=lambda x: x2 * x)


def origin(spec: Spec, study: RandomStudy, probe: Probe, generator: Generator) -> Version:
    """Each number moves by up to a thousand SDs, and ``x2`` changes its direction too."""
    x1, x2 = study.X[["x1", "x2"]].std() * generator.uniform(-1000, 1000, 2)
    study = _with_design(study, offset=lambda offset: offset + 5 * study.unit)
    if spec.family == "gaussian":
        study = replace(study, y=study.y + 1000 * study.unit)
    if spec.family in SURVIVAL:
        later = study.y["time"].max()
        study = with_times(study, lambda time: time + later)
    return _recoded(study, probe, x1=lambda x: x + x1, x2=lambda x: x2 - x)


def labels(spec: Spec, study: RandomStudy, probe: Probe, generator: Generator) -> Version:
    """Levels, classes, clusters and strata get names that sort in another order."""

    def renamed(values: Any) -> dict[Any, str]:
        old = generator.permutation(pd.Series(values).dropna().unique())
        return {value: f"name {position}" for position, value in enumerate(old)}

    def rename(values: np.ndarray) -> np.ndarray:
        return pd.Series(values).map(renamed(values)).to_numpy()

    study = _with_design(study, clusters=rename, strata=rename)
    if spec.family == "binomial":
        study = replace(study, y=study.y.map({False: "no", True: "yes"}))
    if spec.family == "ordinal":
        grades = pd.Categorical.from_codes(
            study.y, ["none", "mild", "severe", "fatal"], ordered=True
        )
        study = replace(study, y=pd.Series(grades))
    if spec.family == "multinomial":
        # The verdict compares a class with the first, which must therefore stay the first.
        names = {0: "class a", 1: "class c", 2: "class b"}
        study, probe = (
            replace(study, y=study.y.map(names)),
            replace(probe, output=names[probe.output]),
        )
    return _recoded(
        study, probe, group=renamed(study.X["group"]).get, flag={0: "zero", 1: "one"}.get
    )


def row_order(spec: Spec, study: RandomStudy, probe: Probe, generator: Generator) -> Version:
    """Sorted by the outcome, as a registry's export may be."""
    key = study.y["time"] if spec.family in SURVIVAL else study.y
    return study.take(np.lexsort([generator.random(len(key)), key])), probe


def column_order(spec: Spec, study: RandomStudy, probe: Probe, generator: Generator) -> Version:
    columns = study.X.columns[::-1]
    return replace(study, X=study.X[columns]), replace(probe, rows=probe.rows[columns])


def split_time(spec: Spec, study: RandomStudy, probe: Probe, generator: Generator) -> Version:
    """Each row's time at risk is cut into parts, which stay in one independent unit."""
    if spec.family in SURVIVAL:
        return _in_intervals(study, generator), probe
    n_rows = len(study.X)
    share = generator.uniform(0.2, 0.8, n_rows)
    if "clusters" not in study.design:
        study = replace(study, design=study.design | {"clusters": np.arange(n_rows)})
    twice = study.take(np.tile(np.arange(n_rows), 2))
    early, shares = generator.binomial(study.y, share), np.r_[share, 1 - share]
    twice = _with_design(
        twice, person_time=lambda t: t * shares, offset=lambda o: o + np.log(shares)
    )
    return replace(twice, y=pd.Series(np.r_[early, study.y - early])), probe


def _in_intervals(study: RandomStudy, generator: Generator) -> RandomStudy:
    """Each row's follow-up as ten intervals of random lengths."""
    y, rows = study.y, np.arange(len(study.X))
    start = y["entry"] if "entry" in y else 0 * y["time"]
    cuts = np.sort(generator.uniform(start, y["time"], (_N_INTERVALS - 1, len(y))), axis=0)
    edges = np.vstack([start, cuts, y["time"]])
    parts = study.take(np.tile(rows, _N_INTERVALS))
    outcome = Surv(
        edges[1:].ravel(),
        np.r_[np.zeros(cuts.size, dtype=int), y["event"]],
        edges[:-1].ravel(),
        id=np.tile(y.get("id", rows), _N_INTERVALS),
    )
    return replace(parts, y=outcome)


def named_columns(spec: Spec, study: RandomStudy, probe: Probe, generator: Generator) -> Version:
    """The arguments of ``fit`` are columns of the table, given by name."""
    X = study.X.assign(**study.design)
    named = replace(study, X=X, design={name: name for name in study.design})
    return named, replace(probe, rows=X.loc[probe.rows.index])


def equal_weights(spec: Spec, study: RandomStudy, probe: Probe, generator: Generator) -> Version:
    return replace(study, design=study.design | {"sample_weight": 3 * study.weights}), probe


def changes_for(spec: Spec) -> list[Change]:
    changes = [units, origin, labels, row_order, column_order]
    has_time = spec.family == "poisson" and (spec.has("person_time") or spec.has("offset"))
    # A split row would be imputed twice. It comes up more often since few studies allow it.
    if (has_time or spec.family in SURVIVAL) and not spec.has("gaps"):
        changes += [split_time] * 3
    changes.append(named_columns if spec.has("sample_weight") else equal_weights)
    return changes


CHANGES: dict[str, Change] = {
    change.__name__: change
    for change in (
        units, origin, labels, row_order, column_order, split_time, named_columns, equal_weights
    )
}  # fmt: skip
