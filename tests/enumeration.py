"""Shapley values and interaction indices from their definitions, over every coalition."""

from itertools import combinations, product
from math import factorial

import numpy as np


def coalition_values(function, x, background):
    """Each coalition's mean of ``function``, which maps rows to an array (rows, draws)."""
    values = {}
    for known in product([False, True], repeat=x.shape[1]):
        mixed = np.where(known, x[:, None], background[None]).reshape(-1, x.shape[1])
        outputs = function(mixed).reshape(len(x), len(background), -1)
        values[frozenset(np.flatnonzero(known).tolist())] = outputs.mean(axis=1)
    return values


def team_index(values, team):
    """One player's Shapley value, or a pair's interaction index (Grabisch and Roubens, 1999)."""
    n_others = max(map(len, values)) - len(team)
    parts = [part for size in range(len(team) + 1) for part in combinations(team, size)]
    total = 0
    for others in (coalition for coalition in values if coalition.isdisjoint(team)):
        gain = sum((-1) ** (len(team) - len(part)) * values[others.union(part)] for part in parts)
        ways = factorial(len(others)) * factorial(n_others - len(others))
        total = total + gain * ways / factorial(n_others + 1)
    return total


def draws_function(model):
    """Every draw's prediction for coded rows, without the model's own evaluation of terms."""
    ensemble = model._ensemble
    coef, intercept = model.coef_draws_, ensemble.intercept_draws
    return lambda x: intercept + np.column_stack([_term(t, x) for t in ensemble.terms]) @ coef.T


def _term(term, x):
    return np.prod([_factor(f, x[:, f.column]) for f in term.factors], axis=0, dtype=float)


def _factor(factor, values):
    if not hasattr(factor, "form"):
        return _holds(factor, values)
    if factor.form == "slope":
        return np.minimum(np.maximum(values, factor.lower), factor.upper) - factor.origin
    return np.interp(values, factor[1:3], [0, 1] if factor.form == "rising" else [1, 0])


def _holds(condition, values):
    if hasattr(condition, "codes"):
        return np.isin(values, condition.codes)
    above = (values > condition.lower) | (condition.includes_lower & (values == condition.lower))
    on_upper = (not condition.excludes_upper) & (values == condition.upper)
    return above & ((values < condition.upper) | on_upper)


def enumerated(model, X, background):
    """The coalition values of a model's draws, each of shape (rows, draws)."""
    x, reference = (model._ensemble.rows(table).x for table in (X, background))
    return coalition_values(draws_function(model), x, reference)


def shapley_draws(values):
    """Shape (rows, predictors, draws)."""
    return np.stack([team_index(values, (j,)) for j in range(max(map(len, values)))], axis=1)
