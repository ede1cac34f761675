"""The data and the model that a ``Spec`` describes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, ndtri
from scipy.stats import rankdata, zscore

from benchmarks.studies import outcomes, visits
from benchmarks.studies.predictors import draw_predictors
from benchmarks.studies.spec import COUNTS, NORMAL, SURVIVAL, Spec
from benchmarks.studies.study import Study
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv

_CLUSTER_SD, _SLOPE_SD, _GAP_SHARE = 0.5, 0.5, 0.1
_LARGE_GAP_SHARE = 0.35
# An informative sample takes about one row in this many.
_OVERSAMPLING = 4


@dataclass(frozen=True)
class RandomStudy(Study):
    """``unit`` is what 1 on the simulated linear predictor's scale is on the model's."""

    unit: float = 1.0

    def take(self, rows: np.ndarray) -> "RandomStudy":
        """The study with these rows, given by position."""
        X, y = (table.iloc[rows].reset_index(drop=True) for table in (self.X, self.y))
        design = {name: values[rows] for name, values in self.design.items()}
        return replace(self, X=X, y=y, design=design)

    @property
    def weights(self) -> np.ndarray:
        return self.design.get("sample_weight", np.ones(len(self.X)))

    @property
    def offset(self) -> np.ndarray:
        """The offset, with the log of any person-time."""
        years = self.design.get("person_time", np.ones(len(self.X)))
        return self.design.get("offset", 0) + np.log(years)


def simulate(spec: Spec) -> RandomStudy:
    generator = np.random.default_rng([spec.seed, 1])
    n_rows = spec.n_rows * (_OVERSAMPLING if spec.has("informative_weights") else 1)
    design = _design(spec, n_rows, generator)
    X = _predictors(spec, n_rows, design.get("clusters"), generator)
    study = RandomStudy(X, None, _model(spec, X), design)
    if spec.has("start_stop_rows"):
        study = _followed_at_visits(spec, study, generator)
    elif spec.has("matched"):
        cases = outcomes.one_case_each(_eta(spec, study, generator), design["clusters"], generator)
        study = replace(study, y=pd.Series(cases, name="y"))
    else:
        study = replace(study, y=_outcome(spec, X, _eta(spec, study, generator), generator))
    if spec.has("informative_weights"):
        study = _informative_sample(study, generator)
    if spec.has("gaps"):
        study = _with_gaps(spec, study, generator)
    return _in_odd_units(spec, study) if spec.has("odd_units") else study


def _with_gaps(spec: Spec, study: RandomStudy, generator: Generator) -> RandomStudy:
    """All gaps are missing at random, given the outcome and the clusters."""
    X = study.X
    gaps = {name: generator.random(len(X)) < _GAP_SHARE for name in ("x2", "group")}
    if spec.has("gaps_in_the_exposure"):
        gaps[spec.exposure or "flag"] = generator.random(len(X)) < _LARGE_GAP_SHARE
    # A linear model drops the incomplete rows, which would leave another design or population.
    if spec.has("gaps_by_outcome") and not spec.is_linear:
        outcome = study.y["event"] if spec.family in SURVIVAL else study.y
        ranks = rankdata(pd.factorize(outcome, sort=True)[0]) / len(X)
        gaps["x1"] = generator.random(len(X)) < _LARGE_GAP_SHARE * (0.5 + ranks)
    if spec.has("recorded_once") and not spec.is_linear:
        clusters = pd.Series(study.design["clusters"], X.index)
        is_own = X.groupby(clusters).nunique().max() == 1
        gaps |= dict.fromkeys(X.columns[is_own], clusters.duplicated().to_numpy())
    return replace(study, X=X.assign(**{name: X[name].mask(gap) for name, gap in gaps.items()}))


def _eta(spec: Spec, study: RandomStudy, generator: Generator) -> np.ndarray:
    return _signal(spec, study.X) + _cluster_effects(spec, study, generator) + study.offset


def _followed_at_visits(spec: Spec, people: RandomStudy, generator: Generator) -> RandomStudy:
    """A row for each visit at which a person was at risk, with ``x2`` measured anew."""
    rows = np.arange(len(people.X)).repeat(visits.N_VISITS)
    X = people.X.iloc[rows].reset_index(drop=True)
    X["x2"] = visits.remeasured(people.X["x2"].to_numpy(), generator)
    study = replace(people, X=X, design={name: own[rows] for name, own in people.design.items()})
    y, at_risk = visits.intervals(spec, _eta(spec, study, generator), generator)
    return replace(study, y=y).take(at_risk)


def with_times(study: RandomStudy, change: Callable[[pd.Series], pd.Series]) -> RandomStudy:
    """The study with its exit times changed, and any entry times alike."""
    times = study.y.filter(["time", "entry"])
    return replace(study, y=study.y.assign(**{name: change(own) for name, own in times.items()}))


def with_outcome_scaled(spec: Spec, study: RandomStudy, factor: float) -> RandomStudy:
    """The outcome in another unit, if it has one."""
    if spec.family in SURVIVAL:
        return with_times(study, lambda time: factor * time)
    if spec.family == "gaussian":
        design = {k: factor * v if k == "offset" else v for k, v in study.design.items()}
        return replace(study, y=factor * study.y, design=design, unit=factor * study.unit)
    return replace(study, y=factor * study.y) if spec.family in ("lognormal", "costs") else study


def _design(spec: Spec, n_rows: int, generator: Generator) -> dict[str, np.ndarray]:
    design = {}
    if spec.has("clusters"):
        clusters = np.arange(n_rows) % spec.n_clusters
        if spec.has("unequal_clusters"):
            sizes, n_even = generator.lognormal(0, 0.9, spec.n_clusters), 2 * spec.n_clusters
            clusters[n_even:] = generator.choice(len(sizes), n_rows - n_even, p=sizes / sizes.sum())
        design["clusters"] = np.sort(clusters)
    if spec.has("strata"):
        has_units = "clusters" in design
        design["strata"] = design["clusters"] // 2 if has_units else np.arange(n_rows) % 5
    if spec.has("sample_weight"):
        spread = 1.0 if spec.has("skewed_weights") else 0.3
        design["sample_weight"] = generator.lognormal(3, spread, n_rows)
    if spec.has("person_time"):
        design["person_time"] = generator.lognormal(0, 0.7, n_rows)
    if spec.has("offset"):
        design["offset"] = generator.normal(0, 0.5, n_rows)
    return design


def _predictors(
    spec: Spec, n_rows: int, clusters: np.ndarray | None, generator: Generator
) -> pd.DataFrame:
    X = draw_predictors(spec.table, n_rows, generator)
    if spec.design == "visits":
        X[["x1", "group"]] = X[["x1", "group"]].groupby(clusters).transform("first")
    if spec.design == "trial":
        X["flag"] = clusters % 2
    if spec.has("cluster_level"):
        X["site"] = generator.standard_normal(spec.n_clusters)[clusters]
    if spec.has("ties"):
        for name in ("x1", "x2"):
            step = X[name].std()
            X[name] = step * np.round(X[name] / step)
    if spec.has("rare_level"):
        X.loc[generator.choice(n_rows, n_rows // 50, replace=False), "group"] = "rare"
    return X


def _signal(spec: Spec, X: pd.DataFrame) -> np.ndarray:
    x1, x2 = (zscore(X[name].to_numpy()).clip(-4, 4) for name in ("x1", "x2"))
    eta = 0.4 * x1 + (0 if spec.is_linear else 0.3 * (x1 > 0.5))
    if not spec.is_null:
        is_commonest = X["group"].eq(X["group"].mode()[0])
        eta = eta + 0.15 * x2 + np.asarray(0.4 * X["flag"] - 0.3 * is_commonest)
    return eta - eta.mean()


def _cluster_effects(spec: Spec, study: RandomStudy, generator: Generator) -> np.ndarray | float:
    if (clusters := study.design.get("clusters")) is None:
        return 0.0
    intercepts, slopes = generator.standard_normal((2, spec.n_clusters))[:, clusters]
    if not spec.has("varying_slopes"):
        return _CLUSTER_SD * intercepts
    # The symmetric coding of flag keeps a mean slope of 0 a null effect under every link.
    X = study.X
    varied = (
        zscore(X["x1"].to_numpy()).clip(-2, 2) / 2 if spec.design == "trial" else X["flag"] - 0.5
    )
    return _CLUSTER_SD * intercepts + _SLOPE_SD * slopes * np.asarray(varied)


def _outcome(spec: Spec, X: pd.DataFrame, eta: np.ndarray, generator: Generator) -> Any:
    is_rare = spec.has("rare_events")
    if spec.family in SURVIVAL:
        return _survival(spec, eta, generator)
    if spec.family in NORMAL:
        sd = np.where(X["flag"] == X["flag"].mode()[0], 0.6, 1.5) if spec.has("uneven_noise") else 1
        is_logged = spec.family == "lognormal"
        y = generator.lognormal(eta, sd / 2) if is_logged else generator.normal(eta, sd)
    elif spec.family in COUNTS:
        mean = np.exp(eta + (-2.3 if is_rare else 0.7))
        is_plain = spec.family == "poisson" and generator.random() < 0.5
        y = generator.poisson(mean) if is_plain else outcomes.overdispersed_counts(mean, generator)
    elif spec.family == "costs":
        y = outcomes.costs(900 * np.exp(eta), generator)
    elif spec.family == "binomial":
        y = outcomes.yes_no(eta - (2.6 if is_rare else 0.5), generator)
    elif spec.family == "ordinal":
        y = outcomes.grades(eta, [1, 2, 3.2] if is_rare else [-1, 0.3, 1.5], generator)
    else:
        intercepts = [0, -0.5, -2.2 if is_rare else -0.6]
        y = outcomes.classes(np.outer(eta, [0, -0.5, 1]) + intercepts, generator)
    return pd.Series(y, name="y")


def _survival(spec: Spec, eta: np.ndarray, generator: Generator) -> pd.DataFrame:
    """Recruitment is staggered, so censoring starts halfway through the follow-up."""
    times, steps = outcomes.event_times(eta, generator), 12 if spec.has("ties") else 3650
    has_rival = spec.family == "competing_risks"
    other = generator.exponential(1.5, len(eta)) if has_rival else np.full(len(eta), np.inf)
    share = 0.12 if spec.has("rare_events") else 0.5
    time, status = outcomes.followed_up(times, other, share, steps=steps, has_rival=has_rival)
    last = np.ceil(steps * generator.uniform(0.5, 1.5, len(eta)))
    return Surv(np.minimum(time, last), np.where(time <= last, status, 0))


def _informative_sample(study: RandomStudy, generator: Generator) -> RandomStudy:
    """High outcomes are sampled more where ``x2`` is high, and less where it is low."""
    y = study.y["event"] == 1 if isinstance(study.y, pd.DataFrame) else study.y
    high_y, high_x = (ndtri(rankdata(own) / (len(own) + 1)) for own in (y, study.X["x2"]))
    chance = (0.3 + 1.4 * expit(2 * high_y * high_x)) / _OVERSAMPLING
    if "clusters" in study.design:
        # A row of each cluster is always taken, so that no stratum is left with one unit.
        chance[np.unique(study.design["clusters"], return_index=True)[1]] = 1
    weighted = replace(study, design=study.design | {"sample_weight": study.weights / chance})
    return weighted.take(np.flatnonzero(generator.random(len(chance)) < chance))


def _in_odd_units(spec: Spec, study: RandomStudy) -> RandomStudy:
    """As with a time stamp in seconds, a concentration in mol/l, and an amount in cents."""
    X = study.X.assign(x1=1.7e9 + 86_400 * study.X["x1"], x2=1e-7 * study.X["x2"])
    return with_outcome_scaled(spec, replace(study, X=X), 1e5)


def _model(spec: Spec, X: pd.DataFrame) -> Any:
    options: dict[str, Any] = {"exposure": spec.exposure, "effects": spec.effects}
    if spec.has("subgroups") and not spec.is_linear:
        options["modifiers"] = "group"
    if spec.is_linear:
        options |= {"rules": [], "unpenalized": list(X), "winsorize": 0, "missing": "drop"}
    else:
        options |= {"n_rule_sets": 2, "missing": "impute" if spec.has("gaps") else "raise"}
    if spec.family in SURVIVAL:
        return RuleFitSurvival(event=1, **options)
    if spec.family in ("binomial", "ordinal", "multinomial"):
        return RuleFitClassifier(family=spec.family, **options)
    return RuleFitRegressor(family=spec.family.replace("costs", "poisson"), **options)
