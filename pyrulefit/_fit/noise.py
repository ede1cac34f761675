"""Fitting the scale and the shape of the noise to the residuals."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag, solve
from scipy.special import ndtr, ndtri

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Column, Schema
from pyrulefit._fit.auto.screening import select_predictors
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._model.noise import Noise
from pyrulefit._rules.rule import Levels
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term, term_values

_MOST_STEPS = 30
# The variance of |e| over its squared mean, for a normal e.
_DISPERSION = np.pi / 2 - 1
_MOST_QUANTILES = 400


def fit_scale(sample: Sample, eta: Floats, residual: Floats, false_finds: float) -> Noise:
    """A log-linear model of the absolute residuals, on the columns that show a change in them."""
    schema = Schema((*sample.schema.columns, Column("")))
    x, size = np.asfortranarray(np.c_[sample.x, eta]), np.abs(residual)
    typical = float(sample.study.mean(size))
    if not typical > 1e-6 * sample.study.sd(sample.y):
        return Noise([], np.empty(0), 0.0, np.empty(0))
    # Square roots of the sizes are nearly normal, so an outlier does not pass for a trend.
    design_effect = len(sample) / sample.study.effective_size(len(sample))
    rows = LeastSquares(schema, x, np.sqrt(size), sample.weights, sample.study, 0, design_effect)
    if len(rows) > TUNING.most_rows:
        rows = rows.take(np.random.default_rng(0).choice(len(rows), TUNING.most_rows, False))
    blocks = [_block(schema, x, column) for column in select_predictors(rows, false_finds)]
    if not blocks:
        return Noise([], np.empty(0), 0.0, np.empty(0))
    terms = [term for block_terms, _ in blocks for term in block_terms]
    widths = np.array([t.ramp.upper - t.ramp.lower if t.is_ramp else 1.0 for t in terms])
    values = term_values(terms, x)
    means = values.mean(axis=1)
    design = np.vstack([np.ones(len(x)), (values - means[:, None]) / widths[:, None]])
    penalty = _DISPERSION * design_effect * block_diag(0, *(precision for _, precision in blocks))
    coef = _log_linear_fit(design, size / typical, sample.weights, penalty)
    slopes = coef[1:] / widths
    return Noise(terms, slopes, float(coef[0] - slopes @ means), np.empty(0))


def fit_noise(
    sample: Sample, eta: Floats, overfit: Floats, sigma: float, false_finds: float
) -> Noise:
    """The scale, and the shape of the residuals where there are enough to tell.

    ``overfit`` is the leverage correction, which makes residuals as large as those of new rows.
    """
    residual = sample.y - sample.offset - eta + overfit
    noise = fit_scale(sample, eta, residual, false_finds)
    errors = residual / noise.scale(sample.x, eta)
    spread = np.sqrt(sample.study.mean(errors**2)) or sigma
    shares = (np.arange(_MOST_QUANTILES) + 0.5) / _MOST_QUANTILES
    has_shape = sample.study.effective_size(len(sample)) >= TUNING.least_rows_for_shape
    quantiles = sample.study.quantile(errors / spread, shares) if has_shape else ndtri(shares)
    size = spread / sigma
    return replace(noise, intercept=noise.intercept + float(np.log(size)), errors=quantiles)


def _block(schema: Schema, x: Floats, column: int) -> tuple[list[Term], Floats]:
    """One column's terms, and the prior precision of the change in log scale across each."""
    values, about = x[:, column], schema.columns[column]
    if not about.is_numeric:
        terms = [Term("level", (Levels(column, (code,)),)) for code in range(len(about.levels))]
        return terms, np.eye(len(terms)) / TUNING.noise_change_sd**2
    # Knots at evenly spaced normal scores reach into the tails, where the noise is often largest.
    reach = -ndtri(min(0.1, TUNING.rows_beyond_last_knot / len(values)))
    shares = ndtr(np.linspace(-reach, reach, 1 + round(2 * reach / TUNING.noise_knot_spacing)))
    knots = np.unique(np.quantile(values, shares, method="nearest"))
    knots = (knots if len(knots) > 1 else np.array([values.min(), values.max()])).tolist()
    terms = [Term("linear", (Ramp(column, *ends),)) for ends in pairwise(knots)]
    bends = np.diff(np.eye(len(terms)), axis=0) / TUNING.noise_bend_sd
    return terms, np.eye(len(terms)) / TUNING.noise_change_sd**2 + bends.T @ bends


def _log_linear_fit(design: Floats, size: Floats, weights: Floats, penalty: Floats) -> Floats:
    """Penalized Fisher scoring for a gamma regression, whose working weights never change."""
    information, coef = (design * weights) @ design.T + penalty, np.zeros(len(design))
    for _ in range(_MOST_STEPS):
        score = design @ (weights * (size * np.exp(-coef @ design) - 1)) - penalty @ coef
        step = solve(information, score, assume_a="pos")
        coef += step / max(1, longest := np.abs(step @ design).max())
        if longest < 1e-3:
            break
    return coef
