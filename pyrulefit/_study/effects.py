"""Which comparisons a clustered study's effects rest on, and which it cannot make."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_choice, listed
from pyrulefit._data.schema import Schema, level_label
from pyrulefit._study.study import Study

WITHIN, BETWEEN = "within clusters", "between clusters"
MIXED, POPULATION = "within and between clusters", "averaged over the population"
MATCHED = "within matched sets"

# With a smaller share of its variance within clusters, an exposure belongs to the cluster, as in a
# cluster-randomised trial with a few crossovers. Comparing within would discard most of the study.
_LEAST_SHARE_WITHIN = 0.1


@dataclass(frozen=True)
class Effects:
    """The meaning of ``effects=`` for one study, in values that JSON can hold.

    ``kind`` is "independent" without clusters, "population" for estimating equations that take
    rows as independent, "within" for comparisons within clusters wherever a predictor varies
    there, and "mixed" for random intercepts, which use both comparisons. Whatever the kind, the
    predictors in ``within`` are compared within clusters only. Those in ``between`` are constant
    within clusters. ``lone_values`` has the codes of each predictor that a single cluster holds.
    Those in ``absorbed`` are constant within the strata of a baseline hazard, which takes up their
    effects. The kind "matched" is for matched sets, which absorb what was matched on.
    """

    kind: str = "independent"
    within: list[str] = field(default_factory=list)
    between: list[str] = field(default_factory=list)
    lone_values: dict[str, list[float]] = field(default_factory=dict)
    absorbed: list[str] = field(default_factory=list)

    def label(self, predictor: str) -> str | None:
        """The comparison behind a predictor's effect, or None if there are no clusters."""
        if self.kind == "independent":
            return None
        if self.kind == "matched":
            return MATCHED
        if predictor in self.within:
            return WITHIN
        if self.kind == "population":
            return POPULATION
        return BETWEEN if predictor in self.between else MIXED

    def is_lone(self, predictor: str, codes: Floats) -> Mask:
        """Which of these values occur in one cluster only, and so have no standard error."""
        return np.isin(codes, self.lone_values.get(predictor, []))

    def require_estimable(self, schema: Schema, predictor: str, codes: Floats) -> None:
        """Raise if the study cannot estimate the contrasts of ``codes`` with the first of them."""
        if predictor in self.absorbed and self.kind == "matched":
            raise InputError(
                f"{predictor!r} is constant within the matched sets, so its effect is not "
                "estimable.",
                "It can still modify an exposure's effect: name it in "
                + parameter("modifiers")
                + ".",
            )
        if predictor in self.absorbed:
            raise InputError(
                f"{predictor!r} is constant within the strata of the baseline hazard, so its "
                "effect is not estimable.",
                "For its effect, leave out those strata, and give them in "
                + parameter("clusters")
                + " if they are centres.",
            )
        if self.kind == "within" and predictor in self.between:
            raise InputError(
                f"{predictor!r} is constant within clusters, so it has no effect within them.",
                "For its effect between clusters, fit with " + parameter("effects", "auto") + ".",
            )
        if (is_lone := self.is_lone(predictor, codes)).any():
            levels = schema.columns[schema.names.index(predictor)].levels
            shown = [levels[int(code)] if levels else level_label(code) for code in codes[is_lone]]
            raise InputError(
                f"Only one cluster has {predictor!r} = {listed(shown, quote=False)}, so that "
                "effect cannot be told from the chance differences between clusters.",
                "It takes at least two such clusters. Merge that value with another, or add "
                "clusters that have it.",
            )


def effects_of(
    asked: Any,
    schema: Schema,
    x: Floats,
    study: Study,
    exposure: int | None,
    confounders: Sequence[int],
    *,
    can_mix: bool,
) -> Effects:
    """The effects that the parameter stands for. ``can_mix`` allows random intercepts.

    Where "auto" compares an exposure within clusters, it compares the unpenalized ``confounders``
    there too. Their effects between clusters could be confounded, and would then bias its own.
    """
    check_choice("effects", asked, ("auto", "within", "population"))
    if (clusters := study.clusters) is None:
        if asked == "within":
            raise InputError(
                parameter("effects", "within") + " compares rows of one cluster, and no cluster "
                "has two rows.",
                "Name each row's person, family or centre in " + parameter("clusters") + ".",
            )
        return Effects()
    names = np.array(schema.names, dtype=object)
    n_varying = np.array([_n_varying_clusters(values, clusters) for values in x.T])
    kind, is_within = asked, (n_varying > 0) & (asked == "within")
    if asked == "auto":
        kind = "mixed" if can_mix and not study.is_survey else "population"
        if exposure is not None and not study.is_survey and n_varying[exposure] > 1:
            varies = within_shares(schema, x, clusters) >= _LEAST_SHARE_WITHIN
            named = [exposure, *confounders]
            is_within[named] = varies[named] & varies[exposure]
    lone = {
        column.name: codes
        for column, values in zip(schema.columns, x.T, strict=True)
        if (codes := _lone_values(values, clusters, is_factor=bool(column.levels)))
    }
    effects = Effects(kind, names[is_within].tolist(), names[n_varying == 0].tolist(), lone)
    if exposure is not None:
        _require_exposure(effects, schema, exposure, x[:, exposure], n_varying[exposure])
    return effects


def with_absorbed(
    effects: Effects, schema: Schema, x: Floats, strata: Ints, exposure: int | None
) -> Effects:
    """The effects with the predictors that differ only between the ``strata`` of a baseline."""
    if not strata.any():
        return effects
    absorbed = [
        name
        for name, values in zip(schema.names, x.T, strict=True)
        if _n_varying_clusters(values, 0 * strata) and not _n_varying_clusters(values, strata)
    ]
    effects = replace(effects, absorbed=absorbed)
    if exposure is not None and schema.names[exposure] in absorbed:
        effects.require_estimable(schema, schema.names[exposure], np.empty(0))
    return effects


def _require_exposure(
    effects: Effects, schema: Schema, column: int, values: Floats, n_varying: int
) -> None:
    name, codes = schema.names[column], np.unique(values[~np.isnan(values)])
    is_shared = ~effects.is_lone(name, codes)
    # A lone level beside two shared ones is refused when its own contrast is asked for.
    effects.require_estimable(schema, name, codes[is_shared] if is_shared.sum() > 1 else codes)
    if name in effects.within and n_varying == 1:
        raise InputError(
            f"{name!r} varies within one cluster only, so its effect within clusters has no "
            "standard error.",
            "Fit with " + parameter("effects", "auto") + ".",
        )


def within_shares(schema: Schema, x: Floats, clusters: Ints) -> Floats:
    """Each predictor's variance within clusters, as a share of its whole variance."""
    shares = np.ones(len(schema))
    for position, (column, values) in enumerate(zip(schema.columns, x.T, strict=True)):
        is_known = ~np.isnan(values)
        values, groups = values[is_known], clusters[is_known]
        sizes = np.bincount(groups)
        parts = [1.0 * (values == code) for code in range(len(column.levels))] or [values]
        whole = within = 0.0
        for part in parts:
            means = np.bincount(groups, part) / np.maximum(sizes, 1)
            whole += np.sum((part - part.mean()) ** 2) / max(1, len(part) - 1)
            within += np.sum((part - means[groups]) ** 2)
        if whole > 0:
            shares[position] = min(1, within / max(1, len(values) - int(np.sum(sizes > 0))) / whole)
    return shares


def _n_varying_clusters(values: Floats, clusters: Ints) -> int:
    low, high = np.full((2, clusters.max() + 1), np.nan)
    np.fmin.at(low, clusters, values)
    np.fmax.at(high, clusters, values)
    return int(np.sum(low < high))


def _lone_values(values: Floats, clusters: Ints, *, is_factor: bool) -> list[float]:
    """The levels of a discrete predictor that occur in one cluster only."""
    is_known = ~np.isnan(values)
    codes, which = np.unique(values[is_known], return_inverse=True)
    # A number with three or more values has a slope, which every cluster helps to estimate.
    if len(codes) != 2 and not is_factor:
        return []
    cells = np.unique(which * len(values) + clusters[is_known])
    return codes[np.bincount(cells // len(values)) == 1].tolist()
