"""From the parameter ``periods`` to the cut points of a fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import count
from pyrulefit._families.family import Family
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.periods import automatic_cuts, period_of, period_words
from pyrulefit._families.survival.steps import LEAST_EVENTS
from pyrulefit._fit.designs import shared_terms
from pyrulefit._fit.recipe import Recipe
from pyrulefit._study.sample import Sample

MOST_CUTS = 11


def with_periods(asked: Any, recipe: Recipe, sample: Sample) -> tuple[Family, Recipe]:
    """The family with its cut points, and the recipe, which notes whether they were given."""
    family = sample.family
    if asked is None or not isinstance(family, Cox):
        return family, recipe
    times = FollowUp.of(sample.y).time[family.events(sample.y)]
    has_terms = any(
        np.nanmin(values) < np.nanmax(values)
        for values in (sample.x[:, term.columns[0]] for term in shared_terms(sample, recipe))
    )
    if isinstance(asked, str) and asked == "auto":
        may_change = has_terms and recipe.is_sampled and not recipe.is_textbook
        return family.with_cuts(automatic_cuts(times) if may_change else ()), recipe
    if not (cuts := _given_cuts(asked)):
        return family, recipe
    proportional = parameter("periods", "auto")
    if not recipe.is_sampled:
        raise InputError(
            "Only the bundled Gibbs sampler fits effects that differ between periods.",
            "Use " + parameter("shrinkage", "auto") + ", or " + proportional + ".",
        )
    if not has_terms:
        raise InputError(
            "Effects change between periods through the linear terms, and this model has none.",
            "Use " + parameter("linear_terms", True) + ", or " + proportional + ".",
        )
    _require_events(cuts, times)
    return family.with_cuts(cuts), replace(recipe, has_given_periods=True)


def _given_cuts(asked: Any) -> tuple[float, ...]:
    cuts = np.atleast_1d(asked)
    is_numeric = cuts.ndim == 1 and cuts.dtype.kind in "iuf" and np.isfinite(cuts).all()
    if not (is_numeric and (np.diff(cuts.astype(float), prepend=0) > 0).all()):
        raise InputError(
            parameter("periods") + f" must be increasing times above 0, not {asked!r}.",
            "Give only the cut points between the periods, or use "
            + parameter("periods", "auto")
            + ".",
        )
    if len(cuts) > MOST_CUTS:
        problem = parameter("periods") + f" has {len(cuts)} cut points, and may have {MOST_CUTS}."
        raise InputError(problem, "Merge some periods.")
    return tuple(cuts.astype(float).tolist())


def _require_events(cuts: tuple[float, ...], times: Floats) -> None:
    sizes = np.bincount(period_of(cuts, times), minlength=len(cuts) + 1)
    if sizes.min() < LEAST_EVENTS:
        raise InputError(
            f"The period {period_words(cuts, int(sizes.argmin()))} has "
            f"{count(int(sizes.min()), 'event')}, and needs {LEAST_EVENTS}.",
            "Give fewer cut points in "
            + parameter("periods")
            + ", in the units of the outcome's times.",
        )
