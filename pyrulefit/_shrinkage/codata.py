"""Co-data: what is known of each term before the fit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_choice, listed
from pyrulefit._terms.design import Design


def _indicators(labels: Any) -> pd.DataFrame:
    return pd.get_dummies(labels, dtype=float)


def _support(design: Design) -> pd.DataFrame:
    rarer = np.minimum(design.mean, 1 - design.mean)
    return pd.DataFrame({"support": np.where(design.prior_groups == "rule", rarer, 1.0)})


_BUILT_IN: dict[str, Callable[[Design], pd.DataFrame]] = {
    "kind": lambda design: _indicators(design.prior_groups).add_prefix("kind_"),
    "depth": lambda design: _indicators(design.depth).add_prefix("depth_"),
    "support": _support,
    "source": lambda design: _indicators(design.sources + 1).add_prefix("source_"),
}


def codata_sources(codata: Any) -> list[str | pd.DataFrame]:
    """The option as a checked list of names and tables."""
    given = list(codata) if isinstance(codata, list | tuple) else [codata]
    sources = [item.to_frame() if isinstance(item, pd.Series) else item for item in given]
    if not sources:
        raise ValueError('codata is empty. Name a source, such as "kind", or use Horseshoe.')
    for source in sources:
        if not isinstance(source, pd.DataFrame):
            check_choice("codata, unless a DataFrame indexed by predictor,", source, _BUILT_IN)
    return sources


def codata_tables(codata: Any, design: Design) -> list[pd.DataFrame]:
    """One table for each source, with a row for each term."""
    return [
        _BUILT_IN[source](design) if isinstance(source, str) else _carried_over(source, design)
        for source in codata_sources(codata)
    ]


def _carried_over(table: pd.DataFrame, design: Design) -> pd.DataFrame:
    """A term takes the mean of its predictors' rows; text columns become indicators first."""
    names = design.sample.schema.names
    table = table.set_axis(table.index.astype(str))
    if odd := [name for name in names if (table.index == name).sum() != 1]:
        raise ValueError(
            f"The co-data table needs exactly one row for each predictor, and has none or several "
            f"for {listed(odd)}. Its index must hold the predictors' names."
        )
    coded = pd.get_dummies(table.loc[names], dtype=float)
    if coded.empty or table.loc[names].isna().any(axis=None) or np.isinf(coded).any(axis=None):
        raise ValueError("The co-data table has missing or infinite values. Fill them in.")
    values: Floats = coded.to_numpy(dtype=float)
    rows = [values[term.columns].mean(axis=0) for term in design.terms]
    return pd.DataFrame(rows, columns=coded.columns, dtype=float)
