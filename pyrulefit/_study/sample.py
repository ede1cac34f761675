"""The complete, coded rows that rules are grown on and coefficients are fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.schema import Schema
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import Family, Feature, Point
from pyrulefit._families.gaussian import Gaussian
from pyrulefit._study.effects import Effects, within_shares
from pyrulefit._study.study import Study


@dataclass(frozen=True)
class WorkingModel:
    """The working likelihood, as a pilot fit estimates it. The defaults change nothing.

    ``centre`` is the pilot's fit. The log likelihood is raised to ``power``, so that it holds as
    much information as the data do. ``precision`` is each row's relative weight, which is lower
    where the noise is larger. ``cluster_ratio`` is the variance between clusters over the noise's,
    or over the dispersion. ``noise_sd`` is that of Gaussian noise.
    """

    centre: Point | None = None
    precision: Floats | None = None
    dispersion: float = 1.0
    design_effect: float = 1.0
    cluster_ratio: float = 0.0
    needs_sandwich: bool = False
    noise_sd: float = 0.0

    @property
    def power(self) -> float:
        return 1 / (self.dispersion * self.design_effect)

    def take(self, rows: Ints) -> "WorkingModel":
        centre = self.centre and Point(self.centre.eta[:, rows], self.centre.own)
        precision = None if self.precision is None else self.precision[rows]
        return replace(self, centre=centre, precision=precision)


@dataclass(frozen=True)
class Sample:
    """Coded rows with their study design: ``x`` by ``schema``, and ``y`` by ``family``.

    If the rows have gaps, ``imputations`` has ``x`` as each imputation completes it.
    """

    schema: Schema
    x: Floats
    y: Floats
    family: Family = field(default_factory=Gaussian)
    study: Study = field(default_factory=Study)
    working: WorkingModel = field(default_factory=WorkingModel)
    effects: Effects = field(default_factory=Effects)
    imputations: Sequence[Floats] = ()

    def __post_init__(self) -> None:
        if self.is_matched:
            object.__setattr__(self, "y", self.family.in_clusters(self.y, self.clusters))

    @property
    def is_matched(self) -> bool:
        return self.family.supports(Feature.MATCHED_SETS)

    @property
    def has_independent_factors(self) -> bool:
        """Whether the likelihood's factors, rows or matched sets, are a simple random sample."""
        return self.study.is_simple or (self.is_matched and not self.study.is_survey)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.study.weights is None else self.study.weights

    @property
    def population_weights(self) -> Floats:
        """The weights in a mean over people, which are 0 in all but a person's earliest row."""
        weights = self.study.population_weights
        return np.ones(len(self)) if weights is None else weights

    @cached_property
    def likelihood_weights(self) -> Floats:
        precision = 1.0 if self.working.precision is None else self.working.precision
        return self.weights * precision * self.working.power

    @property
    def offset(self) -> Floats:
        return np.zeros(len(self)) if self.study.offset is None else self.study.offset

    @property
    def clusters(self) -> Ints | None:
        return self.study.clusters

    @property
    def n_clusters(self) -> int:
        return self.study.n_clusters

    def mean(self, values: Floats) -> Any:
        return self.study.mean(values)

    def sd(self, values: Floats) -> Any:
        return self.study.sd(values)

    @cached_property
    def has_random_intercepts(self) -> bool:
        return self.effects.kind in ("mixed", "within") and self.allows_random_intercepts

    @property
    def allows_random_intercepts(self) -> bool:
        is_modelled = self.study.is_clustered and not self.study.is_survey
        if not (is_modelled and self.family.supports(Feature.RANDOM_INTERCEPTS)):
            return False
        # Intercepts would fit an outcome exactly if it never varied within a cluster.
        shared = np.empty(self.study.n_clusters)
        shared[self.study.clusters] = self.y
        return bool((shared[self.study.clusters] != self.y).any())

    @cached_property
    def independent_units(self) -> Floats:
        """For each predictor, the number of units that inform its shape.

        That is the number of clusters if it is constant within them, and of rows if it varies
        there as freely as between them.
        """
        if self.clusters is None:
            return np.full(len(self.schema), float(len(self)))
        shares = within_shares(self.schema, self.x, self.clusters)
        return self.n_clusters + (len(self) - self.n_clusters) * shares

    def is_among(self, names: list[str]) -> Mask:
        """Which predictors have one of these names."""
        return np.isin(self.schema.names, names)

    @cached_property
    def centre(self) -> Point:
        """The best fit known so far."""
        return self.working.centre or self.family.null_fit(self)

    def completed(self, number: int) -> "Sample":
        """The sample as one imputation completes it. The numbers wrap around."""
        if not self.imputations:
            return self
        return replace(self, x=self.imputations[number % len(self.imputations)], imputations=())

    def take(self, rows: Ints) -> "Sample":
        """Some of the rows, without any imputations."""
        x, study = np.asfortranarray(self.x[rows]), self.study.take(rows)
        working = self.working.take(rows)
        return replace(self, x=x, y=self.y[rows], study=study, working=working, imputations=())

    def expand(self, at: Point) -> Expansion:
        return self.family.expand(self.y, self.likelihood_weights, at)
