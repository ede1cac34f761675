"""The map between each predictor and the normal scale on which dependence is modelled."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import ndtr, ndtri

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._shapley.approaches.catalogue import Catalogue

# A predictor that others determine can land on a threshold, give or take rounding.
_TIE_WIDTH = 1e-9


class Margins(ABC):
    def __init__(self) -> None:
        self._bounds: dict[Catalogue, Floats] = {}

    @abstractmethod
    def scores(self, x: Floats) -> Floats:
        """Rows on the normal scale."""

    @abstractmethod
    def values(self, column: int, scores: Floats) -> Floats:
        """One predictor, back on its own scale."""

    @abstractmethod
    def _cuts(self, columns: Ints, bounds: Floats, tie_is_below: Mask) -> Floats: ...

    def bounds(self, catalogue: Catalogue) -> Floats:
        """The scores between which each condition holds, of shape (conditions, 2)."""
        if catalogue not in self._bounds:
            bounds, tie_is_below = catalogue.bounds
            cuts = self._cuts(catalogue.rules.columns, bounds, tie_is_below)
            self._bounds[catalogue] = cuts + np.where(tie_is_below, _TIE_WIDTH, -_TIE_WIDTH)
        return self._bounds[catalogue]


class LinearMargins(Margins):
    """Standardisation, so that the covariance is well conditioned in any units."""

    def __init__(self, background: Floats) -> None:
        super().__init__()
        varies = np.ptp(background, axis=0) > 0
        self.location = np.where(varies, background.mean(axis=0), background[0])
        self.scale = np.where(varies, background.std(axis=0, ddof=1), 1)

    def scores(self, x: Floats) -> Floats:
        return (x - self.location) / self.scale

    def values(self, column: int, scores: Floats) -> Floats:
        return self.location[column] + self.scale[column] * scores

    def _cuts(self, columns: Ints, bounds: Floats, tie_is_below: Mask) -> Floats:
        return (bounds - self.location[columns, None]) / self.scale[columns, None]


class RankMargins(Margins):
    """Normal scores of ranks, and back by interpolating between the sorted background values.

    A column that ``is_code`` has nothing between its values, and is not interpolated.
    """

    def __init__(self, background: Floats, is_code: Mask) -> None:
        super().__init__()
        self._sorted, self._is_code = np.sort(background.T, axis=1), is_code

    def shares(self, x: Floats) -> Floats:
        """The empirical distribution function: for a background row, its mid-rank over n + 1."""
        counts = [
            ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
            for ordered, values in zip(self._sorted, x.T, strict=True)
        ]
        return (np.array(counts).T + 1) / 2 / (self._sorted.shape[1] + 1)

    def quantiles(self, column: int, shares: Floats) -> Floats:
        ordered = self._sorted[column]
        if self._is_code[column]:
            return ordered.take((shares * len(ordered)).astype(np.intp), mode="clip")
        position = shares * (len(ordered) - 1)
        below = position.astype(np.intp)
        return ordered[below] + np.diff(ordered, append=ordered[-1])[below] * (position - below)

    def scores(self, x: Floats) -> Floats:
        return ndtri(self.shares(x))

    def values(self, column: int, scores: Floats) -> Floats:
        return self.quantiles(column, ndtr(scores))

    def _cuts(self, columns: Ints, bounds: Floats, tie_is_below: Mask) -> Floats:
        shares = np.empty(bounds.shape)
        for (condition, side), bound in np.ndenumerate(bounds):
            ordered = self._sorted[columns[condition]]
            k = ordered.searchsorted(bound, "right" if tie_is_below[condition, side] else "left")
            if 0 < k < len(ordered):
                position = k - 1 + (bound - ordered[k - 1]) / (ordered[k] - ordered[k - 1])
                shares[condition, side] = position / (len(ordered) - 1)
            else:
                shares[condition, side] = k > 0
        return ndtri(shares)
