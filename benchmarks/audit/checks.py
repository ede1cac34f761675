"""Which check each seed's study gets, and the running of it."""

import traceback
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.audit.baseline import check_baseline
from benchmarks.audit.changes import changes_for
from benchmarks.audit.exposure import check_exposure
from benchmarks.audit.invariance import check_invariance
from benchmarks.audit.means import check_mean
from benchmarks.audit.probe import Probe
from benchmarks.audit.regression import check_regression
from benchmarks.audit.result import Result, is_refusal
from benchmarks.studies.simulate import RandomStudy, simulate
from benchmarks.studies.spec import FIRST_MATCHED_SEED, Spec, draw_spec
from benchmarks.workloads import cpu_seconds
from pyrulefit._estimators.base import fitted_of

_ROTATION = ("regression", "null", "invariance", "null", "regression")
# One seed in so many also checks the baseline hazard of a cohort, which is drawn apart.
_SEEDS_PER_COHORT = 20
# On the scale of the simulated linear predictor, whose effects are below 1.
_ABSURD_WIDTH, _ABSURD_PRECISION = 20, 1e-6
_PER_MATCHED_STUDY = 20


def with_matched_sets(seeds: range) -> list[int]:
    """The seeds, and after them that of a matched study for each whole block of them."""
    ends = (min(end, FIRST_MATCHED_SEED) // _PER_MATCHED_STUDY for end in (seeds.start, seeds.stop))
    return list(dict.fromkeys([*seeds, *(FIRST_MATCHED_SEED + block for block in range(*ends))]))


def planned(seed: int) -> tuple[Spec, str]:
    """A seed's study and its check: "regression", "null", or the name of a change."""
    spec, check = draw_spec(seed), _ROTATION[seed % len(_ROTATION)]
    if check == "invariance":
        generator, changes = np.random.default_rng([seed, 2]), changes_for(spec)
        change = changes[generator.integers(len(changes))]
        return replace(spec, is_null=generator.random() < 0.5), change.__name__
    return replace(spec, is_linear=check == "regression", is_null=check == "null"), check


def audit(spec: Spec, check: str) -> Result:
    """Every default fit also has its mean and its intervals checked, and any null tested."""
    result, start, study = Result(spec.seed, check), cpu_seconds(), simulate(spec)
    try:
        with warnings.catch_warnings(action="ignore"):
            if spec.seed % _SEEDS_PER_COHORT == 0:
                check_baseline(spec.seed // _SEEDS_PER_COHORT, result)
            _run(spec, study, result)
    except Exception as error:
        if is_refusal(error):
            result.fail("a valid study was refused", str(error))
        else:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}, {frame.name}"
            result.fail(f"crash: {type(error).__name__} in {place}", str(error)[:500])
    result.refusals = list(dict.fromkeys(result.refusals))
    result.seconds = cpu_seconds() - start
    return result


def _run(spec: Spec, study: RandomStudy, result: Result) -> None:
    start, model = cpu_seconds(), study.fit(spec.seed)
    if not spec.is_linear:
        n_outputs = fitted_of(model).family.n_outputs
        result.measures["seconds_per_output"] = (cpu_seconds() - start) / n_outputs
        result.measures["has_mixed"] = float(model.diagnostics().converged)
    probe = Probe.of(spec, study)
    effects = probe.effects(model, result)
    check_exposure(spec, study, probe, model, result)
    if result.check == "regression":
        check_regression(spec, study, probe, effects, result)
        return
    _check_intervals(effects.dropna() / study.unit, result)
    if spec.is_null:
        _record_false_findings(spec, effects, probe.verdict(model)["matters"], result)
    if spec.is_null and spec.has("subgroups"):
        by_group = probe.verdict(model, "group").drop("x1", level="predictor")
        result.false_findings["verdict by group"] = bool(by_group["matters"].any())
        result.false_findings["difference between groups"] = bool(by_group["differs"].any())
    check_mean(spec, study, model, result)
    if result.check != "null":
        try:
            check_invariance(spec, study, probe, model, result)
        except ValueError as error:
            if not is_refusal(error):
                raise
            result.fail(f"refused only after {result.check}", str(error))


def _check_intervals(effects: pd.DataFrame, result: Result) -> None:
    for name, (estimate, lower, upper) in effects.iterrows():
        if not (_ABSURD_PRECISION < upper - lower < _ABSURD_WIDTH and lower <= estimate <= upper):
            result.fail("absurd interval", f"{name}: {estimate:.3g} ({lower:.3g} to {upper:.3g})")


def _record_false_findings(
    spec: Spec, effects: pd.DataFrame, matters: pd.Series, result: Result
) -> None:
    """An exposure is judged on its own, and so has its own 5%."""
    others = matters.drop(["x1", spec.exposure], errors="ignore")
    result.false_findings["verdict"] = bool(others.any())
    if spec.exposure is not None:
        result.false_findings["exposure's verdict"] = bool(matters[spec.exposure])
    if spec.exposure in effects.dropna().index:
        _, lower, upper = effects.loc[spec.exposure]
        result.false_findings["exposure's interval"] = not lower <= 0 <= upper
