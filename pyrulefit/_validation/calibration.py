"""Whether predicted risks match observed ones."""

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from pyrulefit._data.schema import Column, Schema
from pyrulefit._families import Binomial
from pyrulefit._families.regression import maximum_likelihood
from pyrulefit._families.sample import Sample

_MOST_GROUPS = 10
_ROWS_PER_GROUP = 30
_LEAST_SPREAD_OF_LOG_ODDS = 0.05


def risk_groups(observed: pd.Series, risk: pd.Series, level: float) -> pd.DataFrame:
    """Groups of about equal size by predicted risk, with Wilson's interval for each."""
    n_groups = int(np.clip(len(risk) // _ROWS_PER_GROUP, 2, _MOST_GROUPS))
    groups = np.ceil(risk.rank(method="max", pct=True).to_numpy() * n_groups)
    table = observed.groupby(groups).agg(rows="size", events="sum").astype(int)
    table["predicted"] = risk.groupby(groups).mean()
    table["observed"] = table["events"] / table["rows"]
    lower, upper = _wilson(table["observed"], table["rows"], level)
    return table.assign(lower=lower, upper=upper).reset_index(drop=True)


def _wilson(share: pd.Series, n_rows: pd.Series, level: float) -> tuple[pd.Series, pd.Series]:
    pull = ndtri((1 + level) / 2) ** 2 / n_rows
    centre, half_width = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    lower, upper = (centre - half_width) / (1 + pull), (centre + half_width) / (1 + pull)
    return lower.clip(0, 1), upper.clip(0, 1)


def calibration_slope(
    observed: pd.Series, risk: pd.Series, level: float
) -> tuple[float, float, float] | None:
    """The slope of the outcome on the predicted log odds, unless the data leave it open."""
    log_odds, is_event = logit(risk.to_numpy().clip(1e-12, 1 - 1e-12)), observed.to_numpy() == 1
    is_separated = log_odds[is_event].min() >= log_odds[~is_event].max()
    if is_separated or log_odds.std() < _LEAST_SPREAD_OF_LOG_ODDS:
        return None
    x = log_odds[:, None]
    sample = Sample(Schema((Column("log odds"),)), x, is_event.astype(float), Binomial())
    if (fit := maximum_likelihood(sample, x)).diverges:
        return None
    slope, half_width = fit.coef.item(), ndtri((1 + level) / 2) * np.sqrt(fit.covariance[1, 1])
    return slope, slope - half_width, slope + half_width
