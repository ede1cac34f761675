"""Opening a saved model."""

import os

from pyrulefit._models.classifier import RuleFitClassifier
from pyrulefit._models.regressor import RuleFitRegressor
from pyrulefit._models.saving import read_model


def load(path: str | os.PathLike[str]) -> RuleFitRegressor | RuleFitClassifier:
    """Open a model written by ``save``. It predicts and explains without R.

    The file holds only JSON and arrays of numbers, so opening it runs no code.
    """
    params, fitted = read_model(path)
    estimator = RuleFitClassifier if fitted.family.classes else RuleFitRegressor
    return estimator(**params)._adopt(fitted)
