"""The description of a random study, and the drawing of one from a seed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.studies.predictors import PUBLIC_TABLES

NORMAL = ("gaussian", "lognormal")
COUNTS = ("poisson", "negative_binomial")
SURVIVAL = ("survival", "competing_risks")
FAMILIES = (*NORMAL, *COUNTS, "costs", "binomial", "ordinal", "multinomial", *SURVIVAL)
# The commonest outcomes come up most often, and the slowest to fit least.
_FAMILY_SHARES = np.array([4, 1.5, 3, 1.5, 1, 4, 1.5, 1, 2, 0.75])

# The arguments of ``fit`` that each design has.
DESIGNS = {
    "independent": (),
    "centres": ("clusters",),
    "visits": ("clusters",),
    "trial": ("clusters",),
    "weights": ("sample_weight",),
    "weighted_centres": ("sample_weight", "clusters"),
    "stratified": ("sample_weight", "strata"),
    "survey": ("sample_weight", "clusters", "strata"),
}
_DESIGN_SHARES = np.array([3, 3, 2, 2, 2, 1, 1, 2])
_FEATURE_CHANCE = 0.25
# Earlier seeds keep the studies that they had before there were start-stop rows.
_FIRST_SEED_WITH_VISITS = 1200
_FIRST_SEED_WITH_SUBGROUPS = 3000
# Matched sets have seeds of their own, so that every lower seed keeps its study.
FIRST_MATCHED_SEED = 1_000_000
_NOT_IN_MATCHED_SETS = ("varying_slopes", "rare_events")


@dataclass(frozen=True)
class Spec:
    """All that decides a study's data and model.

    The predictors are the numbers ``x1`` and ``x2``, the yes/no ``flag`` and the factor ``group``.
    In a trial ``flag`` is the arm. With ``is_null``, only ``x1`` has an effect. With ``is_linear``,
    the model has unpenalized linear terms only, and is otherwise the default recipe.
    """

    seed: int
    family: str = "gaussian"
    design: str = "independent"
    n_rows: int = 400
    n_clusters: int = 0
    table: str = "cohort"
    exposure: str | None = None
    effects: str = "auto"
    features: tuple[str, ...] = ()
    is_null: bool = False
    is_linear: bool = False

    def has(self, name: str) -> bool:
        """Whether the study has this feature, or this argument of ``fit``."""
        return name in self.features or name in DESIGNS[self.design]


# Each feature, and the studies that can have it. ``simulate`` gives it its meaning.
FEATURES: dict[str, Callable[[Spec], bool]] = {
    "unequal_clusters": lambda spec: spec.has("clusters"),
    "cluster_level": lambda spec: spec.has("clusters"),
    "varying_slopes": lambda spec: spec.has("clusters"),
    "uneven_noise": lambda spec: spec.family in NORMAL,
    "ties": lambda spec: True,
    "rare_level": lambda spec: True,
    "rare_events": lambda spec: spec.family not in (*NORMAL, "costs"),
    "skewed_weights": lambda spec: spec.has("sample_weight"),
    "informative_weights": lambda spec: spec.has("sample_weight"),
    "gaps": lambda spec: True,
    "gaps_in_the_exposure": lambda spec: spec.has("gaps"),
    "gaps_by_outcome": lambda spec: spec.has("gaps") and not spec.has("matched"),
    "recorded_once": lambda spec: spec.has("gaps") and spec.has("cluster_level"),
    "odd_units": lambda spec: True,
    "person_time": lambda spec: spec.family in COUNTS,
    "offset": lambda spec: (
        spec.family in (*COUNTS, "gaussian", "binomial") and not spec.has("person_time")
    ),
    "start_stop_rows": lambda spec: (
        spec.family in SURVIVAL
        and spec.seed >= _FIRST_SEED_WITH_VISITS
        and spec.effects != "within"
        and not spec.has("informative_weights")
    ),
    "recurrent_events": lambda spec: spec.has("start_stop_rows"),
    "subgroups": lambda spec: spec.exposure is None and spec.seed >= _FIRST_SEED_WITH_SUBGROUPS,
}


def draw_spec(seed: int) -> Spec:
    generator = np.random.default_rng([seed, 0])

    def pick(options: Iterable[Any], shares: Any = None) -> Any:
        choices = list(options)
        chances = None if shares is None else np.divide(shares, np.sum(shares))
        return choices[generator.choice(len(choices), p=chances)]

    family, design = pick(FAMILIES, _FAMILY_SHARES), pick(DESIGNS, _DESIGN_SHARES)
    table = pick(["cohort", pick(PUBLIC_TABLES)])
    exposure = pick([None, "flag", "flag" if design == "trial" else "x2"], [3, 2, 1])
    spec = Spec(seed, family, design, pick([240, 400, 600]), table=table, exposure=exposure)
    if spec.has("clusters"):
        sizes = [16, 30, 60] if design == "survey" else [8, 12, 20, 40]
        n_clusters = spec.n_rows // 3 if design == "visits" else pick(sizes)
        can_be_within = design in ("centres", "visits", "weighted_centres")
        effects = pick(["auto", "population", "within"], [4, 1, can_be_within])
        spec = replace(spec, n_clusters=n_clusters, effects=effects)
    if seed >= FIRST_MATCHED_SEED:
        sets = {"n_clusters": spec.n_rows // pick([2, 3, 5]), "effects": pick(["auto", "within"])}
        spec = replace(spec, family="binomial", design="centres", features=("matched",), **sets)
    for name, applies in FEATURES.items():
        if spec.has("matched") and name in _NOT_IN_MATCHED_SETS:
            continue
        # A generator for each, so that a new feature leaves a seed's others as they were.
        own = np.random.default_rng([seed, *name.encode()])
        if applies(spec) and own.random() < _FEATURE_CHANCE:
            spec = replace(spec, features=(*spec.features, name))
    return spec
