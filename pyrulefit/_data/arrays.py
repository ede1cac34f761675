"""The array types that pass between the layers, and sums by group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def group_sums(groups: Ints, values: Floats, n_groups: int) -> Floats:
    """The sums of the rows of ``values`` in each group."""
    size = len(groups)
    members = sparse.csc_array((np.ones(size), groups, np.arange(size + 1)), (n_groups, size))
    return members @ values
