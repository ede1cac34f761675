"""Scores of matched sets, which compare each held-out case with its own controls."""

from dataclasses import replace

import numpy as np

from pyrulefit._data.arrays import Ints
from pyrulefit._data.errors import InputError
from pyrulefit._families.matched import Sets
from pyrulefit._validation.held_out import HeldOut, Prediction, Score


def in_held_out_sets(held: HeldOut, pairs: list[tuple[Ints, Ints]]) -> HeldOut:
    """The outcomes with their sets. One that several splits hold out is a set in each."""
    splits = np.repeat(np.arange(len(pairs)), [len(test) for _, test in pairs])
    clusters = held.study.clusters
    y = held.family.in_clusters(
        held.y, None if clusters is None else clusters * len(pairs) + splits
    )
    if not Sets.of(y).is_compared.any():
        raise InputError("No held-out set has both a case and a control.", "Test on whole sets.")
    return replace(held, y=y)


def matched_concordance(held: HeldOut, prediction: Prediction) -> Score:
    """The share of controls that rank below their own case, with ties counted as half."""
    sets = Sets.of(held.y)
    return held.mean(sets.placements(prediction.eta[0])).over(
        held.mean(sets.is_compared.astype(float))
    )


def conditional_log_loss(held: HeldOut, prediction: Prediction) -> Score:
    """The mean over sets of minus the log of the chance that was given to the case."""
    sets = Sets.of(held.y)
    counted = (sets.is_case & sets.is_informative).astype(float)
    return held.mean(-counted * sets.log_chances(prediction.eta[0])).over(held.mean(counted))
