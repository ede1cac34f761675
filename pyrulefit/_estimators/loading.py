"""Opening a saved model."""

import os

from pyrulefit._estimators.classifier import RuleFitClassifier
from pyrulefit._estimators.regressor import RuleFitRegressor
from pyrulefit._estimators.survival import RuleFitSurvival
from pyrulefit._families import FOR_CLASSES, FOR_NUMBERS, Matched
from pyrulefit._storage.model_file import naming_damage, read_model

Estimator = RuleFitRegressor | RuleFitClassifier | RuleFitSurvival
_ESTIMATORS: dict[str, type[Estimator]] = {
    **dict.fromkeys(FOR_NUMBERS, RuleFitRegressor),
    **dict.fromkeys(FOR_CLASSES, RuleFitClassifier),
    Matched.name: RuleFitClassifier,
}


def load(path: str | os.PathLike[str]) -> Estimator:
    """Open a model written by ``save``. It predicts and explains without R.

    The file holds only JSON and arrays of numbers, so opening it runs no code.
    """
    params, fitted = read_model(path)
    with naming_damage(path):
        return _ESTIMATORS.get(fitted.family.name, RuleFitSurvival)(**params)._adopt(fitted)
