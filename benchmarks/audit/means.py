"""The mean prediction against the observed mean, in standard errors of the observed mean.

An intercept makes a weighted mean of the residuals 0. The weights are the study's, times any that
the likelihood adds, so the distance is the least over the weights that the model could have used.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.audit.result import Result
from benchmarks.studies.simulate import RandomStudy
from benchmarks.studies.spec import NORMAL, SURVIVAL, Spec
from pyrulefit._estimators.base import fitted_of
from pyrulefit._model.coded_rows import for_averaging

TOLERANCE = 0.2
# Three Monte Carlo standard errors of a posterior mean, at an effective sample size of 400.
_MONTE_CARLO = 3 / np.sqrt(400)
# Weights from the likelihood could hide a few wild predictions. An efficient estimate differs from
# the observed mean with an SD under one standard error, so no weights excuse a gap beyond this.
_LARGEST_CHANCE_GAP = 3


def check_mean(spec: Spec, study: RandomStudy, model: Any, result: Result) -> None:
    if spec.has("matched"):
        return  # Matched sets give no risks.
    if spec.family == "lognormal" and spec.has("uneven_noise"):
        return  # Its mean assumes normal errors of a known size.
    if spec.has("start_stop_rows"):
        # Only up to the second visit does a risk follow from the values at entry.
        study = study.take(np.flatnonzero(study.y["entry"] == 0))
    observed, predicted = _observed_and_predicted(spec, study, model)
    weights, error = study.weights, _standard_error(study, observed)
    distances = [
        np.average(predicted - observed, weights=weights * own) / error
        for own in _likelihood_weights(spec, study, model, predicted)
    ]
    distance = float(np.clip(0, np.min(distances), np.max(distances)))
    if abs(distances[0]) > _LARGEST_CHANCE_GAP:
        distance = float(distances[0])
    allowed = TOLERANCE + _MONTE_CARLO + _allowance(spec, study)
    result.measures["mean_distance"] = distance
    if not abs(distance) <= allowed:
        means = [np.average(own, weights=weights) for own in (predicted, observed)]
        result.fail(
            "mean prediction",
            f"{means[0]:.4g} against the observed {means[1]:.4g}: "
            f"{distance:+.2f} standard errors, where {allowed:.2f} are allowed",
        )


def _observed_and_predicted(
    spec: Spec, study: RandomStudy, model: Any
) -> tuple[np.ndarray, np.ndarray]:
    X, y, fitted = study.X, study.y, fitted_of(model)
    if spec.has("gaps"):
        # Through a curved link, predictions at the gaps' expected values do not average right.
        rows = fitted.ensemble.rows(X)
        X = fitted.ensemble.schema.decode(for_averaging(fitted, rows, np.full(len(rows.x), True)).x)
    if spec.family in SURVIVAL:
        # Before anyone is censored, a risk is a plain share of the rows.
        is_event, first_censored = y["event"] == 1, y["time"][y["event"] == 0].min()
        horizon = y["time"][is_event & (y["time"] < first_censored)].max()
        observed = is_event & (y["time"] <= horizon)
        return observed.to_numpy(float), model.predict_risk(X, [horizon])[:, 0]
    offset = study.offset if spec.has("offset") or spec.has("person_time") else None
    if hasattr(model, "classes_"):
        last = model.classes_[-1]
        return (y == last).to_numpy(float), model.predict_proba(X, offset)[:, -1]
    return y.to_numpy(float), model.predict(X, offset)


def _standard_error(study: RandomStudy, observed: np.ndarray) -> float:
    shares = study.weights / study.weights.sum()
    units = study.design.get("clusters", np.arange(len(observed)))
    totals = pd.Series(shares * (observed - shares @ observed)).groupby(units).sum()
    return float(totals.std() * np.sqrt(len(totals)))


def _has_random_intercepts(spec: Spec) -> bool:
    is_plain = spec.has("clusters") and not spec.has("sample_weight")
    return is_plain and spec.effects != "population" and spec.family in (*NORMAL, "binomial")


def _likelihood_weights(
    spec: Spec, study: RandomStudy, model: Any, predicted: np.ndarray
) -> Iterator[np.ndarray]:
    by_row = [np.ones(len(predicted))]
    if spec.family == "negative_binomial":
        by_row += [1 / (1 + predicted / size) for size in (0.5, 2, 8)]
    if spec.family == "gaussian":
        lower, upper = model.predict_interval(study.X, kind="observation")
        by_row.append((upper - lower).to_numpy() ** -2.0)
    yield from by_row
    if _has_random_intercepts(spec):
        clusters = study.design["clusters"]
        for own in by_row:
            sizes = np.bincount(clusters, own / own.mean())[clusters]
            yield from (own / (1 - share + share * sizes) for share in (0.05, 0.2, 1))


def _allowance(spec: Spec, study: RandomStudy) -> float:
    """Three SDs of the chance gap, where the model's mean rests on a distribution as well.

    For an estimate of efficiency e, that gap has an SD of √(1 − e) standard errors.
    """
    inefficiency = 0.01 * (spec.family in ("ordinal", *SURVIVAL))
    if spec.family == "lognormal":
        variance = np.log(study.y).var()
        inefficiency = 1 - (variance + variance**2 / 2) / np.expm1(variance)
    # The plausible values of gaps ignore the rows' outcomes, and so add noise of their own.
    inefficiency += study.X.isna().mean().max() ** 2
    # Through a curved link, the mean over new clusters carries the doubt about their variance.
    is_integrated = _has_random_intercepts(spec) and spec.family != "gaussian"
    return 3 * np.sqrt(inefficiency) + (1 / np.sqrt(spec.n_clusters) if is_integrated else 0)
