"""Whether a rewritten study gives other answers, beyond what another seed would give."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.audit.changes import CHANGES, Version
from benchmarks.audit.probe import Probe, Z
from benchmarks.audit.result import Result
from benchmarks.studies.simulate import RandomStudy
from benchmarks.studies.spec import Spec

# Smaller differences are not pursued: in standard errors, log widths and normal scores.
_NEGLIGIBLE = pd.Series({"estimate": 0.3, "log_width": 0.25, "evidence": 0.5})
_MOST_SEEDS = 5
_FALSE_ALARM_RATE = 0.01


def check_invariance(
    spec: Spec, study: RandomStudy, probe: Probe, model: Any, result: Result
) -> None:
    """Refit both versions with further seeds until they agree. If they never do, use a t test."""
    changed = CHANGES[result.check](spec, study, probe, np.random.default_rng([spec.seed, 3]))
    before, after = [_answers(spec, (study, probe), model, result)], []
    for seed in range(spec.seed, spec.seed + _MOST_SEEDS):
        if after:
            before.append(_answers(spec, (study, probe), study.fit(seed), result))
        after.append(_answers(spec, changed, changed[0].fit(seed), result))
        old, new = pd.DataFrame(before), pd.DataFrame(after)
        sizes = _sizes(old, new)
        result.measures["seeds"] = len(after)
        if not (sizes > 1).any():
            return
    tests = stats.ttest_ind(old, new)
    for name in sizes.index[(sizes > 1) & (tests.pvalue < _FALSE_ALARM_RATE / len(sizes))]:
        result.fail(
            f"changed by {result.check}",
            f"{name[0]} of {name[1]}: {old[name].mean():.3g} (SD {old[name].std():.2g} over seeds) "
            f"becomes {new[name].mean():.3g} (SD {new[name].std():.2g})",
        )


def _answers(spec: Spec, version: Version, model: Any, result: Result) -> pd.Series:
    study, probe = version
    # A multinomial model's odds ratios depend on which class is the reference.
    measure = "ratio" if spec.family == "multinomial" else "conditional"
    effects = probe.effects(model, result, measure) / study.unit
    # Beyond these bounds, a change in the evidence would change no conclusion.
    evidence = probe.verdict(model)["evidence"].clip(0.7, 0.999)
    answers = {
        "estimate": effects["estimate"],
        "log_width": np.log(effects["upper"] - effects["lower"]),
        "evidence": pd.Series(stats.norm.ppf(evidence), evidence.index),
    }
    return pd.concat(answers).sort_index()


def _sizes(old: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """The differences of the means over seeds, as multiples of what is negligible."""
    gaps = (new.mean() - old.mean()).abs()
    errors = np.exp(old["log_width"].mean()) / (2 * Z)
    scales = [
        _NEGLIGIBLE[kind] * (errors[name] if kind == "estimate" else 1) for kind, name in gaps.index
    ]
    return gaps / scales
