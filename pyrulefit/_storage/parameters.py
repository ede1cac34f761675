"""An estimator's parameters as JSON, and back."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from pyrulefit._fit.recipe import RULE_SOURCES, SHRINKAGES
from pyrulefit._rules.source import GivenRules

_CLASSES: list[type[BaseEstimator]] = [*RULE_SOURCES.values(), *SHRINKAGES.values(), GivenRules]
_OPTIONS = {option.__name__: option for option in _CLASSES}


def to_json(value: Any) -> Any:
    if isinstance(value, BaseEstimator):
        name = next(kind.__name__ for kind in type(value).__mro__ if kind in _OPTIONS.values())
        params = {key: getattr(value, key) for key in _OPTIONS[name]._get_param_names()}
        return {"option": name, "params": {key: to_json(item) for key, item in params.items()}}
    if isinstance(value, pd.DataFrame):
        return {"table": _with_nulls(value).to_dict("split")}
    if isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex):
        return {
            "series": {"data": to_json(_with_nulls(value).tolist()), "index": value.index.tolist()}
        }
    if isinstance(value, tuple):
        return {"tuple": [to_json(item) for item in value]}
    if pd.api.types.is_list_like(value):
        return [to_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _with_nulls(table: Any) -> Any:
    """JSON has no NaN, which co-data may hold in the rows of predictors that are not used."""
    return table.astype(object).where(table.notna(), None)


def from_json(value: Any) -> Any:
    match value:
        case {"option": name, "params": params}:
            return _OPTIONS[name](**{key: from_json(item) for key, item in params.items()})
        case {"table": table}:
            return pd.DataFrame(**table)
        case {"series": series}:
            return pd.Series(**series)
        case {"tuple": items}:
            return tuple(map(from_json, items))
        case list():
            return list(map(from_json, value))
    return value
