"""A quick regression of the outcome, which tells the imputation how each predictor acts on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import Feature, Point
from pyrulefit._imputation.screening import closeness, further_regressors, spread_of
from pyrulefit._imputation.table import Regressor, Table
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample

_MOST_ROWS = 20_000
_LEAST_LINEAR, _ROWS_PER_LINEAR, _MOST_LINEAR = 4, 5, 40
_ROWS_PER_FURTHER, _MOST_FURTHER = 15, 15
_PRIOR_SD = 2.5
_LEAST_INFORMATION = 0.01


class Context(NamedTuple):
    """The outcome's fit without one column, with a row for each row and a column for each output.

    ``tamed`` has Pearson residuals after arcsinh and tanh, which are robust to a long tail.
    """

    eta: Floats
    score: Floats
    information: Floats
    tamed: Floats


@dataclass(frozen=True)
class OutcomeModel:
    """``coef`` has the shape (outputs, regressors), and ``own`` is as in ``Point``.

    The ``dispersion`` is that of a linear predictor which is divided by its ``unit``.
    """

    sample: Sample
    regressors: list[Regressor]
    intercept: Floats
    coef: Floats
    own: Floats
    unit: float
    dispersion: float

    @classmethod
    def fit(
        cls, sample: Sample, table: Table, named: Sequence[int], incomplete: Sequence[int]
    ) -> "OutcomeModel":
        """Linear terms, the ``named`` exposure times its modifiers, and what the residuals show."""
        size = min(len(sample), _MOST_ROWS)
        rows = np.sort(sample.study.subsample(len(sample), size, np.random.default_rng(0)))
        part = sample if size == len(sample) else sample.take(rows)
        n_informative = part.family.n_informative(part.y)
        places = table.places(range(len(sample.schema)))
        score = part.expand(part.family.null_fit(part)).score
        strength = closeness(table.coded[np.ix_(rows, places)], score.T)
        strength += np.isin(table.owners[places], named)
        most = int(np.clip(n_informative // _ROWS_PER_LINEAR, _LEAST_LINEAR, _MOST_LINEAR))
        linear = list(map(Regressor, places[np.argsort(-strength, kind="stable")[:most]].tolist()))
        pairs = product(table.places(named[:1]).tolist(), table.places(named[1:]).tolist())
        further = [Regressor(min(pair), 0, max(pair)) for pair in pairs][:_MOST_FURTHER]
        model, expansion = cls._fitted(sample, part, table, rows, linear + further)
        most = min(int(n_informative // _ROWS_PER_FURTHER), _MOST_FURTHER)
        favoured = table.places(incomplete).tolist()
        for output in zip(expansion.score, expansion.information, strict=True):
            further += further_regressors(table, rows, linear, *output, most, favoured)
        if len(regressors := list(dict.fromkeys(linear + further))) == len(model.regressors):
            return model
        return cls._fitted(sample, part, table, rows, regressors)[0]

    @classmethod
    def _fitted(
        cls, sample: Sample, part: Sample, table: Table, rows: Ints, regressors: list[Regressor]
    ) -> tuple["OutcomeModel", Expansion]:
        values = table.values(regressors, rows)
        centres, scales = values.mean(axis=0), spread_of(values)
        fit = maximum_likelihood(part, (values - centres) / scales, _PRIOR_SD**-2)
        coef = fit.coef / scales
        intercept, expansion = fit.intercept - coef @ centres, part.expand(fit.at)
        unit = sample.family.location_and_unit(sample)[1]
        ratio = np.sum((expansion.score / unit) ** 2) / (expansion.information.sum() + 1e-100)
        return cls(
            sample, regressors, intercept, coef, fit.at.own, unit, max(ratio, 1e-6)
        ), expansion

    def linear_predictor(self, table: Table) -> Floats:
        """Shape (outputs, rows), without any offset."""
        return self.intercept[:, None] + self.coef @ table.values(self.regressors).T

    def on(self, places: Ints) -> tuple[list[Regressor], Floats]:
        """The regressors that use these coded columns, with that column first, and their slopes."""
        own = set(places.tolist())
        used = [k for k, r in enumerate(self.regressors) if r.place in own or r.partner in own]
        turned = [
            r if r.place in own or r.partner is None else Regressor(r.partner, 0, r.place)
            for r in (self.regressors[k] for k in used)
        ]
        return turned, self.coef[:, used]

    def without(self, eta: Floats, part: Floats) -> Context:
        """The fit with the linear predictor ``eta``, less one column's ``part`` of it."""
        sample, unit = self.sample, self.unit
        at = Point(eta + sample.offset, self.own)
        score, information = (
            values.T for values in sample.family.score_without(sample.y, at, part)
        )
        pearson = score / np.sqrt(information + _LEAST_INFORMATION * information.mean() + 1e-100)
        pearson -= np.median(pearson, axis=0)
        pearson /= np.abs(pearson).mean(axis=0) + 1e-100
        tamed = np.hstack([np.arcsinh(pearson), np.tanh(pearson)])
        if sample.family.supports(Feature.QUASI_LIKELIHOOD):
            # With overdispersion the score is about that of a negative binomial likelihood.
            tamed = np.hstack([tamed, score / (information + information.mean())])
        return Context((eta - part).T / unit, score / unit, information, tamed)
