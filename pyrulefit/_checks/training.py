"""The training rows and the fit at them, as every check takes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._families.family import Point
from pyrulefit._model.check import MOST_ROWS_KEPT
from pyrulefit._study.sample import Sample


@dataclass(frozen=True)
class Training:
    """The fitted rows with their gaps, the same predictors ``filled`` in, and the fit ``at`` them.

    ``positions`` has each row's index in the user's table, and ``outcome`` is the outcome's name.
    The effects of the ``changing`` predictors may differ between periods; ``at`` is their average.
    """

    sample: Sample
    filled: Floats
    at: Point
    positions: Ints
    outcome: str
    changing: tuple[str, ...] = ()

    @cached_property
    def residuals(self) -> Floats:
        """Each row's unweighted score for the first linear predictor."""
        return self.sample.family.expand(self.sample.y, np.ones(len(self.sample)), self.at).score[0]

    @cached_property
    def groups(self) -> dict[str, Mask]:
        return self.sample.family.words.outcome_groups(self.sample.y, self.outcome)

    def numbers(self, rows: Ints) -> tuple[int, ...]:
        """The first of these rows, numbered from 1 in the user's table."""
        return tuple((self.positions[np.sort(rows)[:MOST_ROWS_KEPT]] + 1).tolist())
