"""A table of mixed types, and enumeration on another library's own predictions for it."""

from itertools import product

import numpy as np
import pandas as pd

from enumeration import team_index
from pyrulefit import explain, explain_interactions


def table(gaps=False, factors=False):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(300, 4)).round(1), columns=list("abcd"))
    X["count"] = generator.poisson(3, len(X))
    y = X["a"] * X["b"] + np.sin(2 * X["c"]) + X["count"] * (X["d"] > 0) + 20
    if factors:
        X["b"] = pd.Categorical(generator.choice(list("uvwxyz"), len(X)), list("zxvuwy"))
        X["d"] = X["d"] > 0
        y += 3 * X["b"].isin(["u", "x"]) * (X["a"] > 0) - 2 * X["b"].eq("z")
    if gaps:
        for name in "abc":
            lost = generator.random(len(X)) < 0.2
            X[name], y = X[name].mask(lost), y + 2 * lost
    return X, y


def brute_force(output, X, background):
    """Each coalition's mean output. Cells are taken by row number, and so keep their types."""
    both = pd.concat([X, background[X.columns]], ignore_index=True)
    known = np.array(list(product([False, True], repeat=X.shape[1])))
    own, other = np.arange(len(X)), len(X) + np.arange(len(background))
    sources = np.where(known[:, None, None], own[:, None, None], other[:, None])
    columns = [
        both.iloc[rows, column].reset_index(drop=True)
        for column, rows in enumerate(sources.reshape(-1, X.shape[1]).T)
    ]
    outputs = np.asarray(output(pd.concat(columns, axis=1)), dtype=float)
    means = outputs.reshape(len(known), len(X), -1).mean(axis=2, keepdims=True)
    return {
        frozenset(np.flatnonzero(own).tolist()): mean
        for own, mean in zip(known, means, strict=True)
    }


def shapley_values(worth):
    return np.hstack([team_index(worth, (j,)) for j in range(max(map(len, worth)))])


def assert_exact(model, predict, X, outcome="prediction", atol=1e-5, **options):
    """Closed-form values and interactions equal those of ``predict`` by enumeration."""
    rows, background = X[:12], X[12:50]
    worth, close = brute_force(predict, rows, background), {"rtol": 0, "atol": atol}
    found = explain(model, rows, background=background, **options)
    assert (found.method, found.outcome) == ("closed form", outcome)
    expected = shapley_values(worth)
    assert np.abs(expected).max() > 1e-3
    np.testing.assert_allclose(found.values, expected, **close)
    np.testing.assert_allclose(found.baseline, worth[frozenset()], **close)
    cube = explain_interactions(model, rows, background=background, **options).to_array()
    np.testing.assert_allclose(cube.sum(axis=2), expected, **close)
    for j, k in zip(*np.triu_indices(X.shape[1], 1), strict=True):
        np.testing.assert_allclose(2 * cube[:, j, [k]], team_index(worth, (j, k)), **close)
