"""From an estimator's parameters to the settings of a fit; the meaning of "auto"."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.messages import check_choice, check_integer, check_number, listed, option_text
from pyrulefit._data.schema import Schema
from pyrulefit._families.family import Feature
from pyrulefit._fit.auto.prior import default_horseshoe
from pyrulefit._fit.auto.screened_rules import ScreenedRules
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._rules.conditional_trees import ConditionalTrees
from pyrulefit._rules.forests import BoostedTrees, RandomForest, SmoothingForest
from pyrulefit._rules.source import RuleSource
from pyrulefit._shrinkage.horseshoe import Horseshoe
from pyrulefit._shrinkage.informative import InformativeHorseshoe
from pyrulefit._shrinkage.lasso import Lasso
from pyrulefit._shrinkage.shrinkage import Shrinkage
from pyrulefit._study.effects import Effects, effects_of, with_absorbed
from pyrulefit._study.sample import Sample

RULE_SOURCES: dict[str, type[RuleSource]] = {
    "conditional": ConditionalTrees,
    "boosted": BoostedTrees,
    "forest": RandomForest,
    "smoothing": SmoothingForest,
}
SHRINKAGES: dict[str, type[Shrinkage]] = {
    "lasso": Lasso,
    "horseshoe": Horseshoe,
    "informative": InformativeHorseshoe,
}

_TEXTBOOK_WINSORIZE = 0.025
_MOST_SUBGROUPS = 20
_IMPUTATIONS = 8


@dataclass(frozen=True)
class Recipe:
    sources: tuple[RuleSource, ...]
    shrinkage: Shrinkage
    linear_terms: bool
    unpenalized: tuple[int, ...]
    winsorize: float
    n_rule_sets: int
    n_knots: int
    has_auto_shrinkage: bool
    exposure: int | None = None
    modifiers: tuple[int, ...] = ()
    noise_false_finds: float = 0.0
    effects: Effects = field(default_factory=Effects)
    has_given_periods: bool = False

    @property
    def is_sampled(self) -> bool:
        """Whether the bundled sampler fits it."""
        is_gibbs = getattr(self.shrinkage, "method", "gibbs") == "gibbs"
        return getattr(self.shrinkage, "engine", None) == "bundled" and is_gibbs

    @property
    def named_in_advance(self) -> tuple[int, ...]:
        return () if self.exposure is None else (self.exposure, *self.modifiers)

    @property
    def subgroups(self) -> tuple[int, ...]:
        """The predictors between whose levels any effect may differ."""
        return self.modifiers if self.exposure is None else ()

    def as_record(self, schema: Schema, route: str) -> dict[str, Any]:
        """The fields of a fit's record that say what was asked for."""
        sources = [source._name for source in self.sources]
        return {
            "rules": [option_text(source) for source in self.sources],
            "shrinkage": option_text(self.shrinkage),
            "unpenalized": [schema.names[column] for column in self.unpenalized],
            "exposure": None if self.exposure is None else schema.names[self.exposure],
            "modifiers": [schema.names[column] for column in self.modifiers],
            "effects": self.effects,
            "winsorize": float(self.winsorize),
            "n_rule_sets": int(self.n_rule_sets),
            "n_knots": int(self.n_knots),
            "methods": {"rule_sources": sources, "prior": self.shrinkage._name, "route": route},
        }

    @property
    def is_textbook(self) -> bool:
        """Whether every rule source is a named one, so that none of the default's extras apply."""
        return not any(isinstance(source, ScreenedRules) for source in self.sources)


def resolve(params: Mapping[str, Any], sample: Sample) -> Recipe:
    """The recipe that the parameters stand for, with every "auto" settled and checked.

    Pooling, hinges and no clipping come with ``rules="auto"`` and a Bayesian shrinkage.
    """
    named = None if _is_auto(params["shrinkage"]) else _shrinkage(params["shrinkage"])
    sources = _sources(
        params["rules"], ConditionalTrees if isinstance(named, Lasso) else ScreenedRules
    )
    has_extras = any(isinstance(source, ScreenedRules) for source in sources)
    has_gaps = bool(np.isnan(sample.x).any())
    default_sets = _IMPUTATIONS if has_gaps else TUNING.rule_sets if has_extras else 1
    n_rule_sets = _unless_auto(params["n_rule_sets"], default_sets)
    n_knots = _unless_auto(
        params["n_knots"], TUNING.knots if has_extras and params["linear_terms"] else 0
    )
    winsorize = _unless_auto(params["winsorize"], 0 if has_extras else _TEXTBOOK_WINSORIZE)
    if has_gaps:
        check_integer(parameter("n_rule_sets") + " (one for each imputation)", n_rule_sets, 2)
    check_integer(parameter("n_rule_sets"), n_rule_sets, 1)
    check_integer("n_knots", n_knots, 0, 100)
    check_number("winsorize, the share clipped in each tail,", winsorize, 0, 0.5)
    check_choice("linear_terms", params["linear_terms"], (True, False))

    shrinkage = named or default_horseshoe(n_rule_sets, has_own_rules=has_extras)
    for source in sources:
        source._check()
    shrinkage._check(sample)
    exposure, modifiers = _named_in_advance(params, sample.schema)
    named_columns = modifiers if exposure is None else (exposure, *modifiers)
    unpenalized = _columns("unpenalized", params, sample.schema) + named_columns
    recipe = Recipe(
        sources,
        shrinkage,
        params["linear_terms"],
        tuple(dict.fromkeys(unpenalized)),
        winsorize,
        n_rule_sets,
        n_knots,
        named is None,
        exposure,
        modifiers,
    )
    for column in named_columns:
        if np.nanmin(sample.x[:, column]) == np.nanmax(sample.x[:, column]):
            raise InputError(
                f"{sample.schema.names[column]!r} is the same in every row, so it has no effect "
                "to estimate.",
                "Check the column, and whether rows were left out.",
            )
    for column in modifiers if exposure is None else ():
        _check_levels(sample, column)
    if modifiers and not recipe.is_sampled:
        problem = "Only the bundled Gibbs sampler fits " + parameter("modifiers") + "."
        raise InputError(problem, "Use " + parameter("shrinkage", "auto") + ".")
    noise_level = _noise_level(params.get("noise", "auto"), recipe, sample)
    effects = _effects(params["effects"], recipe, sample)
    return replace(recipe, noise_false_finds=noise_level, effects=effects)


def _check_levels(sample: Sample, column: int) -> None:
    values = sample.x[:, column]
    if (size := len(np.unique(values[~np.isnan(values)]))) > _MOST_SUBGROUPS:
        raise InputError(
            f"{sample.schema.names[column]!r} has {size:,} distinct values. Without an "
            + parameter("exposure")
            + ", each value of the "
            + parameter("modifiers")
            + f" is a subgroup, and there may be up to {_MOST_SUBGROUPS}.",
            "Add a column that cuts it into groups, or merge its levels.",
        )


def _effects(asked: Any, recipe: Recipe, sample: Sample) -> Effects:
    if not recipe.is_sampled and asked == "within":
        problem = "Only the bundled Gibbs sampler fits " + parameter("effects", "within") + "."
        raise InputError(problem, "Use " + parameter("shrinkage", "auto") + ".")
    # A cluster's mean over intervals holds later values, and so shows who survived.
    has_intervals = sample.study.people is not None
    if has_intervals and asked == "within":
        raise InputError(
            parameter("effects", "within") + " centres each predictor on its cluster's mean, "
            "which with several rows for each person would use the future.",
            "To compare within centres, give them as "
            + either("Surv(strata=)", parameter("baseline_strata"))
            + ".",
        )
    if _is_auto(asked) and (has_intervals or not recipe.is_sampled):
        asked = "population"
    rows = sample.schema, sample.x, sample.study
    if sample.is_matched:
        # The likelihood itself compares within sets, so no column needs centring.
        effects = replace(
            effects_of(asked, *rows, None, (), can_mix=False), kind="matched", within=[]
        )
    else:
        effects = effects_of(
            asked,
            *rows,
            recipe.exposure,
            recipe.unpenalized,
            can_mix=sample.allows_random_intercepts,
        )
    strata = sample.family.baseline_groups(sample.y)
    return with_absorbed(effects, sample.schema, sample.x, strata, recipe.exposure)


def _noise_level(noise: Any, recipe: Recipe, sample: Sample) -> float:
    """The false finds allowed in the screen for a varying noise, or 0 for a constant one."""
    check_choice("noise", noise, ("auto", "constant", "varying"))
    if noise == "varying":
        cure = "Use " + parameter("noise", "auto") + "."
        sample.family.require(Feature.GAUSSIAN_NOISE, cure)
        if not recipe.is_sampled:
            raise InputError("Only the bundled Gibbs sampler fits a noise that varies.", cure)
        return TUNING.false_predictors
    is_modelled = noise == "auto" and recipe.is_sampled and not recipe.is_textbook
    has_noise = sample.family.supports(Feature.GAUSSIAN_NOISE)
    return TUNING.false_noise_predictors if is_modelled and has_noise else 0.0


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _unless_auto(value: Any, default: Any) -> Any:
    return default if _is_auto(value) else value


def _option(name: str, value: Any, base: type, by_name: Mapping[str, type]) -> Any:
    if isinstance(value, base):
        return value
    if isinstance(value, str) and value in by_name:
        return by_name[value]()
    hint = " Put rules of your own in GivenRules([...])." if base is RuleSource else ""
    raise ValueError(
        f"{name} must be one of {listed(['auto', *by_name])}, or an object such as "
        f"{next(iter(by_name.values())).__name__}(), not {value!r}.{hint}"
    )


def _shrinkage(value: Any) -> Shrinkage:
    return _option("shrinkage", value, Shrinkage, SHRINKAGES)


def _sources(value: Any, auto: type[RuleSource]) -> tuple[RuleSource, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(
        auto() if _is_auto(item) else _option("rules", item, RuleSource, RULE_SOURCES)
        for item in items
    )


def _named_in_advance(
    params: Mapping[str, Any], schema: Schema
) -> tuple[int | None, tuple[int, ...]]:
    exposures, modifiers = (_columns(name, params, schema) for name in ("exposure", "modifiers"))
    if len(exposures) > 1:
        cure = "Fit a model for each, or put the others in " + parameter("unpenalized") + "."
        raise InputError("A model has one " + parameter("exposure") + ".", cure)
    if set(exposures) & set(modifiers):
        name = schema.names[exposures[0]]
        raise InputError(
            f"The exposure {name!r} cannot modify its own effect.",
            "Leave it out of " + parameter("modifiers") + ".",
        )
    return exposures[0] if exposures else None, tuple(dict.fromkeys(modifiers))


def _columns(setting: str, params: Mapping[str, Any], schema: Schema) -> tuple[int, ...]:
    value = params[setting]
    given: Any = [] if value is None else [value] if np.isscalar(value) else value
    names = [str(name) if schema.named or isinstance(name, str) else f"x{name}" for name in given]
    return tuple(schema.position(name, parameter(setting)) for name in names)
