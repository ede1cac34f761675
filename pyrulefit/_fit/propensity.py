"""Protecting an exposure's effect from the shrinkage of its confounders.

Shrinking a weak confounder hands its effect to the exposure (Hahn and others, 2018). So the
exposure is itself regressed on the other terms, and its fitted value, a propensity score, joins the
design unshrunk. What bias is left is the product of two small errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._fit.auto.prior import short_horseshoe
from pyrulefit._fit.auto.screened_rules import ScreenedRules
from pyrulefit._rules.rule import Rule
from pyrulefit._shrinkage.shrinkage import Run
from pyrulefit._study.effects import Effects
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample, WorkingModel
from pyrulefit._terms.design import Design
from pyrulefit._terms.term import Term, weighted_sum


@dataclass(frozen=True)
class _Score:
    weights: dict[Term, float]

    def values(self, x: Floats) -> Floats:
        return weighted_sum(list(self.weights), np.array(list(self.weights.values())), x)


def _exposure_samples(sample: Sample, exposure: int) -> Iterator[Sample]:
    """Each regression column of the exposure as a Gaussian outcome, with that predictor blanked.

    Rows are weighted by what they tell of the real outcome's coefficients.
    """
    values, levels = sample.x[:, exposure], sample.schema.columns[exposure].levels
    x, weights = sample.x.copy(order="F"), LeastSquares.of(sample).weights
    x[:, exposure] = values[0]
    study, effects = replace(sample.study, weights=weights, offset=None), Effects()
    if is_within := sample.is_matched or _is_within(sample, exposure):
        varying = [name for name in sample.schema.names if name not in sample.effects.between]
        effects = Effects("population", varying, sample.effects.between)
    for y in [1.0 * (values == code) for code in range(1, len(levels))] if levels else [values]:
        if is_within:
            clusters = np.asarray(sample.clusters)
            y = y - (np.bincount(clusters, weights * y) / np.bincount(clusters, weights))[clusters]
        if np.ptp(y) > 1e-12 * np.abs(y).max():
            working = WorkingModel(design_effect=_clustering(sample, y) * np.mean(weights**2))
            yield Sample(sample.schema, x, y, study=study, working=working, effects=effects)


def _is_within(sample: Sample, exposure: int) -> bool:
    return sample.schema.names[exposure] in sample.effects.within


def _clustering(sample: Sample, y: Floats) -> float:
    """Kish's design effect of ``y``: a cluster's exposure counts once, not once for each row."""
    if (clusters := sample.study.clusters) is None:
        return 1.0
    totals = np.bincount(clusters, y - y.mean())
    return float(max(1, totals @ totals / (len(y) * y.var())))


def confounding_rules(sample: Sample, exposure: int | None, seed: int) -> list[Rule]:
    """Rules that predict the exposure, if there is one."""
    samples = () if exposure is None else _exposure_samples(sample, exposure)
    return [rule for treatment in samples for rule in ScreenedRules().find(treatment, seed).rules]


def add_propensity_scores(design: Design, exposure: int, seed: int) -> None:
    is_within = _is_within(design.sample, exposure)
    # Terms that are constant within clusters would vanish from a centred score. Their part of it
    # would then take its coefficient into the predictions, unchecked by the data.
    is_constant = design.sample.is_among(design.sample.effects.between) & is_within
    columns = [list(term.columns) for term in design.terms]
    others = np.flatnonzero([exposure not in own and not is_constant[own].all() for own in columns])
    if design.is_unpenalized[others].all():
        return
    terms, shrinkage = [design.terms[term] for term in others], short_horseshoe()
    for sample in _exposure_samples(design.sample, exposure):
        treatment = Design(sample, terms, shrinkage._coding(), design.sources[others].tolist())
        treatment.adapt_to_clusters()
        with treatment.cached():
            slopes = shrinkage._fit(treatment, Run(seed)).posteriors[0].coef
        weights = dict(zip(treatment.terms, slopes.tolist(), strict=True))
        design.add_sum(_Score(weights), is_unpenalized=True, is_within=is_within)
