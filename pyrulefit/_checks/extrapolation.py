"""New rows outside the range of the training data, whose results are extrapolations."""

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import either, parameter
from pyrulefit._data.messages import warn
from pyrulefit._model.fitted import Fitted

# These are shares of the training range.
_LEAST_MARGIN, _HAIR = 0.1, 0.01
_MOST_SHOWN = 8
# A row like the training rows is outside their range with a chance of 2 / (n + 1).
_TIMES_CHANCE, _LEAST_ROWS_OF_A_SHIFT = 10, 10
_CURE = (
    "Correct any that are mistyped or in other units, and "
    + either(
        "mark a code for a gap as missing", "name a code for a gap in " + parameter("missing_codes")
    )
    + "."
)


def rows_beyond_range(fitted: Fitted, given: Floats) -> dict[str, Ints]:
    """By column, the coded new rows that are far outside the training range, or many outside it.

    A row a little outside is usual, and the more so along a long tail. So far means by more than
    the tail's own length, and by more than a tenth of the range.
    """
    record, found = fitted.record, dict[str, Ints]()
    by_chance = _LEAST_ROWS_OF_A_SHIFT + _TIMES_CHANCE * 2 * len(given) / record.n_rows
    for name, values in zip(fitted.ensemble.schema.names, given.T, strict=True):
        if name not in record.ranges:
            continue
        low, high = record.ranges[name]
        rows = np.flatnonzero(np.abs(values - (low + high) / 2) > (0.5 + _HAIR) * (high - low))
        if len(rows) < by_chance:
            below, above = np.maximum(record.tails.get(name, [0, 0]), _LEAST_MARGIN * (high - low))
            rows = rows[(values[rows] < low - below) | (values[rows] > high + above)]
        if len(rows):
            found[name] = rows
    return found


def warn_of_extrapolation(fitted: Fitted, given: Floats) -> None:
    for name, rows in rows_beyond_range(fitted, given).items():
        low, high = fitted.record.ranges[name]
        values = given[:, fitted.ensemble.schema.names.index(name)]
        cells = [f"{values[row]:g} in row {row + 1}" for row in rows[:_MOST_SHOWN]]
        more = f" and {len(rows) - len(cells):,} more" if len(rows) > len(cells) else ""
        warn(
            f"Column {name!r} has values well outside those that the model was fitted on "
            f"({low:g} to {high:g}): {', '.join(cells)}{more}. Their results cannot be trusted.",
            _CURE,
        )
