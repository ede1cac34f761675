"""``explain``, the entry point for the Shapley values of any model."""

import warnings
from functools import partial
from typing import Any

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from pyrulefit._estimators.base import as_seed
from pyrulefit._shapley.approaches.approach import Approach
from pyrulefit._shapley.approaches.marginal import Marginal
from pyrulefit._shapley.approaches.named import approach_of
from pyrulefit._shapley.approaches.tree_path import TreePath
from pyrulefit._shapley.arguments import inputs_of, with_hypotheses
from pyrulefit._shapley.estimate import Effort
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._shapley.groups import Players, players_of
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.routes import estimate_values
from pyrulefit._shapley.subgroups import inputs_by_level
from pyrulefit._study.effect_labels import effect_labels


def explain(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    background_weights: Any = None,
    groups: Any = None,
    approach: Any = "marginal",
    method: str = "auto",
    tol: float = 0.01,
    max_samples: int | None = None,
    random_state: Any = None,
    scale: str = "link",
    time: float | None = None,
    output: Any = None,
    sample_weight: Any = None,
) -> Explanation:
    """Shapley values of the rows of ``X``, with credible intervals for a Bayesian rule ensemble.

    Parameters
    ----------
    model : estimator or function
        One of pyrulefit's estimators, a tree ensemble of scikit-learn,
        XGBoost, LightGBM or CatBoost, any object with ``predict``, or a function from a table like
        ``X`` to one number for each row. ``Explanation.outcome`` names the explained scale.
    X : DataFrame or array of shape (rows, predictors)
        Another library's model also takes a polars or Arrow table, or a sparse matrix.
    background : DataFrame or array, optional
        The rows that ``X`` is compared with, usually the training rows. Only the marginal values
        of a rule ensemble, and "tree_path", do without: the model keeps the counts that they need.
        On the response scale it can be left out only if ``X`` is the training rows.
    background_weights : array of shape (background rows,) or str, optional
        Survey or importance weights, or their column, for the marginal approach. The default is
        as for ``sample_weight``, and a weighted model refuses a background without them.
    groups : dict or int, optional
        Names for groups of predictors, each of which gets one value; other predictors stay
        single. A number asks for that many clusters of dependent predictors.
    approach : str or option object, default="marginal"
        How unknown predictors are filled in: "marginal", "gaussian", "copula", "empirical",
        "ctree", "vine" or "vaeac", the object of that name, or a ``Causal``. "tree_path" is the
        path-dependent TreeSHAP of a tree ensemble, which shap gives by default.
    method : {"auto", "exact", "kernel", "permutation"}, default="auto"
        "exact" takes a closed form or else all coalitions, of at most 16 players. "kernel" is
        KernelSHAP with paired sampling, for at most 1,000 players. "permutation" samples orders
        and background rows, for the marginal approach; on the link scale it gives no intervals.
        "auto" takes a closed form, all coalitions of up to 10 players, or else "kernel"; and
        "permutation" if that would save much of more than 300 million predictions.
    tol : float, default=0.01
        Sampling stops once a row's largest standard error is this share of its largest value,
        both averaged over the rows.
    max_samples : int, optional
        The most coalitions (by default 10,000, or 40 for each player) or pairs of orders
        (50,000). Reaching it before ``tol`` gives a ``ConvergenceWarning``.
    random_state : int, Generator or None
    scale : {"link", "response"}, default="link"
        "link" explains the linear predictor or margin, such as the log odds, if the model has
        one. "response" explains the predicted mean, probability, rate or risk. A rule ensemble's
        values then have credible intervals under every method. "auto" enumerates a small problem,
        and otherwise samples orders; the result's ``method`` says which.
    time : float, optional
        The time at which a survival model's risk is explained. On the link scale, the log hazard
        ratio is that of the period that holds this time, and by default its average over follow-up.
    output : class label or int, optional
        The class or competing cause to explain, or the column of a prediction that has several.
        The default is a rule ensemble's ``event_``, or the second of another model's two classes.
        More classes have no default, but an ordinal model's link scale needs none.
    sample_weight : array of shape (rows,) or str, optional
        The sampling weights of the rows of ``X``, or their column. They weight the importances and
        their intervals, and change no row's own values. By default they are the model's own: the
        column that ``fit`` was told, or its values if ``X`` is the training table. A weighted
        model refuses the importances of other rows without them. Equal weights give unweighted
        ones.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> X = pd.DataFrame({"dose": [0.0, 2.0], "weight": [1.0, 3.0]})
    >>> explain(lambda rows: rows["dose"] * rows["weight"], X, background=X).values
       dose  weight
    0  -2.0    -1.0
    1   2.0     1.0
    """
    option, effort = approach_of(approach), Effort(method, tol, max_samples, as_seed(random_state))
    is_tree_path = isinstance(option, TreePath)
    if is_tree_path and background is not None:
        raise ValueError(
            'approach="tree_path" compares with the training weights that the trees keep. Leave '
            'out background=, or use approach="marginal".'
        )
    inputs = inputs_of(
        model,
        X,
        background,
        background_weights,
        sample_weight=sample_weight,
        scale=scale,
        output=output,
        time=time,
        needs_background=not is_tree_path,
    )
    players = players_of(groups, inputs.schema, lambda: inputs.background)
    return _explained(inputs, players, option, effort)


def _explained(
    inputs: ShapleyInputs, players: Players, option: Approach, effort: Effort
) -> Explanation:
    estimate = estimate_values(inputs, players, option, effort)
    if not estimate.converged:
        warnings.warn(
            f"The values have not reached tol={effort.tol} after {estimate.method}. See "
            "monte_carlo_error, and raise max_samples or tol, or use groups.",
            ConvergenceWarning,
            stacklevel=3,
        )
    has_subgroups = inputs.hypotheses.exposure is None and bool(inputs.hypotheses.modifiers)
    return Explanation(
        pd.DataFrame(estimate.values, inputs.data.index, players.names),
        estimate.baseline,
        inputs.data,
        groups=players.members,
        approach=option._name,
        method=estimate.method,
        outcome=inputs.outcome,
        monte_carlo_error=estimate.error,
        sample_weight=inputs.row_weights,
        effects=effect_labels(inputs.effects, players.members),
        by_level=partial(_by_level, inputs, players, option, effort) if has_subgroups else None,
        draws=with_hypotheses(
            estimate.draws, inputs, players, is_marginal=isinstance(option, Marginal)
        ),
    )


def _by_level(
    inputs: ShapleyInputs, players: Players, option: Approach, effort: Effort, by: Any
) -> dict[Any, Explanation]:
    parts = inputs_by_level(inputs, inputs.hypotheses.subgroup_column(inputs.schema, by))
    return {label: _explained(part, players, option, effort) for label, part in parts.items()}
