"""Plots of explanations and of fitted models. None calls ``show`` or changes ``rcParams``.

The examples start from::

    data = datasets.simulate("cohort", n_rows=300, n_predictors=6, random_state=0)
    X = data.X
    rules = GivenRules(['age > 50 & sex %in% c("male")', "bmi > 25 & glucose > 6"])
    model = RuleFitRegressor(rules=rules, shrinkage="horseshoe", random_state=0).fit(X, data.y)
    e = explain(model, X)
"""

from pyrulefit.plots._against_truth import against_truth
from pyrulefit.plots._coefficients import coefficients
from pyrulefit.plots._dependence import dependence
from pyrulefit.plots._effect import effect
from pyrulefit.plots._force import force
from pyrulefit.plots._forest import forest
from pyrulefit.plots._heatmap import heatmap
from pyrulefit.plots._importance import importance
from pyrulefit.plots._importance_measures import importance_measures
from pyrulefit.plots._interaction import interaction
from pyrulefit.plots._interactions import interactions
from pyrulefit.plots._over_time import over_time
from pyrulefit.plots._summary import summary
from pyrulefit.plots._survival import survival
from pyrulefit.plots._traces import traces
from pyrulefit.plots._waterfall import waterfall

__all__ = [
    "against_truth",
    "coefficients",
    "dependence",
    "effect",
    "force",
    "forest",
    "heatmap",
    "importance",
    "importance_measures",
    "interaction",
    "interactions",
    "over_time",
    "summary",
    "survival",
    "traces",
    "waterfall",
]
