"""What a family may know of a sample, which is nothing of its predictors."""

from typing import Any, Protocol

from pyrulefit._data.arrays import Floats, Ints


class Outcomes(Protocol):
    """The coded outcomes ``y`` of some rows, with their weights, offsets and any clusters."""

    @property
    def y(self) -> Floats: ...

    @property
    def weights(self) -> Floats: ...

    @property
    def offset(self) -> Floats: ...

    @property
    def clusters(self) -> Ints | None: ...

    @property
    def n_clusters(self) -> int: ...

    def __len__(self) -> int: ...

    def mean(self, values: Floats) -> Any:
        """The weighted mean over the rows."""

    def sd(self, values: Floats) -> Any:
        """The weighted standard deviation over the rows."""
