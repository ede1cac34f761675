"""The one way in to Shapley values."""

from typing import Any

import pandas as pd

from pyrulefit._data.messages import check_choice
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._shapley.groups import players_of
from pyrulefit._shapley.subject import EnsembleSubject


def explain(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    groups: Any = None,
    approach: Any = "marginal",
    random_state: Any = None,
) -> Explanation:
    """Exact marginal Shapley values of the rows of ``X``."""
    check_choice("approach", approach, ["marginal"])
    subject = EnsembleSubject(model, X, background)
    players = players_of(groups, subject.schema, subject.background)
    _, draws = subject.marginal(players, order=1)
    return Explanation(
        pd.DataFrame(draws.mean(), subject.data.index, players.names),
        subject.baseline,
        subject.data,
        groups=players.members,
        approach="marginal",
        outcome=subject.outcome,
        draws=draws,
    )
