"""Explaining each subgroup against its own rows, and telling when some rows are a subgroup."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError
from pyrulefit._model.fitted import Fitted
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._terms.term import term_values

# Fewer rows are a few examples, such as the head of a sorted table, and not a population.
_LEAST_ROWS_OF_A_SUBGROUP = 50
_LEAST_STANDARD_ERRORS = 5


def inputs_by_level(inputs: ShapleyInputs, column: int) -> dict[Any, ShapleyInputs]:
    """The inputs of each level that has explained rows, with a background from that level alone.

    Against all rows, a predictor would get values in a level where it does nothing, as its share
    of the interaction with the level.
    """
    if isinstance(weights := inputs.row_weights, InputError):
        raise InputError(weights.problem, weights.cure)
    own = inputs if inputs.given_background is not None else None
    whole = own or replace(inputs, given_background=inputs.x, weights=weights)
    name, parts = inputs.schema.names[column], {}
    # A filled gap is no evidence of membership.
    is_member = inputs.data[name].notna().to_numpy() & (True if weights is None else weights > 0)
    for value in np.unique(inputs.x[is_member, column]).tolist():
        rows = np.flatnonzero(is_member & (inputs.x[:, column] == value))
        label = inputs.data[name].iloc[rows[0]]
        if not (peers := np.flatnonzero(whole.background[:, column] == value)).size:
            raise InputError(
                f"The background has no row with {name!r} {label!r}.",
                "Pass a background with every level, such as the training rows.",
            )
        parts[label] = replace(
            whole.against(peers),
            x=np.asfortranarray(inputs.x[rows]),
            data=inputs.data.iloc[rows],
            row_weights=None if weights is None else weights[rows],
        )
    return parts


def selecting_predictor(fitted: Fitted, x: Floats, *, is_background: bool) -> str | None:
    """A predictor by which these rows were plainly chosen from the training population, if any.

    All of them then lie on one side of its training mean, far beyond chance.
    """
    ensemble, record = fitted.ensemble, fitted.record
    if len(x) < _LEAST_ROWS_OF_A_SUBGROUP and not is_background:
        return None
    linear = [k for k, term in enumerate(ensemble.terms) if term.prior_group == "linear"]
    found, most = None, float(_LEAST_STANDARD_ERRORS)
    for position in linear:
        term, sd = ensemble.terms[position], fitted.profile.sd[position]
        deviations = term_values([term], x)[0] - ensemble.background.means[position]
        if sd > 0 and not deviations.min() <= 0 <= deviations.max():
            name, units = ensemble.schema.names[term.columns[0]], float(len(x))
            if name in record.effects.between:
                units *= record.study.n_clusters / record.n_rows
            if (distance := abs(deviations.mean()) / sd * np.sqrt(units)) > most:
                found, most = name, distance
    return found
