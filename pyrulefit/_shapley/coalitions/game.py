"""The worth v(S) of coalitions: the expected prediction when only their predictors are known."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shapley.approaches.approach import Sampler
from pyrulefit._shapley.approaches.completions import Completion
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.progress import progress


class Game(ABC):
    """Worth comes in batches, independent estimates whose spread is the Monte Carlo error."""

    cells_per_row = 1

    def __init__(self, inputs: ShapleyInputs, players: Players, sampler: Sampler) -> None:
        self.inputs, self.players, self.sampler = inputs, players, sampler

    @abstractmethod
    def _worth(self, known: Mask, rows: slice, completion: Completion) -> Floats:
        """One coalition's worth, of shape (rows, batches), with one batch if it is exact."""

    def worth(self, coalitions: Mask) -> Floats:
        """The worth of coalitions (coalitions, players), of shape (coalitions, rows, batches)."""
        n_rows, sizes = len(self.inputs.x), coalitions.sum(axis=1)
        worth = np.empty((len(coalitions), n_rows, self.sampler.n_batches))
        worth[sizes == 0] = self.inputs.baseline
        worth[sizes == len(self.players)] = self.inputs.predictions[:, None]
        proper = np.flatnonzero((sizes > 0) & (sizes < len(self.players)))
        chunks = list(row_chunks(n_rows, max(self.cells_per_row, self.sampler.cells_per_row)))
        steps = (
            (coalition, rows, known, completion)
            for rows in chunks
            for coalition, (known, completion) in zip(
                proper, self.completions(coalitions[proper], rows), strict=True
            )
        )
        for coalition, rows, known, completion in progress(
            steps, "step", len(proper) * len(chunks)
        ):
            worth[coalition, rows] = self._worth(known, rows, completion)
        return worth

    def completions(self, coalitions: Mask, rows: slice) -> Iterator[tuple[Mask, Completion]]:
        """Each coalition's predictors, and how the others are filled in."""
        known = coalitions[:, self.players.owner]
        return zip(known, self.sampler.complete_all(known, rows), strict=True)
