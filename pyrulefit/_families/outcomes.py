"""What a family is given: the outcomes of a sample, and which mean response is wanted."""

from typing import Any, NamedTuple, Protocol

from pyrulefit._data.arrays import Floats, Ints


class Target(NamedTuple):
    """Which mean is wanted: of which class or cause, by which time, and in which stratum.

    A risk is among those who are event-free at ``given``. With ``is_restricted_mean`` the mean is
    instead the time from then to ``time`` that is spent without the event.
    """

    output: Any = None
    time: float | None = None
    strata: Ints | None = None
    given: float = 0.0
    is_restricted_mean: bool = False

    def take(self, rows: Any) -> "Target":
        return self if self.strata is None else self._replace(strata=self.strata[rows])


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
