"""Protecting an exposure's effect from the shrinkage of its confounders.

Shrinking a weak confounder hands its effect to the exposure (Hahn and others, 2018). So the
exposure is itself regressed on the other terms, and its fitted value, a propensity score, joins the
design unshrunk. What bias is left is the product of two small errors.

The score's product with the exposure joins it too. The effect among the exposed differs from the
overall one only as far as the effect goes with that score, so it then has an estimate of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from threading import Event

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._fit.auto.prior import short_horseshoe
from pyrulefit._fit.auto.screened_rules import ScreenedRules
from pyrulefit._fit.modifiers import has_room_for_a_slope
from pyrulefit._rules.linear_fit import forward_steps
from pyrulefit._rules.rule import Rule
from pyrulefit._shrinkage.shrinkage import Run
from pyrulefit._study.effects import Effects
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample, WorkingModel
from pyrulefit._terms.design import Design, term_moments
from pyrulefit._terms.products import Curve, regression_columns, uncentred
from pyrulefit._terms.term import Term, term_values, weighted_sum

_ROWS_FOR_SHORTENING = 2000
_MOST_TERMS_OF_A_MODIFIER = 20
_NEGLIGIBLE_SHARE = 0.01


@dataclass(frozen=True)
class _Score:
    weights: dict[Term, float]

    def values(self, x: Floats) -> Floats:
        return weighted_sum(list(self.weights), np.array(list(self.weights.values())), x)


def _exposure_samples(sample: Sample, exposure: int) -> Iterator[tuple[int, Sample]]:
    """Each regression column of the exposure by its number, as a Gaussian outcome.

    That predictor is blanked. Rows are weighted by their information under no effects. At the
    pilot's fit, the weights would tie the exposure to whatever that fit took for risk, and the
    score would carry the pilot's overfitting into the exposure's effect.
    """
    values, levels = sample.x[:, exposure], sample.schema.columns[exposure].levels
    unfitted = replace(sample, working=replace(sample.working, centre=None))
    x, weights = sample.x.copy(order="F"), LeastSquares.of(unfitted).weights
    x[:, exposure] = values[0]
    study, effects = replace(sample.study, weights=weights, offset=None), Effects()
    if is_within := sample.is_matched or _is_within(sample, exposure):
        varying = [name for name in sample.schema.names if name not in sample.effects.between]
        effects = Effects("population", varying, sample.effects.between)
    columns = [1.0 * (values == code) for code in range(1, len(levels))] if levels else [values]
    for number, y in enumerate(columns):
        if is_within:
            clusters = np.asarray(sample.clusters)
            y = y - (np.bincount(clusters, weights * y) / np.bincount(clusters, weights))[clusters]
        if np.ptp(y) > 1e-12 * np.abs(y).max():
            working = WorkingModel(design_effect=_clustering(sample, y) * np.mean(weights**2))
            yield number, Sample(sample.schema, x, y, study=study, working=working, effects=effects)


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
    return [
        rule for _, treatment in samples for rule in ScreenedRules().find(treatment, seed).rules
    ]


def add_propensity_scores(
    design: Design, exposure: int, seed: int, cancel: Event | None, *, modifies: bool
) -> None:
    """With ``modifies``, the exposure's effect may differ along each score."""
    is_within = _is_within(design.sample, exposure)
    # Terms that are constant within clusters would vanish from a centred score. Their part of it
    # would then take its coefficient into the predictions, unchecked by the data.
    is_constant = design.sample.is_among(design.sample.effects.between) & is_within
    columns = [list(term.columns) for term in design.terms]
    others = np.flatnonzero([exposure not in own and not is_constant[own].all() for own in columns])
    if design.is_unpenalized[others].all():
        return
    terms, shrinkage = [design.terms[term] for term in others], short_horseshoe()
    sides = regression_columns(design.sample.schema, design.sample.x, exposure)
    for number, sample in _exposure_samples(design.sample, exposure):
        treatment = Design(sample, terms, shrinkage._coding(), design.sources[others].tolist())
        treatment.adapt_to_clusters()
        with treatment.cached():
            slopes = shrinkage._fit(treatment, Run(seed, cancel=cancel)).posteriors[0].coef
        weights = dict(zip(treatment.terms, slopes.tolist(), strict=True))
        design.add_sum(_Score(weights), kind="unpenalized", is_within=is_within)
        if modifies:
            side = sides[number]
            kind = "unpenalized" if has_room_for_a_slope(design.sample, side, 1) else "product"
            design.add_sum(_times(side, _shortened(weights, sample.x), design.sample), kind=kind)


def _shortened(score: dict[Term, float], x: Floats) -> dict[Term, float]:
    """A few of the score's terms that keep nearly all of its variance."""
    terms, x = list(score), sampled_rows(x, _ROWS_FOR_SHORTENING)
    values = term_values(terms, x)
    values -= values.mean(axis=1, keepdims=True)
    target, chosen = np.array(list(score.values())) @ values, []
    for position, residual in islice(forward_steps(values.T, target), _MOST_TERMS_OF_A_MODIFIER):
        chosen.append(position)
        if residual @ residual <= _NEGLIGIBLE_SHARE * (target @ target):
            break
    sizes = values[chosen].std(axis=1)
    slopes = np.linalg.lstsq(values[chosen].T / sizes, target)[0] / sizes
    return {terms[k]: slope for k, slope in zip(chosen, slopes.tolist(), strict=True)}


def _times(side: Curve, score: dict[Term, float], sample: Sample) -> _Score:
    """The product of a centred column of the exposure and the centred score, multiplied out."""
    ((factor, unit),), weights, constant = side.weights.items(), dict[Term, float](), 0.0
    means = term_moments(list(score), sample.x, sample.study.weights)[0].tolist()
    for (term, weight), mean in zip(score.items(), means, strict=True):
        if side.base:
            weights[term] = side.base * weight
        own = (term.ramp._replace(origin=mean),) if term.is_ramp else term.factors
        weights[Term.of((*own, factor))] = unit * weight
        constant += 0 if term.is_ramp else unit * weight * mean
    return _Score(weights | ({Term.of([uncentred(factor)]): -constant} if constant else {}))
