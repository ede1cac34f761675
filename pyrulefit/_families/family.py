"""The interface of a likelihood. Its link is in ``links``, and its wording in ``words``.

A linear predictor ``eta`` has the shape (outputs, rows), or (outputs, rows, draws). Most families
have one output. One with a sum of terms for each class or cause has several. Where effects change
over time, a ``mean`` takes the outputs of one period after those of another.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pandas.api.types import is_hashable

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, InputWarning, parameter
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.links import Link
from pyrulefit._families.outcomes import Outcomes, Target
from pyrulefit._families.words import Words

Parameters = Mapping[str, Floats]
"""A family's own parameters by name, each with a first axis of draws."""


class Feature(Enum):
    """What some families support and others do not. The value completes "There is no ..."."""

    LASSO = "lasso"
    VARIATIONAL = "variational fit"
    REFERENCE_ENGINE = "fit by the reference engine"
    GAUSSIAN_NOISE = "model of the noise"
    QUASI_LIKELIHOOD = "free dispersion"
    RANDOM_INTERCEPTS = "model with random intercepts"
    AUGMENTATION = "sampler by data augmentation"
    TIME = "risk by a time"
    MATCHED_SETS = "analysis of matched sets"
    OBSERVATION_INTERVAL = "interval for a new observation"


class Point(NamedTuple):
    """A linear predictor with any offset, and the coefficients that belong to no term."""

    eta: Floats
    own: Floats = np.empty(0)


class Departure(NamedTuple):
    """Each row's score and the information, in a model that drops the family's assumption.

    The coefficients are an added one for each column, the columns' own, and then the family's.
    """

    row_scores: Floats
    information: Floats


@dataclass(frozen=True)
class Family(ABC):
    """A likelihood, with the labels of the outcome that it was fitted to.

    ``likelihood`` names its file in the sampler, ``glmnet`` its family there, and ``measures``
    the scores by which it is validated, the chief one first. ``outcome_columns`` names the
    columns of the coded outcome. ``mean_needs_noise`` says that the mean depends on the
    residual SD.
    """

    name: ClassVar[str]
    likelihood: ClassVar[str]
    glmnet: ClassVar[str | None] = None
    link: ClassVar[Link]
    wording: ClassVar[type[Words]]
    measures: ClassVar[tuple[str, ...]]
    features: ClassVar[frozenset[Feature]]
    has_intercept: ClassVar[bool] = True
    mean_needs_noise: ClassVar[bool] = False
    outcome_columns: ClassVar[tuple[str, ...]] = ("observed",)

    classes: tuple[Any, ...] = ()
    event: Any = None

    # Every family defines these. Each of the others has a default.

    @classmethod
    @abstractmethod
    def of(cls, outcome: Any, event: Any = None) -> Self:
        """The family of a training outcome without gaps. It raises if that cannot be fitted."""

    @abstractmethod
    def code(self, outcome: Any) -> Floats:
        """The outcome of any rows as numbers, with a row for each."""

    @abstractmethod
    def null_fit(self, sample: Outcomes) -> Point:
        """The fit without predictors, or a start from which Newton's method finds it."""

    @abstractmethod
    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        """The weighted log likelihood and its derivatives, at unit dispersion."""

    @abstractmethod
    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        """The mean response, of shape (rows, draws)."""

    # What the family supports, and what it is called.

    def supports(self, feature: Feature) -> bool:
        return feature in self.features

    def require(self, feature: Feature, cure: str) -> None:
        if not self.supports(feature):
            raise InputError(f"There is no {feature.value} for {self.words.outcome}.", cure)

    def require_mean(self, cure: str = "") -> None:
        """Raise if the design does not identify the mean response, as with matched sets."""
        return

    @property
    def has_dispersion(self) -> bool:
        """Whether the outcome's variance is estimated, and does not follow from its mean."""
        return self.supports(Feature.GAUSSIAN_NOISE) or self.supports(Feature.QUASI_LIKELIHOOD)

    @property
    def words(self) -> Words:
        return self.wording(self)

    # Its linear predictors: one for each class or cause, in each period of follow-up.

    @property
    def outputs(self) -> tuple[Any, ...]:
        """The class or cause that each linear predictor belongs to, or None for the only one."""
        return (None,)

    @property
    def n_outputs(self) -> int:
        return len(self.outputs)

    def output_position(self, output: Any) -> int:
        """Which linear predictor the user means by a class or a cause."""
        if output is not None and not (is_hashable(output) and output == self.event):
            problem = f"The model has one linear predictor, so there is none for {output!r}."
            cure = " or use " + parameter("scale", "response") if self.classes else ""
            raise InputError(problem, "Leave out " + parameter("output") + cure + ".")
        return 0

    @property
    def cuts(self) -> tuple[float, ...]:
        """The times between the periods of follow-up whose effects may differ."""
        return ()

    # Predictions.

    def means(self, eta: Floats, parameters: Parameters, targets: list[Target]) -> Iterator[Floats]:
        """The ``mean`` of each target in turn. A family may share work between them."""
        return (self.mean(eta, parameters, target) for target in targets)

    @property
    def mean_cost(self) -> int:
        """About how many inverse links it takes to compute one ``mean``."""
        return self.n_outputs

    def observation_bounds(
        self, eta: Floats, parameters: Parameters, probabilities: list[float], shape: Floats | None
    ) -> Floats:
        """Quantiles of a new outcome. ``shape`` has those of standardised errors, if known."""
        raise NotImplementedError

    @property
    def strata_column(self) -> str | None:
        """The column that new rows need, beside the predictors, for their mean."""
        return None

    def strata_codes(self, labels: Any, n_rows: int) -> Ints | None:
        """The rows' strata, from the labels in that column."""
        return None

    # Its own parameters, such as cut points, a dispersion or a baseline hazard.

    @property
    def own_prior_sd(self) -> tuple[float, ...]:
        """The SD of the wide normal prior of each coefficient that belongs to no term."""
        return ()

    def identified(self, own_coef: Floats) -> Floats:
        """Draws of its own coefficients with any symmetry removed, so that they can be averaged."""
        return own_coef

    def own_coefficients(self, parameters: Parameters) -> Floats:
        """The coefficients that belong to no term, from one draw of the parameters."""
        return np.empty(0)

    def parameters(
        self,
        sample: Outcomes,
        own_coef: Floats,
        eta: Iterator[Floats],
        generator: np.random.Generator | None,
    ) -> dict[str, Floats]:
        """The draws of the parameters that ``mean`` needs, other than the noise's.

        They follow from the draws of ``own_coef``, which belong to no term, and of the training
        rows' ``eta``, a few draws at a time. Without a generator, those are point estimates.
        """
        return {}

    # What the tree growers and the fitters in R need.

    def for_sampler(self, y: Floats, weights: Floats) -> dict[str, Any]:
        """What the likelihood's file in the sampler reads of the outcome."""
        return {"y": y}

    def for_glmnet(self, sample: Outcomes) -> list[dict[str, Any]]:
        """The outcome of each lasso that is needed, as ``fit_lasso`` reads it in R.

        Every training fold must hold ``least`` rows of each ``kind`` other than 0. A measurement
        needs only to vary, so its kind is 0 at its commonest value and 1 elsewhere.
        """
        values, counts = np.unique(sample.y, return_counts=True)
        kind = (sample.y != values[counts.argmax()]).astype(float)
        return [{"family": self.glmnet, "y": sample.y, "kind": kind, "least": 1}]

    def tree_response(self, sample: Outcomes, at: Point, *, is_first: bool) -> Floats:
        """What ``pre`` grows each output's next tree on: the gradient of the log likelihood."""
        return self.expand(sample.y, np.ones(len(sample)), at).score

    def location_and_unit(self, sample: Outcomes) -> tuple[float, float]:
        """The centre and the scale that standardise the linear predictor for the priors."""
        return 0.0, 1.0

    def expected_information(self, y: Floats, at: Point) -> Floats:
        """Each row's expected (Fisher) information, up to a constant factor.

        Under a canonical link that is the observed information.
        """
        return self.expand(y, np.ones(len(y)), at).information[0]

    # Counts and groups in a coded outcome.

    def in_clusters(self, y: Floats, clusters: Ints | None) -> Floats:
        """The coded outcome with the rows' clusters, if the likelihood conditions on them."""
        return y

    def n_informative(self, y: Floats) -> float:
        """The count that limits how many coefficients can be estimated: rows, or events."""
        return len(y)

    def informative_counts(self, y: Floats) -> list[float]:
        """That count for each output."""
        return [self.n_informative(y)] * self.n_outputs

    def events(self, y: Floats) -> Mask | None:
        """Which rows had the event, if the outcome has one."""
        return None

    def rows_by_class(self, y: Floats) -> dict[str, Mask]:
        """The rows of each class, by its label. Empty if the outcome is a measurement."""
        return {}

    def split_strata(self, y: Floats) -> Ints | None:
        """The groups that folds should spread evenly, if any."""
        return None

    def baseline_groups(self, y: Floats) -> Ints:
        """Each row's group, where groups have baselines of their own."""
        return np.zeros(len(y), dtype=int)

    # What the checks and the imputation need.

    def misfit(self, y: Floats, at: Point, outcome: str) -> InputWarning | None:
        """Why the outcome does not suit this family, if it does not."""
        return None

    def departure(self, y: Floats, weights: Floats, at: Point, x: Floats, output: int) -> Departure:
        """What a score test of proportionality for the columns ``x`` needs, in one output."""
        raise NotImplementedError

    def score_without(self, y: Floats, at: Point, part: Floats) -> tuple[Floats, Floats]:
        """Each row's score and information at ``at.eta - part``, with the other rows unchanged."""
        expansion = self.expand(y, np.ones(len(y)), Point(at.eta - part, at.own))
        return expansion.score, expansion.information

    def curvature(self, shift: Floats) -> Floats:
        """The log likelihood lost by a shift of eta beyond first order, per unit information."""
        return shift**2 / 2
