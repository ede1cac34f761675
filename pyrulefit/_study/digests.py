"""Digests that tell whether some rows are a model's training rows, without holding any."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._study.study import Study

Hashes = NDArray[np.uint64]

# Single precision remains, so the last digits that a file format or a platform changes are ignored.
_IGNORED_BITS = 29


def table_digest(x: Floats) -> str:
    """A digest of coded rows in their order."""
    return _digest(_row_hashes(x))


def unordered_digest(x: Floats) -> str:
    """A digest of coded rows, whatever their order."""
    return _digest(np.sort(_row_hashes(x)))


def training_digests(x: Floats, y: Floats | None, study: Study) -> dict[str, str]:
    """A digest for each argument of ``fit`` that is in use, whatever the order of the rows.

    Each value is hashed with its row's predictors, so a shuffled outcome has another digest.
    """
    rows = _row_hashes(x)
    numbers = {"y": y, "sample_weight": study.weights, "offset": study.offset}
    strata = np.asarray(study.unit_strata)[study.units] if study.is_stratified else None
    groups = {"strata": strata, "clusters": study.clusters, "id": study.people}
    hashes = {
        "X": rows,
        **{name: _row_hashes(v, rows) for name, v in numbers.items() if v is not None},
        **{name: _group_hashes(v, rows) for name, v in groups.items() if v is not None},
    }
    digests = {name: _digest(np.sort(values)) for name, values in hashes.items()}
    if study.is_entry is not None:
        weights = study.take(study.is_entry).weights
        is_weighted = weights is not None and np.ptp(weights) > 0
        people = training_digests(x[study.is_entry], None, Study(weights if is_weighted else None))
        digests |= {f"{name} at entry": digest for name, digest in people.items()}
    return digests


def _row_hashes(values: Floats, start: Hashes | None = None) -> Hashes:
    hashes = np.zeros(len(values), dtype=np.uint64) if start is None else start
    for column in values.reshape(len(values), -1).T:
        # Zero has two bit patterns, and NaN many.
        bits = np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
        hashes = _mixed(hashes + ((bits + (1 << _IGNORED_BITS - 1)) >> _IGNORED_BITS))
    return hashes


def _group_hashes(groups: Ints, rows: Hashes) -> Hashes:
    """A hash of each group's members, which does not depend on the groups' labels."""
    sums = np.zeros(groups.max() + 1, dtype=np.uint64)
    np.add.at(sums, groups, rows)
    return sums[groups]


def _mixed(bits: Hashes) -> Hashes:
    """The finaliser of SplitMix64. It is spelt out because saved digests must never change."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return np.bitwise_xor(bits, bits >> 31)


def _digest(hashes: Hashes) -> str:
    return hashlib.sha256(hashes.astype("<u8").tobytes()).hexdigest()[:16]
