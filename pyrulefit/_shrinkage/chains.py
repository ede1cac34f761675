"""The raw draws of a fit's chains, and what it takes to continue them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Point

Draws = Mapping[str, np.ndarray]
"""One chain's results by name. All but ``last_lambda`` have a column for each draw."""


@dataclass(frozen=True)
class Chains:
    """``centre`` is the point of any expansion.

    The chains have been continued to ``2**doublings`` times their first length, and thinned to
    their first size.
    """

    draws: list[Draws]
    route: str
    centre: Point | None = None
    doublings: int = 0

    @property
    def last_states(self) -> list[dict[str, Floats]]:
        return [
            {name.removeprefix("last_"): v[:, -1] for name, v in chain.items() if v.size}
            for chain in self.draws
        ]

    def followed_by(self, further: list[Draws]) -> "Chains":
        joined: list[Draws] = [
            # Every second column from the end, which keeps the last state.
            {name: np.hstack([first[name], second[name]])[:, 1::2] for name in first}
            for first, second in zip(self.draws, further, strict=True)
        ]
        return replace(self, draws=joined, doublings=self.doublings + 1)
