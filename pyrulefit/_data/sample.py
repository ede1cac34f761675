"""The complete, coded rows that rules are grown on and coefficients are fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.schema import Schema


@dataclass(frozen=True)
class Sample:
    """``x`` is coded by ``schema``. If ``binary``, ``y`` is 1 for an event and 0 otherwise."""

    schema: Schema
    x: Floats
    y: Floats
    binary: bool = False

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints) -> "Sample":
        return replace(self, x=np.asfortranarray(self.x[rows]), y=self.y[rows])
