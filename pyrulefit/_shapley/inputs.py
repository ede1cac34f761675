"""What is explained: a model, the rows, and the background that they are compared with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError
from pyrulefit._data.schema import Schema
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._shapley.hybrids import Response
from pyrulefit._shapley.trees.tree_model import TreeModel
from pyrulefit._study.effects import Effects
from pyrulefit._terms.term import Term
from pyrulefit._verdict.hypotheses import Hypotheses


@dataclass(frozen=True)
class TermSum:
    """A model that is linear in terms, whose expectations can be taken term by term."""

    terms: Sequence[Term]
    coef: Floats
    intercept: float


@dataclass(frozen=True)
class ShapleyInputs:
    """``x`` and the background are coded by ``schema``, and ``predict`` takes coded rows.

    ``term_sum``, ``ensemble``, ``trees`` and ``response`` give the model's structure, if known.
    ``find_codes`` tells which numeric columns the model reads as categories. ``usable`` says
    which of the user's rows are in ``x``, if some may not be. ``weights`` are the background's.
    ``row_weights`` are those of ``x``, or the error that says why they are unknown.
    """

    schema: Schema
    x: Floats
    data: pd.DataFrame
    outcome: str
    predict: Callable[[Floats], Floats]
    given_background: Floats | None
    weights: Floats | None
    term_sum: TermSum | None = None
    ensemble: Ensemble | None = None
    trees: TreeModel | None = None
    find_codes: Callable[[], Mask] | None = None
    hypotheses: Hypotheses = field(default_factory=Hypotheses)
    usable: Mask | None = None
    response: Response | None = None
    row_weights: Floats | InputError | None = None
    effects: Effects = field(default_factory=Effects)

    @property
    def background(self) -> Floats:
        if self.given_background is None:
            raise ValueError(
                "A model holds no training row, and this explanation needs them. Pass them as "
                "background=."
            )
        return self.given_background

    @cached_property
    def predictions(self) -> Floats:
        return self.predict(self.x.copy())

    @cached_property
    def background_predictions(self) -> Floats:
        return self.predict(self.background.copy())

    @cached_property
    def baseline(self) -> float:
        return float(np.average(self.background_predictions, weights=self.weights))

    @cached_property
    def rounding(self) -> float:
        """The size below which a value or its error is only the rounding of predictions."""
        return 1e-12 * max(np.abs(self.predictions).max(), abs(self.baseline), 1e-100)

    def against(self, rows: Ints) -> "ShapleyInputs":
        """These inputs with only some rows of the background."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, given_background=self.background[rows], weights=weights)
