"""The complete, coded rows that rules are grown on and coefficients are fitted to."""

from dataclasses import dataclass

from pyrulefit._data.arrays import Floats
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
