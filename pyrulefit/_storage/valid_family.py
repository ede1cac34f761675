"""What a model's family, and the draws of the family's own parameters, must satisfy."""

from collections.abc import Sequence

import numpy as np

from pyrulefit._families import FOR_NUMBERS, Binomial, Matched, NegativeBinomial, Ordinal
from pyrulefit._families.family import Feature
from pyrulefit._families.survival.cox import Cox
from pyrulefit._model.fitted import Fitted
from pyrulefit._storage.valid_arrays import Conditions, are_places, is_real


def family_conditions(fitted: Fitted) -> Conditions:
    family, classes = fitted.family, fitted.family.classes
    if family.name in FOR_NUMBERS:
        has_labels = classes == () and family.event is None
    elif isinstance(family, Binomial | Matched):
        has_labels = len(classes) == 2 and family.event in classes
    else:
        event = classes[1] if isinstance(family, Cox) else None
        has_labels = len(classes) >= 2 and family.event == event
    are_distinct = isinstance(classes, tuple) and len(set(classes) - {None}) == len(classes)
    yield has_labels and are_distinct, "its classes do not fit its family"
    yield len(fitted.ensembles) == family.n_outputs, "its outputs do not fit its family"
    if isinstance(family, Cox):
        yield from _follow_up(family)
    n_changes = (len(family.cuts) + 1) * family.n_outputs if family.cuts else 0
    yield len(fitted.changes) == n_changes, "its periods and their effects do not belong together"
    yield from _parameters(fitted)


def _follow_up(family: Cox) -> Conditions:
    n_strata, n_steps = len(family.strata) or 1, len(family.steps)
    are_named = all(isinstance(label, str) for label in family.strata)
    yield are_named and len(set(family.strata)) == len(family.strata), "its strata are not distinct"
    is_known = is_real(family.start) and is_real(family.ends, n_strata)
    yield is_known and 0 <= family.start <= min(family.ends), "its follow-up ends before it starts"
    strata, outputs, starts, ends, n_events = map(np.array, zip(*family.steps, strict=True))
    are_steps = (
        are_places(strata, n_strata, n_steps)
        and are_places(outputs, family.n_outputs, n_steps)
        and len(set(zip(strata, outputs, strict=True))) == n_strata * family.n_outputs
        and is_real([starts, ends, n_events], 3, n_steps)
        and ((starts >= 0) & (starts <= ends) & (n_events >= 0)).all()
    )
    yield are_steps, "the steps of its baseline hazard are impossible"
    has_grids = len(family.grids) == n_strata or (family.n_outputs == 1 and not family.grids)
    are_ordered = all(grid and _rise(grid) and grid[0] >= 0 for grid in family.grids)
    yield has_grids and are_ordered, "its grids of times are missing or not in order"
    yield _rise([0, *family.cuts]), "its periods are not in order"


def _rise(times: Sequence[float]) -> bool:
    return is_real(times, len(times)) and bool((np.diff(times) > 0).all())


def _parameters(fitted: Fitted) -> Conditions:
    yield fitted.ensemble.rule_sets, "it has no rule set"
    shapes, n_rule_sets = _parameter_shapes(fitted), len(fitted.ensemble.rule_sets)
    if "cluster_sd" in fitted.ensemble.rule_sets[0].posterior.auxiliary:
        shapes["cluster_sd"] = ()
    n_draws = fitted.ensemble.n_draws // n_rule_sets
    for rule_set in fitted.ensemble.rule_sets:
        auxiliary = rule_set.posterior.auxiliary
        yield auxiliary.keys() == shapes.keys(), "its parameters do not fit its family"
        for name, draws in auxiliary.items():
            # A lasso has its estimate here, or after pruning that of each of its rule sets.
            size = n_draws or len(draws) or 1
            yield is_real(draws, size, *shapes[name]), f"its {name} is missing or not finite"
            if name == "cut_points":
                yield (np.diff(draws) >= 0).all(), "its cut points are not in order"
            else:
                yield (draws >= 0).all(), f"its {name} is negative"


def _parameter_shapes(fitted: Fitted) -> dict[str, tuple[int, ...]]:
    """The shape of one draw of each parameter that the family needs."""
    family = fitted.family
    if isinstance(family, Cox):
        return {"baseline": (len(family.steps),)}
    if isinstance(family, Ordinal):
        return {"cut_points": (len(family.classes) - 1,)}
    if isinstance(family, NegativeBinomial):
        return {"dispersion": ()}
    has_noise = fitted.ensemble.n_draws and family.supports(Feature.GAUSSIAN_NOISE)
    return {"sigma": ()} if has_noise or family.mean_needs_noise else {}
