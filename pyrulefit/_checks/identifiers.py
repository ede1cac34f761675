"""An id that repeats, in a fit that takes its rows as independent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pyrulefit._checks.training import Training
from pyrulefit._data.errors import either, parameter
from pyrulefit._data.identifiers import is_named_as_identifier, left_out_identifiers, units_repeat
from pyrulefit._model.check import Check

# With fewer, a predictor such as "household" is more likely a count of members.
_LEAST_VALUES = 25


def repeating_identifier(training: Training, attrs: Mapping[str, Any]) -> Check | None:
    """A check that fails if an id repeats, whether it was left out or is a predictor."""
    sample = training.sample
    sizes = left_out_identifiers(attrs)
    for column, values in zip(sample.schema.columns, sample.x.T, strict=True):
        if column.is_numeric and is_named_as_identifier(column.name):
            distinct = np.unique(values[~np.isnan(values)])
            if len(distinct) >= _LEAST_VALUES and not (distinct % 1).any():
                sizes[column.name] = len(distinct)
    # The table may have been cut down to one row for each id since it was read.
    if not (names := [name for name in sizes if units_repeat(sizes[name], len(sample))]):
        return None
    name = max(names, key=sizes.__getitem__)
    is_predictor = name in sample.schema.names
    problem = (
        f"The column {name!r} {'is a predictor, but' if is_predictor else 'was left out, and'} "
        f"looks like an id that repeats: it has {sizes[name]:,} values for {len(sample):,} rows. "
        "Rows that share one are taken as independent, so the intervals are too narrow and "
        "validation flatters the model."
    )
    cure = either("Pass that column as clusters", "Give " + parameter("clusters", name))
    return Check("repeating id", problem, cure + " instead, or keep one row for each.", (name,))
