"""What every approach has in common: an option object that makes a sampler."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from sklearn.base import BaseEstimator

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import parameter
from pyrulefit._data.messages import check_integer, count, listed, warn
from pyrulefit._data.schema import Schema
from pyrulefit._shapley.approaches.completions import N_BATCHES, Completion
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs

# Chance alone lets p predictors explain about p / n of another's variance in n rows.
_ROWS_FOR_EACH_PREDICTOR = 10
_FEWEST_ROWS = 30

Steps = Callable[[Mask], list[tuple[Mask, Mask]]]
"""From the known predictors to the steps that fill in the rest: what is given, what is drawn."""


def one_step(known: Mask) -> list[tuple[Mask, Mask]]:
    return [(known, ~known)]


@dataclass(frozen=True)
class Setting:
    """The coded rows to explain, and the background to learn their distribution from."""

    schema: Schema
    x: Floats
    background: Floats
    weights: Floats | None
    players: Players
    seed: int
    find_codes: Callable[[], Mask] | None = None

    @classmethod
    def of(cls, inputs: ShapleyInputs, players: Players, seed: int) -> "Setting":
        return cls(
            inputs.schema,
            inputs.x,
            inputs.background,
            inputs.weights,
            players,
            seed,
            inputs.find_codes,
        )

    @property
    def factors(self) -> list[str]:
        return [column.name for column in self.schema.columns if not column.is_numeric]

    @property
    def is_code(self) -> Mask:
        """The numeric predictors that the model reads as categories, with no values in between."""
        return self.find_codes() if self.find_codes else np.zeros(len(self.schema), dtype=bool)

    def generator(self, known: Mask) -> np.random.Generator:
        """A coalition's random stream, which is the same at every visit and for any rows."""
        return np.random.default_rng([self.seed, *np.packbits(known).tolist()])


class Sampler(ABC):
    """Fills in the unknown predictors of a setting's rows."""

    n_batches = 1
    cells_per_row = 1

    @abstractmethod
    def complete(self, known: Mask, rows: slice) -> Completion:
        """The distribution of the rows' unknown predictors, given at least one known."""

    def complete_all(self, coalitions: Mask, rows: slice) -> Iterator[Completion]:
        return (self.complete(known, rows) for known in coalitions)


class Approach(BaseEstimator, ABC):
    _name: str

    @abstractmethod
    def _check(self) -> None:
        """Raise if a parameter is out of range."""

    @abstractmethod
    def _sampler(self, setting: Setting) -> Sampler: ...

    def _stages(self, setting: Setting) -> list[Ints]:
        """The players in the order in which they join; within a stage, in every order."""
        return [np.arange(len(setting.players))]


class Conditional(Approach):
    """An approach that estimates the distribution of the unknown predictors given the known."""

    _takes_factors = False

    @abstractmethod
    def _fit(self, setting: Setting) -> Sampler: ...

    def _sampler(self, setting: Setting) -> Sampler:
        self._check_data(setting)
        return self._fit(setting)

    def _check_data(self, setting: Setting) -> None:
        if setting.weights is not None:
            raise ValueError(
                f"background_weights is for the marginal approach, not {self._name!r}. Resample "
                "the background by its weights, and pass equal background_weights."
            )
        if setting.factors and not self._takes_factors:
            raise ValueError(
                f"The approach {self._name!r} takes only numbers, and there "
                f"{'is' if len(setting.factors) == 1 else 'are'} "
                f"{count(len(setting.factors), 'factor')}: {listed(setting.factors)}. "
                'For mixed data use "ctree" or "vaeac".'
            )
        for role, x in (("X", setting.x), ("background", setting.background)):
            if gaps := np.flatnonzero(~np.isfinite(x).all(axis=0)).tolist():
                raise ValueError(
                    f"{role} has missing or infinite values in "
                    f"{listed(setting.schema.names[j] for j in gaps)}, which the approach "
                    f'{self._name!r} cannot take. Drop or fill those rows, or use "marginal".'
                )
        if len(setting.background) < 3:
            raise ValueError(
                f"The approach {self._name!r} learns from the background, which has only "
                f"{count(len(setting.background), 'row')}. Pass the training rows."
            )
        n_rows, n_columns = setting.background.shape
        enough = max(_FEWEST_ROWS, _ROWS_FOR_EACH_PREDICTOR * n_columns)
        if n_columns > 1 and n_rows < enough:
            warn(
                f"A background of {n_rows:,} rows is too small to estimate how "
                f"{n_columns:,} predictors depend on each other, so values can go to "
                "predictors that are related only by chance.",
                f"Pass at least {enough:,} rows as "
                + parameter("background")
                + ", or use "
                + parameter("approach", "marginal")
                + ".",
            )


class Stepwise(Conditional):
    """A conditional approach that can also condition on its own draws, as causal values need."""

    @abstractmethod
    def _fit_steps(self, setting: Setting, steps: Steps) -> Sampler: ...

    def _fit(self, setting: Setting) -> Sampler:
        return self._fit_steps(setting, one_step)


def check_n_samples(n_samples: int) -> None:
    check_integer("n_samples", n_samples, 64, 2**17)


def batch_size(n_samples: int) -> int:
    """Draws in each batch: a power of two, as Sobol' points and packed bits need."""
    return 2 ** math.ceil(math.log2(n_samples / N_BATCHES))


def require(package: str, extra: str) -> None:
    if find_spec(package) is None:
        raise ImportError(
            f"The approach {extra!r} needs the package {package}: pip install {package}"
        )
