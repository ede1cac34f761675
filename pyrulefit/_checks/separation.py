"""Complete and quasi-complete separation, under which a ratio has no finite estimate."""

from collections.abc import Iterator

import numpy as np

from pyrulefit._checks.leaks import CURE
from pyrulefit._checks.training import Training
from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._data.messages import listed
from pyrulefit._data.ranks import rank_scores
from pyrulefit._data.schema import Column
from pyrulefit._model.check import Check

_MOST_ROWS_OF_A_SIDE, _LEAST_ROWS_OF_A_SIDE = 2500, 10
_LEAST_AUC = 0.99
_LEAST_ROWS_PER_LEVEL = 10
# An empty cell that chance could explain has an interval that is wide but reaches no absurd size.
_LEVEL = 1e-4
_NOT_BOUNDED = "Otherwise trust the direction of that effect, but not its size."


def separation(training: Training) -> Check | None:
    for label, has in training.groups.items():
        if _has_two_sides(has) and (check := _by_one_predictor(training, label, has)):
            return check
    return _empty_cells(training)


def joint_separation(training: Training) -> Check | None:
    fits = training.at.eta - training.sample.offset
    for label, has in training.groups.items():
        for eta in fits if _has_two_sides(has) else ():
            if eta[has].min() > eta[~has].max() or eta[has].max() < eta[~has].min():
                return _separated(label, "the predictors together", (training.outcome,))
    return None


def _has_two_sides(has: Mask) -> bool:
    return _LEAST_ROWS_OF_A_SIDE <= has.sum() <= len(has) - _LEAST_ROWS_OF_A_SIDE


def _by_one_predictor(training: Training, label: str, has: Mask) -> Check | None:
    sides = (np.flatnonzero(side) for side in (has, ~has))
    rows = np.concatenate(
        [side[sampled_positions(len(side), _MOST_ROWS_OF_A_SIDE)] for side in sides]
    )
    columns = zip(training.sample.schema.columns, training.sample.x[rows].T, strict=True)
    if names := [column.name for column, values in columns if _parts(column, values, has[rows])]:
        return _separated(label, f"{listed(names)} alone", tuple(names))
    return None


def _parts(column: Column, values: Floats, has: Mask) -> bool:
    """Whether one predictor alone separates the rows that have the outcome from the rest."""
    is_known = ~np.isnan(values)
    values, has = values[is_known], has[is_known]
    if not _has_two_sides(has):
        return False
    if not column.is_numeric:
        codes = values.astype(int)
        if len(codes) < _LEAST_ROWS_PER_LEVEL * len(column.levels):
            return False
        values = np.bincount(codes, has)[codes] / np.bincount(codes)[codes]
    ranks = rank_scores(values[:, None])[:, 0]
    return bool(0.5 + abs(ranks[has].mean() - ranks[~has].mean()) / 2 >= _LEAST_AUC)


def _separated(label: str, cause: str, columns: tuple[str, ...]) -> Check:
    problem = (
        f"The rows with {label} are told from the rest, almost without error, by {cause}. That is "
        "separation: the data put no limit on that effect, and say little of any other."
    )
    return Check("separation", problem, CURE + " " + _NOT_BOUNDED, columns)


def _empty_cells(training: Training) -> Check | None:
    """Quasi-complete separation: a level that lacks an outcome which it had many chances of."""
    sample, groups = training.sample, training.groups
    n_tests = len(groups) * sum(len(column.levels) or 2 for column in sample.schema.columns)
    cells = [
        (column.name, f"none of the {size:,} rows with {column.name} = {level} has {label}")
        for column, values in zip(sample.schema.columns, sample.x.T, strict=True)
        for level, size, label in _lacking(column, values, groups, _LEVEL / max(1, n_tests))
    ]
    if not cells:
        return None
    more = f", and {len(cells) - 1:,} more such cells are empty" if len(cells) > 1 else ""
    problem = f"Of the fitted rows, {cells[0][1]}{more}. So the data put no limit on that effect."
    cure = "If that is so by definition, leave those rows out, or merge the level with another. "
    names = tuple(dict.fromkeys(name for name, _ in cells))
    return Check("separation", problem, cure + _NOT_BOUNDED, names)


def _lacking(
    column: Column, values: Floats, groups: dict[str, Mask], level: float
) -> Iterator[tuple[str, int, str]]:
    """The level, its size and the outcome, for each cell that is empty beyond chance."""
    is_known = ~np.isnan(values)
    if not groups or (column.is_numeric and not np.isin(values[is_known], (0, 1, 2)).all()):
        return
    codes, labels = values[is_known].astype(int), column.levels or ("0", "1", "2")
    sizes = np.bincount(codes)
    for label, has in groups.items():
        found = np.bincount(codes, has[is_known], len(sizes))
        is_unlikely = (1 - found.sum() / max(1, len(codes))) ** sizes < level
        for code in np.flatnonzero((found == 0) & is_unlikely):
            yield labels[code], int(sizes[code]), label
