"""Checks that a model file holds a model. Checksums miss a file that was edited or ill written."""

import math
from io import BytesIO
from itertools import chain

import numpy as np
from numpy.lib.format import read_array, read_array_header_1_0, read_magic

from pyrulefit._model.fitted import Fitted
from pyrulefit._storage.valid_arrays import array_conditions
from pyrulefit._storage.valid_family import family_conditions
from pyrulefit._storage.valid_record import record_conditions
from pyrulefit._storage.valid_terms import term_conditions


def read_checked_array(content: bytes) -> np.ndarray:
    """An ``.npy`` member. NumPy allocates what the header claims before it reads any cell."""
    file = BytesIO(content)
    read_magic(file)
    shape, _, dtype = read_array_header_1_0(file)
    _require(dtype.kind in "fi", "an array does not hold real numbers")
    size = math.prod(shape) * dtype.itemsize
    _require(size == len(content) - file.tell(), "an array is not of the size that it states")
    return read_array(BytesIO(content), allow_pickle=False)


def finite_number(text: str) -> float:
    """A number of the JSON document, in which no fit writes NaN or an infinity."""
    _require(math.isfinite(float(text)), "it holds numbers that are not finite")
    return float(text)


def check_model(fitted: Fitted) -> None:
    """Raise a ValueError that names the first thing that no fit could have made."""
    for holds, fault in chain(
        term_conditions(fitted),
        family_conditions(fitted),
        array_conditions(fitted),
        record_conditions(fitted.record, fitted.ensemble.schema),
    ):
        _require(holds, fault)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
