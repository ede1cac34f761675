"""A function, or another library's model, as the inputs of an explanation."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._estimators.base import RuleFitModel
from pyrulefit._shapley.foreign import probes
from pyrulefit._shapley.foreign.libraries import (
    acceptable_table,
    check_fitted,
    fitted_names,
    scales_of,
    tree_library,
)
from pyrulefit._shapley.foreign.outputs import Output, output_of
from pyrulefit._shapley.foreign.table import Table
from pyrulefit._shapley.inputs import ShapleyInputs, TermSum
from pyrulefit._shapley.trees.forest import Request, Rows
from pyrulefit._shapley.trees.tree_model import TreeModel
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term

_TREE_PACKAGES = ("sklearn.", "xgboost.", "lightgbm.", "catboost.")


def foreign_inputs(
    model: Any,
    X: Any,
    background: Any,
    weights: Floats | None,
    *,
    scale: str,
    output: Any,
    needs_background: bool,
) -> ShapleyInputs:
    check_fitted(model)
    X, background = acceptable_table(model, X), acceptable_table(model, background)
    table = Table(X, X if background is None else background, fitted_names(model))

    def choose(rows: Rows) -> Output:
        some_rows = table.background[:20]
        return output_of(scales_of(model, lambda: rows(some_rows.copy())), scale, output)

    rows = _accepted_form(table, choose)
    chosen = choose(rows)
    if background is None and needs_background:
        _refuse_without_background(getattr(model, "best_estimator_", model))
    library = tree_library(model)
    # A library's own trees take each row alone, and a table of floats is rebuilt as it was.
    is_stock = library is not None and type(model).__module__.startswith(_TREE_PACKAGES)
    if not is_stock:
        probes.check_batches(lambda x: chosen.function(rows(x)), table.x, table.background)
    if not is_stock or not table.is_lossless or table.has_unsettled_order:
        probes.check_given_rows(chosen.function, rows, table)
    trees = None
    if library is not None and chosen.adds_up:
        request = Request(model, chosen.column, table.inferred_rows, (table.x, table.background))
        trees = TreeModel(library, request, chosen.sign)
    inputs = ShapleyInputs(
        table.schema,
        table.x,
        table.data,
        chosen.name,
        lambda x: chosen(rows(x)),
        None if background is None else table.background,
        weights,
        trees=trees,
        find_codes=cache(partial(_code_columns, model, lambda x: chosen.function(rows(x)), table)),
    )
    return replace(inputs, term_sum=_linear_terms(model, chosen, table, inputs.predict))


def _accepted_form(table: Table, choose: Callable[[Rows], Output]) -> Rows:
    """The user's own kind of table, unless the model fails on that and takes it from pandas."""
    if not table.is_converted:
        return table.rows

    def predict_some(rows: Rows) -> Floats:
        return choose(rows).function(rows(table.x[:20].copy()))

    forms = (table.rows, table.inferred_rows)
    return next(
        (rows for rows in forms if probes.attempt(predict_some, rows) is not None), forms[0]
    )


def _refuse_without_background(model: Any) -> None:
    if isinstance(model, Pipeline) and isinstance(model[-1], RuleFitModel):
        raise ValueError(
            "For exact values with intervals, explain the Pipeline's last step: "
            "explain(pipe[-1], pipe[:-1].transform(X)), where a search's pipe is its "
            "best_estimator_. To explain the whole Pipeline, without intervals, pass the training "
            "rows as background=."
        )
    raise ValueError(
        "Only pyrulefit's own rule ensembles remember their background. Pass the training rows, "
        "or X itself, as background=."
    )


def _code_columns(model: Any, predict: probes.Ask, table: Table) -> Mask:
    is_numeric = np.array([column.is_numeric for column in table.schema.columns])
    if (library := tree_library(model)) is not None:
        return is_numeric & np.isin(np.arange(len(is_numeric)), library.category_columns(model))
    return np.array(
        [
            numeric and probes.is_read_as_codes(predict, table.background, column)
            for column, numeric in enumerate(is_numeric)
        ]
    )


def _linear_terms(model: Any, output: Output, table: Table, predict: probes.Ask) -> TermSum | None:
    """One of scikit-learn's linear models as terms, if they reproduce its output."""
    is_linear = type(model).__module__.startswith("sklearn.linear_model") and output.adds_up
    if not is_linear or not all(column.is_numeric for column in table.schema.columns):
        return None
    coef = getattr(model, "coef_", None)
    if not isinstance(coef, np.ndarray) or coef.shape[-1] != len(table.schema):
        return None
    x = np.vstack([table.x, table.background])
    predictions = predict(x.copy())
    coef = output.sign * np.atleast_2d(coef)[output.column].astype(float)
    rest = predictions - x @ coef
    if np.ptp(rest) > 1e-9 * (np.abs(x) @ np.abs(coef)).max():
        return None
    terms = [Term("linear", (Ramp(column),)) for column in range(len(coef))]
    return TermSum(terms, coef, float(rest.mean()))
