"""Test predictions that show whether another library's model has valid Shapley values."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.messages import warn
from pyrulefit._shapley.foreign.table import Table

Ask = Callable[[Any], Floats]

_ROWS_PROBED = 32
_BACKGROUND_ROWS_COMPARED = 1000
_MOST_CODES = 100


def check_batches(predict: Ask, x: Floats, background: Floats) -> None:
    """Refuse a model whose prediction for a row changes with the other rows that it is given."""
    rows = np.vstack([x[_spaced(len(x))], background[_spaced(len(background))]])
    together = attempt(predict, rows.copy())
    if together is None or not np.isfinite(together).all():
        return
    # Pairs rather than single rows, which many functions squeeze to a scalar.
    lowest, highest = np.full(2, together.argmin()), np.full(2, together.argmax())
    for batch in (np.arange(len(rows))[::-2], lowest, highest):
        apart = attempt(predict, rows[batch])
        if (
            apart is not None
            and (row := _first_change(together[batch], apart, together)) is not None
        ):
            raise ValueError(
                "The model's prediction for a row depends on the other rows of its batch, or on "
                f"chance: one row got {together[batch][row]:.6g} and then {apart[row]:.6g}. Such a "
                "model has no Shapley values. Fix whatever is computed from the batch at its "
                "training value, as center(age) does in a formula and age - age.mean() does not; "
                "keep the rows in order; and turn off dropout."
            )


def check_given_rows(ask: Ask, rebuild: Callable[[Floats], Any], table: Table) -> None:
    """Refuse if the rows that the model is handed get other predictions than the user's own."""
    background = table.background[:_BACKGROUND_ROWS_COMPARED]
    rebuilt = [attempt(ask, rebuild(x.copy())) for x in (table.x, background)]
    if rebuilt[0] is None or rebuilt[1] is None:
        return
    spread = np.concatenate([rebuilt[0], rebuilt[1]])
    given = table.given_rows(), table.given_background(len(background))
    for role, rows, found in zip(("X", "background"), given, rebuilt, strict=True):
        expected = attempt(ask, rows)
        assert found is not None
        if expected is not None and (row := _first_change(expected, found, spread)) is not None:
            raise ValueError(
                f"The model predicts {expected[row]:.6g} for the row at position {row} of {role}, "
                f"but {found[row]:.6g} for the same values in a table that can mix X with the "
                "background. Give both the same kind of table, column types and categories, and "
                "put whatever the model reads from the index into a column."
            )
    if table.has_unsettled_order:
        unordered = attempt(ask, table.given_background(len(background), reordered=False))
        if unordered is not None and _first_change(unordered, rebuilt[1], spread) is not None:
            warn(
                "X and background have their columns in different orders, and the model reads "
                "them by position. X's order is used: make sure that it is the training order."
            )


def is_read_as_codes(predict: Ask, background: Floats, column: int) -> bool:
    """Whether the model knows only the values that a numeric column has, and none between them.

    Such a model fails on a value that is slightly off, or jumps the same way on both sides of it.
    A threshold jumps on one side only, and a kink shrinks with the step.
    """
    values, first_rows = np.unique(background[:, column], return_index=True)
    are_whole = not (values % 1).any()
    if len(values) < 2 or not (are_whole or len(values) <= min(_MOST_CODES, len(background) / 2)):
        return False
    chosen = np.concatenate(
        [first_rows[_spaced(len(values), _MOST_CODES)], _spaced(len(background))]
    )
    rows, gap = background[chosen], np.diff(values).min()
    # Small beside the gaps between values, but large enough to survive float32.
    step = np.clip(1e-6 * np.abs(values).max(), 1e-4 * gap, 1e-2 * gap)

    def moved(by: Floats | float) -> Floats | None:
        shifted = rows.copy()
        shifted[:, column] += by
        return attempt(predict, shifted)

    if (centre := moved(0)) is None:
        return False
    inwards = moved(np.where(rows[:, column] == values[-1], -step, step))
    if inwards is None or (np.isfinite(centre) & ~np.isfinite(inwards)).any():
        return True
    sides = [side for by in (-step, step, -10 * step, 10 * step) if (side := moved(by)) is not None]
    if len(sides) < 4:
        return False
    jumps = np.array(sides) - centre
    smallest = np.abs(jumps).min(axis=0)
    is_level = np.ptp(jumps, axis=0) < smallest / 2
    return bool((is_level & (smallest > 10 * _tolerance(centre))).any())


def _spaced(n_rows: int, most: int = _ROWS_PROBED) -> Ints:
    return np.linspace(0, n_rows - 1, min(n_rows, most)).astype(int)


def attempt(ask: Ask, rows: Any) -> Floats | None:
    """The model's predictions, or None if it refuses the rows."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ask(rows)
        except Exception:
            return None


def _tolerance(predictions: Floats) -> float:
    """The change in a prediction that is more than the order of a float32 sum can make."""
    finite = np.nan_to_num(predictions, posinf=0, neginf=0)
    return float(1e-4 * np.ptp(finite) + 1e-6 * np.abs(finite).max() + 1e-12)


def _first_change(before: Floats, after: Floats, typical: Floats) -> int | None:
    changed = ~np.isclose(before, after, rtol=0, atol=_tolerance(typical), equal_nan=True)
    return int(changed.argmax()) if changed.any() else None
