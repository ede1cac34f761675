"""What is explained: a model, the rows, and the background that they are compared with."""

from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._models.rulefit import RuleFitModel
from pyrulefit._shapley.draws import ShapleyDraws
from pyrulefit._shapley.groups import Players
from pyrulefit._terms.background import Background
from pyrulefit._terms.marginal import MarginalWeights


class EnsembleSubject:
    def __init__(self, model: RuleFitModel, X: Any, background: Any) -> None:
        if not isinstance(model, RuleFitModel):
            raise TypeError("model must be a RuleFitRegressor or RuleFitClassifier.")
        record, self.ensemble = model._state.record, model._ensemble
        self.outcome = f"log odds of {record.event}" if record.classes else record.outcome
        rows, self.schema = self.ensemble.rows(X), self.ensemble.schema
        self.x = rows.x
        self.data = self.schema.decode(rows.given[rows.usable], rows.index[rows.usable])
        self._given, self.reference = background, self.ensemble.background
        if background is not None:
            self.reference = Background.of(self.ensemble.terms, self.background())
        self.baseline = float(self.ensemble.intercept + self.ensemble.coef @ self.reference.means)

    def background(self) -> Floats:
        if self._given is None:
            raise ValueError("A model holds no training row. Pass them as background=.")
        return np.asfortranarray(self.ensemble.rows(self._given).x)

    def marginal(self, players: Players, order: int) -> tuple[MarginalWeights, ShapleyDraws]:
        owner = players.owner.tolist()
        weights = MarginalWeights(self.ensemble.terms, self.reference, self.x, owner, order)
        return weights, ShapleyDraws(self.ensemble, weights)
