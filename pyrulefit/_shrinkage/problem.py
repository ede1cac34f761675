"""A design and its outcome as the weighted Gaussian problem that the sampler's steps see."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._data.chunks import row_chunks
from pyrulefit._families.expansion import Columns
from pyrulefit._families.family import Point
from pyrulefit._study.sample import Sample
from pyrulefit._study.units import Matrix
from pyrulefit._terms.design import Design
from r_bridge import Raw


class Quadratic(NamedTuple):
    """The log likelihood is ``products @ coef - coef @ gram @ coef / 2``, up to a constant."""

    gram: Floats
    products: Floats

    def __call__(self, draws: Floats) -> Floats:
        return np.einsum("ij,ij->i", self.products - draws @ self.gram / 2, draws)


@dataclass(frozen=True)
class Problem:
    """A design's coefficients: those of one output after another, then the family's own.

    An output has an intercept, if ``has_ones``, and then the design's columns. The linear
    predictor is ``base`` plus the design's unit times their sum.
    """

    design: Design
    has_ones: bool

    @property
    def sample(self) -> Sample:
        return self.design.sample

    @property
    def width(self) -> int:
        return self.design.n_columns + self.has_ones

    @property
    def n_terms(self) -> int:
        return self.width * self.sample.family.n_outputs

    @property
    def base(self) -> Floats:
        return self.sample.offset + self.design.y_mean

    def columns(self, extra: Floats | None = None) -> Columns:
        """The columns in chunks of rows, followed by any ``extra``, of shape (columns, rows)."""

        def chunks() -> Iterator[tuple[slice, Floats]]:
            for rows, chunk in self.design.chunks():
                chunk = chunk if self.has_ones else chunk[:, 1:]
                yield rows, chunk if extra is None else np.vstack([chunk.T, extra[:, rows]]).T

        return chunks

    def matrix(self, columns: Ints) -> Matrix:
        """Some columns, in units of the linear predictor."""
        design, columns = self.design, columns + (not self.has_ones)
        matrix = Matrix(
            lambda rows: design.y_sd * design.take(rows)[:, columns], len(self.sample), self.width
        )
        fits_in_memory = len(list(row_chunks(len(self.sample), 1 + len(columns) // 4))) == 1
        if fits_in_memory:
            return Matrix.of(np.vstack([chunk for _, chunk in matrix.chunks()]))
        return matrix._replace(width=len(columns))

    def for_all(self, values: np.ndarray, of_family: Any = 0) -> np.ndarray:
        """A value for every coefficient, from those of one output's first columns.

        The other columns get 0, and the family's own coefficients ``of_family``.
        """
        family, shape = self.sample.family, values.shape[1:]
        rest = np.zeros((self.width - len(values), *shape), values.dtype)
        own = np.full((len(family.own_prior_sd), *shape), of_family, values.dtype)
        return np.concatenate([*[values, rest] * family.n_outputs, own])

    def linear_predictors(
        self, draws: Floats, rows: Ints | None = None, *, of_model: bool = False
    ) -> Floats:
        """Shape (outputs, rows, draws), from coefficients of shape (draws, coefficients).

        ``of_model`` leaves out the contextual effects, as the fitted model does.
        """
        design, first = self.design, int(not self.has_ones)
        by_output = np.hsplit(draws[:, : self.n_terms], self.sample.family.n_outputs)
        if of_model:
            ones = int(self.has_ones)
            by_output = [np.c_[c[:, :ones], design.of_model(c[:, ones:])] for c in by_output]
        coef, base = (
            np.array(by_output).swapaxes(1, 2),
            self.base[slice(None) if rows is None else rows],
        )
        take = design.uncentred if of_model else design.take
        eta = np.empty((len(coef), len(base), len(draws)))
        for part in row_chunks(len(base), len(design)):
            eta[:, part] = take(part if rows is None else rows[part])[:, first:] @ coef
        eta *= design.y_sd
        return np.add(eta, base[:, None], out=eta)

    def point(self, coef: Floats) -> Point:
        return Point(self.linear_predictors(coef[None])[..., 0], coef[self.n_terms :])

    def quadratic(self, at: Point) -> Quadratic:
        """The expansion around a linear predictor, which the design need not be able to reach."""
        n_outputs, unit = len(at.eta), self.design.y_sd
        expansion = self.sample.expand(at)
        gradient, information = expansion.derivatives(self.columns((at.eta - self.base) / unit))
        # Each output's own extra column, with a coefficient of 1, stands for the centre.
        is_extra = np.tile(np.arange(self.width + n_outputs) >= self.width, n_outputs)
        centre = np.r_[np.eye(n_outputs, self.width + n_outputs, self.width).ravel(), at.own]
        kept = np.flatnonzero(~np.r_[is_extra, np.zeros(len(at.own), dtype=bool)])
        products = gradient / unit + information @ centre
        return Quadratic(information.take(kept, axis=0).take(kept, axis=1), products[kept])

    def single_precision(self, row_scale: Floats | None = None) -> Raw:
        """The bytes of the columns, one after another."""
        x = np.empty((self.width, len(self.sample)), dtype=np.float32)
        for rows, chunk in self.columns()():
            x[:, rows] = chunk.T if row_scale is None else chunk.T * row_scale[rows]
        return Raw(x)

    def outcome(self) -> dict[str, Any]:
        """The rows as the sampler's file for this likelihood reads them."""
        sample, family = self.sample, self.sample.family
        weights = sample.likelihood_weights
        return {
            "name": family.likelihood,
            "n_outputs": family.n_outputs,
            "weight": weights,
            "offset": self.base,
            **family.for_sampler(sample.y, weights),
        }

    def least_squares(self) -> dict[str, Any]:
        """The problem of a Gaussian likelihood. With many rows, R gets only their products."""
        sample, y = self.sample, self.design.y
        weights = sample.likelihood_weights
        problem: dict[str, Any] = {"n": len(sample) * sample.working.power}
        if len(sample) > self.width:
            gram, products = self.quadratic(Point(self.base[None]))
            problem |= {"gram": gram.T, "products": products, "squares": weights @ y**2}
        else:
            root = np.sqrt(weights)
            problem |= {"x": self.single_precision(root), "response": root * y}
        if sample.has_random_intercepts:
            clusters, size = np.asarray(sample.study.clusters), sample.study.n_clusters
            problem["cluster_weight"] = np.bincount(clusters, weights)
            problem["cluster_y"] = np.bincount(clusters, weights * y)
            problem["cluster_x"] = sum(
                group_sums(clusters[rows], chunk * weights[rows, None], size)
                for rows, chunk in self.columns()()
            )
        return problem

    def augmented(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The problem and the likelihood for a family that weights its rows anew in each sweep."""
        sample, outcome = self.sample, self.outcome()
        problem = {"n": len(sample), "x": self.single_precision(), "response": 0 * self.base}
        if sample.has_random_intercepts:
            problem["cluster_weight"] = np.zeros(sample.study.n_clusters)
            outcome["cluster"] = sample.study.clusters
        return problem, outcome
