"""What ``predict`` and ``explain`` both start from."""

from typing import NamedTuple

import pandas as pd

from pyrulefit._checks.extrapolation import warn_of_extrapolation
from pyrulefit._cli._messages import say
from pyrulefit._cli._outcome import class_named
from pyrulefit._cli._roles import Roles
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.messages import count
from pyrulefit._data.schema import level_label
from pyrulefit._estimators.base import RuleFitModel, fitted_of


class NewRows(NamedTuple):
    """``table`` has the predictors and the columns with ``roles``, and ``kept`` those to copy.

    Both are indexed by position in the file.
    """

    table: pd.DataFrame
    kept: pd.DataFrame
    roles: Roles


def read_new_rows(model: RuleFitModel, file: DataFile, roles: Roles, flags: Flags) -> NewRows:
    fitted = fitted_of(model)
    ensemble = fitted.ensemble
    if flags["horizon"] and (strata := fitted.family.strata_column) is not None:
        roles |= Roles({"baseline_strata": [strata]})
    table = file.read_for_model(ensemble.schema, fitted.record.reading, roles)
    X = table[ensemble.schema.names]
    warn_of_extrapolation(fitted, ensemble.encode(X))
    if ensemble.filler is not None and (n_gappy := X.isna().any(axis=1).sum()):
        say(f"Gaps in {count(n_gappy, 'row')} are filled in from each row's other predictors.")
    return NewRows(table.reset_index(drop=True), file.read_kept(ensemble.schema, X.index), roles)


def tell_of_event(model: RuleFitModel, chosen: str | None) -> None:
    fitted = fitted_of(model)
    event = fitted.family.event if chosen is None else class_named(fitted.family, chosen)
    if event is not None:
        say(f"The event is {level_label(event)!r} in {fitted.record.outcome!r}.")
