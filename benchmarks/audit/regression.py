"""A model of linear terms against the matching regression, in an R process that stays open."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm

from benchmarks.audit.probe import Probe, Z
from benchmarks.audit.result import Result
from benchmarks.studies.simulate import RandomStudy
from benchmarks.studies.spec import COUNTS, NORMAL, Spec
from r_bridge import find_runtime

ESTIMATE_TOLERANCE, WIDTH_TOLERANCE = 0.2, 0.1
# Three Monte Carlo standard errors at an effective sample size of 500: of a mean in SDs, and of
# the logarithm of a 95% interval's width.
_ESTIMATE_NOISE, _WIDTH_NOISE = 3 / np.sqrt(500), 3 * 0.95 / np.sqrt(500)
# With fewer degrees of freedom, an interval borrows from the working model by design.
_LEAST_FREEDOM = 4


def check_regression(
    spec: Spec, study: RandomStudy, probe: Probe, effects: pd.DataFrame, result: Result
) -> None:
    answer = _ask_r(spec, study, probe)
    if "problem" in answer:
        result.refusals.append(f"R: {answer['problem']}")
        return
    theirs = pd.DataFrame(answer["terms"]).set_index("name").astype(float)
    table = (effects / study.unit).dropna().join(theirs, rsuffix="_r")
    # A posterior mean is up to half of the curvature from the mode. Above 1, data are too sparse.
    table = table[(table["curvature"] < 1) & (table["freedom"] >= _LEAST_FREEDOM)]
    if spec.effects == "within" and _is_compared_only_between(study, probe):
        table = table.drop("group", errors="ignore")
    result.measures["compared"] = len(table)
    for name, row in table.iterrows():
        half_width = (row["upper"] - row["lower"]) / 2
        distance = (row["estimate"] - row["estimate_r"]) / (row["widest"] / Z)
        excess = np.log(half_width / np.clip(half_width, row["narrowest"], row["widest"]))
        result.measures |= {f"distance_{name}": distance, f"log_width_ratio_{name}": excess}
        if abs(distance) > ESTIMATE_TOLERANCE + _ESTIMATE_NOISE + row["curvature"] / 2:
            result.fail(
                "estimate differs from R",
                f"{name}: {row['estimate']:.4g} against {row['estimate_r']:.4g} from "
                f"{answer['estimator']}, or {distance:+.2f} standard errors",
            )
        if abs(excess) > np.log1p(WIDTH_TOLERANCE) + _WIDTH_NOISE + row["curvature"] ** 2 / 2:
            result.fail(
                f"interval {'wider' if excess > 0 else 'narrower'} than R's",
                f"{name}: ±{half_width:.3g} against ±{row['narrowest']:.3g} to {row['widest']:.3g} "
                f"from {answer['estimator']}, on {row['freedom']:.1f} degrees of freedom",
            )


def _terms(study: RandomStudy, probe: Probe) -> pd.DataFrame:
    """A design matrix in which a predictor's own column has its contrast as the coefficient."""
    X, terms = study.X, {}
    for name in X.columns.drop("group"):
        low, high = probe.values.get(name, (X[name].mean(), X[name].mean() + X[name].std()))
        terms[name] = (X[name] - low) / (high - low)
    levels = probe.values.get("group", [])
    levels = [*levels, *(own for own in X["group"].unique() if own not in levels)]
    for position, level in enumerate(levels[1:]):
        terms[f"group_{position}" if position else "group"] = X["group"].eq(level).astype(float)
    return pd.DataFrame(terms)


def _is_compared_only_between(study: RandomStudy, probe: Probe) -> bool:
    """Whether ``group`` varies within clusters, but the level that is compared does not.

    The data then say nothing of its effect within clusters, and R gives that between them.
    """
    group, clusters = study.X["group"].dropna(), pd.Series(study.design["clusters"], study.X.index)
    is_level = group.isin(probe.values.get("group", [])[1:2])
    group_varies, level_varies = (
        v.groupby(clusters).nunique().max() > 1 for v in (group, is_level)
    )
    return group_varies and not level_varies


def _information(spec: Spec, study: RandomStudy, terms: pd.DataFrame) -> np.ndarray:
    """Each row's weight in its cluster's mean.

    With these, the slopes for counts are about those of a regression with a dummy for each cluster.
    """
    if spec.family not in (*COUNTS, "costs"):
        return np.ones(len(terms))
    y = np.asarray(study.y)
    means = sm.GLM(y, sm.add_constant(terms), sm.families.Poisson(), offset=study.offset).fit().mu
    if spec.family != "negative_binomial":
        return means
    overdispersion = max(0, np.sum((y - means) ** 2 - y) / np.sum(means**2))
    return means / (1 + overdispersion * means)


def _cluster_means(spec: Spec, study: RandomStudy, terms: pd.DataFrame) -> pd.DataFrame:
    """Mundlak's terms, for the predictors that are compared within clusters."""
    is_automatic = spec.effects == "auto" and not (
        spec.has("sample_weight") or spec.has("start_stop_rows")
    )
    if not spec.has("clusters") or not (spec.effects == "within" or is_automatic):
        return terms[[]]
    clusters = study.design["clusters"]
    weights = pd.Series(study.weights * _information(spec, study, terms))
    sums = terms.mul(weights, axis=0).groupby(clusters).transform("sum")
    means = sums.div(weights.groupby(clusters).transform("sum"), axis=0)
    is_within = (terms - means).abs().max() > 1e-9
    if is_automatic:
        # With the exposure go the other unpenalized predictors that vary enough within clusters.
        n_rows, n_clusters = len(terms), len(np.unique(clusters))
        varies = (terms - means).pow(2).sum() / (n_rows - n_clusters) >= 0.1 * terms.var()
        is_within = varies & varies.get(spec.exposure, False)
    return means.loc[:, is_within].add_prefix("mean_")


def _ask_r(spec: Spec, study: RandomStudy, probe: Probe) -> dict:
    study = study.take(np.flatnonzero(study.X.notna().all(axis=1)))
    terms = _terms(study, probe)
    if spec.has("matched"):
        terms = terms.loc[:, terms.groupby(study.design["clusters"]).nunique().max() > 1]
    else:
        terms = terms.join(_cluster_means(spec, study, terms))
    y = study.y if isinstance(study.y, pd.DataFrame) else (study.y / study.unit).to_frame("y")
    columns = {
        "weight": study.weights / study.weights.mean(),
        "unit": study.design.get("clusters", y.get("id", np.arange(len(y)))),
        "stratum": study.design.get("strata", 0),
        "shift": study.offset / study.unit,
    }
    is_unweighted = not spec.has("sample_weight")
    can_mix = spec.family in (*NORMAL, "binomial") and spec.effects != "population"
    request = {
        "family": spec.family,
        "terms": list(terms),
        "mixed": spec.has("clusters") and is_unweighted and can_mix,
        "robust": spec.design != "independent"
        or spec.has("recurrent_events")
        or spec.family in ("poisson", "costs"),
        "weighted": not is_unweighted,
    }
    if spec.has("matched"):
        request |= {"family": "matched", "mixed": False, "robust": False}
    process = _r_process()
    with tempfile.TemporaryDirectory() as folder:
        terms.join(y).assign(**columns).to_csv(path := Path(folder, "rows.csv"), index=False)
        print(json.dumps(request | {"path": str(path)}), file=process.stdin, flush=True)
        line = process.stdout.readline()
    if not line:
        _r_process.cache_clear()
        raise RuntimeError("R stopped. `make audit` installs the packages that it needs.")
    return json.loads(line)


@cache
def _r_process() -> subprocess.Popen[str]:
    """It ends when this process does, since its input then closes."""
    runtime, script = find_runtime(), Path(__file__).with_name("regressions.R")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [runtime.rscript, "--vanilla", script]
    return subprocess.Popen(command, env=runtime.environment(), text=True, **pipes)
