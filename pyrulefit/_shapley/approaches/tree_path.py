"""The tree path approach: unknown predictors follow the training rows down each tree."""

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._shapley.approaches.approach import Approach, Sampler, Setting
from pyrulefit._shapley.estimate import Effort, Estimate
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.trees import catboost_trees
from pyrulefit._shapley.trees.path_values import forest_path_values
from pyrulefit._shapley.trees.paths import PathTooLongError
from pyrulefit._shapley.trees.tree_model import TreeModel

_NO_TREES = (
    'approach="tree_path" needs a sum of trees from scikit-learn, XGBoost, LightGBM or CatBoost, '
    "on the scale where they add up. Of a Pipeline, pass pipe[-1] with pipe[:-1].transform of the "
    'rows. For any other model, or a booster with scale="response", use approach="marginal".'
)


class TreePath(Approach):
    """Path-dependent TreeSHAP. It has no options, so users name it by its string."""

    _name = "tree_path"

    def _check(self) -> None:
        pass

    def _sampler(self, setting: Setting) -> Sampler:
        raise ValueError(
            '"tree_path" fills in no predictor, so it cannot be compared with other approaches or '
            "used within one. Pass it to explain as approach=."
        )


def tree_path_values(inputs: ShapleyInputs, players: Players, effort: Effort) -> Estimate:
    if inputs.trees is None:
        raise ValueError(_NO_TREES)
    if effort.method not in ("auto", "exact"):
        raise ValueError('approach="tree_path" is exact and samples nothing. Leave out method=.')
    predictions = inputs.predictions
    values, rounding = _values(inputs.trees, inputs, players)
    baselines = predictions - values.sum(axis=1)
    if np.ptp(baselines) > 2 * rounding:
        raise ValueError(f"The trees do not add up to this model's predictions. {_NO_TREES}")
    return Estimate(values, np.zeros(values.shape), float(baselines.mean()), "closed form")


def _values(trees: TreeModel, inputs: ShapleyInputs, players: Players) -> tuple[Floats, float]:
    """The values, and how far rounding can take their sum from a prediction."""
    size = np.abs(inputs.predictions).max()
    if trees.library is catboost_trees:
        if len(players) < len(players.owner):
            raise ValueError(
                'CatBoost computes "tree_path" values itself, and only for single predictors. '
                'Leave out groups=, or use approach="marginal".'
            )
        values = trees.sign * catboost_trees.own_path_values(trees.request, inputs.x)
        return values[:, players.owner.argsort()], 1e-6 * max(size, np.abs(values).max())
    if trees.forest is None:
        raise ValueError(_NO_TREES)
    try:
        values = forest_path_values(trees.forest, inputs.x, players.owner)
    except PathTooLongError:
        raise ValueError(
            'A path of these trees has more than 64 predictors, the most that "tree_path" takes. '
            'Use groups=, or approach="marginal".'
        ) from None
    return values, trees.forest.rounding(size)
