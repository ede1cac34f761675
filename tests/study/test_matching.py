"""Matched sets are told from clusters that only resemble them."""

import numpy as np
import pytest

from pyrulefit._study.matching import Pattern, design_of


def pattern(cases, sizes, x=None):
    """That of clusters whose first rows are their cases."""
    sizes = np.broadcast_to(sizes, len(cases))
    clusters = np.arange(len(sizes)).repeat(sizes)
    place = np.concatenate([np.arange(size) for size in sizes])
    x = np.zeros((len(clusters), 1)) if x is None else x
    return design_of(place < np.asarray(cases)[clusters], clusters, x)[0]


@pytest.mark.parametrize(
    ("cases", "sizes", "expected"),
    [
        ([1] * 17, 2, Pattern.MATCHED),
        ([1] * 16, 2, Pattern.FEW_SETS),
        ([1] * 8, 2, Pattern.FEW_SETS),
        ([1] * 3, 2, Pattern.FEW_SETS),
        ([1] * 60, [2, 3, 4, 5] * 15, Pattern.MATCHED),
        ([1] * 40 + [0] * 10 + [1] * 5, [3] * 40 + [2] * 10 + [1] * 5, Pattern.MATCHED),
        ([1] * 50_000, 2, Pattern.MATCHED),
        ([2] * 40, 5, Pattern.SEVERAL_CASES),
        ([1] * 80 + [2], [3] * 80 + [6], Pattern.TOO_EVEN),
        # Before and after, where no one had the outcome before.
        ([1] * 70 + [0] * 30, 2, Pattern.UNMATCHED),
        # An outcome that belongs to the cluster.
        ([3] * 60 + [0] * 30, 3, Pattern.UNMATCHED),
        ([1] * 10 + [0] * 300, 4, Pattern.UNMATCHED),
    ],
)
def test_designs(cases, sizes, expected):
    assert pattern(cases, sizes) is expected


def test_ordinary_clusters_are_not_taken_for_sets():
    generator, found = np.random.default_rng(0), []
    for _ in range(500):
        sizes = generator.integers(2, generator.choice([3, 5, 20]), generator.choice([8, 20, 100]))
        found.append(pattern(generator.binomial(sizes, generator.uniform(0.03, 0.9)), sizes))
    assert set(found) <= {Pattern.UNMATCHED, Pattern.FEW_SETS}


@pytest.mark.parametrize("has_clock", [False, True])
def test_periods_of_follow_up_are_not_sets(has_clock):
    generator = np.random.default_rng(0)
    sizes = generator.geometric(0.3, 200)
    people = np.arange(200).repeat(sizes)
    period = np.concatenate([np.arange(size) for size in sizes])
    rows = generator.permutation(len(people)) if has_clock else slice(None)
    x = np.c_[1.0 * period if has_clock else people % 2]
    is_event = period == sizes[people] - 1
    assert design_of(is_event[rows], people[rows], x[rows])[0] is Pattern.FOLLOW_UP
