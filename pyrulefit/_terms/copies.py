"""Which terms of a design are nearly the same column."""

import numpy as np

from pyrulefit._data.arrays import Ints
from pyrulefit._data.chunks import row_chunks, sampled_rows
from pyrulefit._terms.design import Design
from pyrulefit._terms.term import term_values

_MOST_ROWS = 300


def near_copies(design: Design, n_closest: int, least_correlation: float) -> Ints:
    """Shape (pairs, 2): each penalized term with the few that are most correlated with it."""
    positions = np.flatnonzero(~design.is_unpenalized)
    x = sampled_rows(design.sample.x, _MOST_ROWS)
    values = term_values([design.terms[position] for position in positions], x)
    values -= values.mean(axis=1, keepdims=True)
    values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    columns, pairs = values.astype(np.float32), [np.empty((0, 2), dtype=int)]
    for part in row_chunks(len(columns), len(columns)):
        closeness = np.abs(columns[part] @ columns.T)
        rows = np.arange(len(closeness))
        closeness[rows, rows + part.start] = 0
        for _ in range(n_closest):
            closest = closeness.argmax(axis=1)
            is_close = closeness[rows, closest] >= least_correlation
            pairs.append(np.column_stack([rows + part.start, closest])[is_close])
            closeness[rows, closest] = 0
    keys = np.unique(np.sort(np.vstack(pairs), axis=1) @ [len(positions), 1])
    return positions[np.column_stack(np.divmod(keys, len(positions)))]
