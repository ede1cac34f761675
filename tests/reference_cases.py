"""The cases in ``reference/wide`` and ``reference/tall``, whose expected numbers come from R."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from pyrulefit import GivenRules, Horseshoe, RuleFitRegressor
from pyrulefit._model.ensemble import RuleSet
from pyrulefit._shrinkage.posterior import Posterior

FOLDER = Path(__file__).with_name("reference")
CASE_NAMES = ("wide", "tall")


@dataclass(frozen=True, eq=False)
class Case:
    """``train`` is ``X`` with the outcome ``y``; ``expected`` is expected.json."""

    folder: Path
    train: pd.DataFrame
    new: pd.DataFrame
    rules: list[str]
    coef_draws: np.ndarray
    expected: dict

    @property
    def X(self):
        return self.train.drop(columns="y")

    @property
    def y(self):
        return self.train["y"]

    def fit(self, shrinkage):
        """A model with the rules, winsorizing and seed of every reference fit."""
        model = RuleFitRegressor(
            rules=GivenRules(self.rules),
            shrinkage=shrinkage,
            winsorize=self.expected["winsorize"],
            random_state=self.expected["seed"],
        )
        return model.fit(self.X, self.y)


@cache
def load_case(name):
    folder = FOLDER / name
    train, new = (pd.read_csv(folder / file) for file in ("train.csv", "new.csv"))
    return Case(
        folder,
        train,
        new,
        (folder / "rules.txt").read_text(encoding="utf-8").splitlines(),
        np.loadtxt(folder / "coef_draws.csv", delimiter=","),
        json.loads((folder / "expected.json").read_text(encoding="utf-8")),
    )


@cache
def model_with_reference_draws(case):
    """A fitted regressor whose draws are coef_draws.csv. It is shared, so do not change it."""
    model = case.fit("lasso").set_params(shrinkage=Horseshoe())
    fitted, draws = model._state, case.coef_draws
    intercepts = case.y.mean() - draws @ fitted.ensemble.background.means
    posterior = Posterior(
        float(intercepts.mean()), draws.mean(axis=0), intercepts, draws, np.ones(len(draws)), 1
    )
    rule_sets = [RuleSet(np.arange(draws.shape[1]), posterior)]
    return model._adopt(replace(fitted, ensemble=replace(fitted.ensemble, rule_sets=rule_sets)))
