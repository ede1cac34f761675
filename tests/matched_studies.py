"""Matched case-control studies with a known truth."""

import numpy as np
import pandas as pd


def matched_sets(seed, n_sets=150, size=3, signal=lambda X: 0.8 * X["z"]):
    """X, y and the sets. They are matched on ``age``, and ``z`` varies mostly between them."""
    generator, sets = np.random.default_rng(seed), np.arange(n_sets).repeat(size)
    shared = generator.normal(size=(2, n_sets))[:, sets]
    X = pd.DataFrame(
        {
            "z": generator.normal(size=len(sets)) + 2 * shared[0],
            "trt": generator.integers(2, size=len(sets)),
            "noise": generator.normal(size=len(sets)) + shared[0],
            "age": np.round(50 + 10 * shared[1]),
        }
    )
    utility = np.reshape(np.asarray(signal(X)) + generator.gumbel(size=len(sets)), (n_sets, size))
    y = pd.Series(np.eye(size, dtype=int)[utility.argmax(axis=1)].ravel(), name="case")
    return X, y, sets
