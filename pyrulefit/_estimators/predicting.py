"""Predictions and their intervals for new rows, as every estimator makes them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from pyrulefit._checks.extrapolation import warn_of_extrapolation
from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.messages import warn
from pyrulefit._families.family import Feature, Target
from pyrulefit._model.ensemble import Ensemble, Rows
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.quantiles import row_quantiles
from pyrulefit._model.recall import KeptValues, Recall
from pyrulefit._model.summary import tails
from pyrulefit._study.study import Study

Bounds = tuple[pd.Series, pd.Series]


class Predicting:
    """The part of an estimator that reads its fit."""

    _fitted: Fitted
    _kept_values: KeptValues | None = None
    # A fit that only predicts, as in a fold of a validation, can skip the tests and the checks.
    _needs_verdict = True

    @property
    def _state(self) -> Fitted:
        if not hasattr(self, "_fitted"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted

    @property
    def _ensemble(self) -> Ensemble:
        return self._state.ensemble

    @property
    def _recall(self) -> Recall:
        return Recall(self._state, self._kept_values)

    def _scored_rows(self, X: Any, y: Any, **given: Any) -> tuple[pd.DataFrame, Any, Study]:
        """The predictors, the outcome and the study of the rows that a score is taken over."""
        rows = self._recall.selection(X, y, {"offset": None, "person_time": None} | given)
        if not rows.kept.any():
            raise InputError("No row has both an outcome and its predictors.")
        return self._ensemble.schema.align(X)[rows.kept], rows.outcome, rows.study

    def _new_rows(self, X: Any, offset: Any) -> tuple[Rows, Floats]:
        rows = self._ensemble.rows(X)
        if self._needs_verdict:
            warn_of_extrapolation(self._state, rows.given)
            if offset is None:
                _warn_of_unknown_offset(self._state)
        return rows, self._recall.offsets(X, rows.usable, offset)

    def _linear_predictor(self, X: Any, offset: Any) -> Floats:
        rows, offsets = self._new_rows(X, offset)
        return np.array(
            [rows.spread(eta + offsets) for eta in self._state.linear_predictor(rows.x)]
        )

    def _means(self, X: Any, targets: list[Target], offset: Any) -> Floats:
        """Shape (rows, targets)."""
        rows, offsets = self._new_rows(X, offset)
        targets = [target.take(rows.usable) for target in targets]
        means = self._state.means(rows.with_gaps, targets, offsets)
        return np.column_stack([rows.spread(mean) for mean in means])

    def _mean_interval(
        self, X: Any, level: float, target: Target, offset: Any, quantiles: Any = row_quantiles
    ) -> Bounds:
        probabilities, (rows, offsets) = tails(level), self._new_rows(X, offset)
        chunks = self._state.mean_draws(rows.with_gaps, target.take(rows.usable), offsets)
        return _bounds(rows, (quantiles(chunk, probabilities) for chunk in chunks))

    def _link_interval(self, X: Any, level: float, output: Any, offset: Any) -> Bounds:
        probabilities, (rows, offsets) = tails(level), self._new_rows(X, offset)
        position = self._state.family.output_position(output)
        chunks = self._state.linear_predictor_draws(rows.with_gaps)
        return _bounds(
            rows,
            (row_quantiles(eta[position], probabilities) + offsets[part] for part, eta in chunks),
        )

    def _observation_interval(self, X: Any, level: float, offset: Any) -> Bounds:
        cure = "Use " + either('kind="mean"', parameter("interval", "mean")) + "."
        self._state.family.require(Feature.OBSERVATION_INTERVAL, cure)
        probabilities, (rows, offsets) = tails(level), self._new_rows(X, offset)
        return _bounds(rows, self._state.observation_bounds(rows.with_gaps, probabilities, offsets))


def _warn_of_unknown_offset(fitted: Fitted) -> None:
    """A count without its offset is a rate, but no other outcome has such a meaning."""
    study = fitted.record.study
    if study.has_offset and not fitted.has_rates and "offset" not in study.columns:
        warn(
            "The model was fitted with an offset, which is 0 in these predictions.",
            "Give the rows' own as offset, or zeros if that is meant. If fit is given the name of "
            "its column, the model reads it itself.",
        )


def _bounds(rows: Rows, chunks: Iterable[Floats]) -> Bounds:
    lower, upper = np.hstack(list(chunks))
    return (
        pd.Series(rows.spread(lower), rows.index, name="lower"),
        pd.Series(rows.spread(upper), rows.index, name="upper"),
    )
