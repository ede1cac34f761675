"""The complete, coded rows that rules are grown on and coefficients are fitted to."""

from dataclasses import dataclass, field, replace

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.schema import Schema
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import Family, Point
from pyrulefit._families.gaussian import Gaussian
from pyrulefit._families.study import Study


@dataclass(frozen=True)
class Sample:
    """``x`` is coded by ``schema``, and ``y`` by ``family``."""

    schema: Schema
    x: Floats
    y: Floats
    family: Family = field(default_factory=Gaussian)
    study: Study = field(default_factory=Study)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.study.weights is None else self.study.weights

    @property
    def offset(self) -> Floats:
        return np.zeros(len(self)) if self.study.offset is None else self.study.offset

    def take(self, rows: Ints) -> "Sample":
        x = np.asfortranarray(self.x[rows])
        return replace(self, x=x, y=self.y[rows], study=self.study.take(rows))

    def expand(self, at: Point) -> Expansion:
        return self.family.expand(self.y, self.weights, at)
