"""The one way in to Shapley values."""

from typing import Any

import pandas as pd

from pyrulefit._shapley.draws import ShapleyDraws
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._terms.background import Background
from pyrulefit._terms.marginal import MarginalWeights


def explain(model: Any, X: Any, *, background: Any = None) -> Explanation:
    """Exact marginal Shapley values of the rows of ``X``."""
    ensemble = model._ensemble
    rows, schema = ensemble.rows(X), ensemble.schema
    reference = ensemble.background
    if background is not None:
        reference = Background.of(ensemble.terms, ensemble.rows(background).x)
    draws = ShapleyDraws(ensemble, MarginalWeights(ensemble.terms, reference, rows.x))
    index = rows.index[rows.usable]
    return Explanation(
        pd.DataFrame(draws.mean(), index, schema.names),
        float(ensemble.intercept + ensemble.coef @ reference.means),
        schema.decode(rows.given[rows.usable], index),
        groups={name: [name] for name in schema.names},
        approach="marginal",
        draws=draws,
    )
