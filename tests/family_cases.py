"""One small cohort, with an outcome of every family and the arguments of every design."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv
from small_fits import short_chains_allowed, small_model

ESTIMATORS = {
    "gaussian": RuleFitRegressor,
    "lognormal": partial(RuleFitRegressor, family="lognormal"),
    "poisson": partial(RuleFitRegressor, family="poisson"),
    "negative_binomial": partial(RuleFitRegressor, family="negative_binomial"),
    "binomial": RuleFitClassifier,
    "ordinal": RuleFitClassifier,
    "multinomial": RuleFitClassifier,
    "cox": RuleFitSurvival,
    "cox_in_full": partial(RuleFitSurvival, event="relapse"),
}
NAMES = tuple(ESTIMATORS)
HORIZON = 2.0
DESIGNS = {
    "plain": (),
    "clustered": ("clusters",),
    "survey": ("sample_weight", "clusters", "strata", "offset"),
}


class Case(NamedTuple):
    """``study`` has ``sample_weight``, ``clusters``, ``strata`` and ``offset``."""

    name: str
    X: pd.DataFrame
    y: Any
    study: dict[str, np.ndarray]

    def model(self, shrinkage="horseshoe", **params):
        return small_model(shrinkage, ESTIMATORS[self.name], **params)

    def default_model(self, **params):
        """The default recipe, with fewer rule sets."""
        return ESTIMATORS[self.name](**{"n_rule_sets": 2, "random_state": 1} | params)

    def means(self, model, rows):
        """The mean response: a value, the probability of the last class, or a risk."""
        if isinstance(model, RuleFitSurvival):
            return model.predict_risk(rows, HORIZON)[:, 0]
        if isinstance(model, RuleFitClassifier):
            return model.predict_proba(rows)[:, -1]
        return model.predict(rows)

    def target(self, model):
        """The arguments that ask for that same mean."""
        if isinstance(model, RuleFitClassifier):
            return {"output": model.classes_[-1]}
        return {"time": HORIZON} if isinstance(model, RuleFitSurvival) else {}

    def with_gaps(self):
        gaps = np.random.default_rng(1).random(self.X.shape) < [0.1, 0.1, 0, 0]
        return self._replace(X=self.X.mask(gaps))

    def arguments(self, *names):
        return {name: self.study[name] for name in names}

    def fit(self, *study, **params):
        with short_chains_allowed():
            return self.model(**params).fit(self.X, self.y, **self.arguments(*study))


def family_case(name, n_rows=240, seed=0):
    """The case named cox_in_full has ties, delayed entry, baseline strata and a competing cause."""
    generator = np.random.default_rng(seed)
    columns = {
        "age": generator.uniform(20, 80, n_rows).round(),
        "marker": generator.normal(size=n_rows),
        "smoker": generator.random(n_rows) < 0.4,
        "region": generator.choice(["north", "south", "west"], n_rows),
    }
    X, clusters = pd.DataFrame(columns), generator.permutation(n_rows) % 24
    eta = 0.03 * (X["age"] - 50) + 1.6 * (X["marker"] > 0.3) + 0.7 * X["smoker"] - 0.8
    eta = eta.to_numpy() + generator.normal(0, 0.3, 24)[clusters]
    study = {
        "sample_weight": generator.uniform(0.5, 3, n_rows),
        "clusters": clusters,
        "strata": clusters % 3,
        "offset": generator.uniform(-0.3, 0.3, n_rows),
    }
    return Case(name, X, _outcome(name, X, eta, generator), study)


def _outcome(name, X, eta, generator):
    n_rows = len(eta)
    if name.startswith("cox"):
        return _survival(name, X, eta, generator)
    latent = eta + generator.logistic(size=n_rows)
    utilities = np.outer(eta, [0, 1, -1]) + generator.gumbel(size=(n_rows, 3))
    outcomes = {
        "gaussian": generator.normal(eta),
        "lognormal": generator.lognormal(eta, 0.6),
        "poisson": generator.poisson(np.exp(eta)),
        "negative_binomial": generator.negative_binomial(2, 2 / (2 + np.exp(eta))),
        "binomial": np.where(generator.random(n_rows) < expit(eta), "yes", "no"),
        "ordinal": pd.cut(latent, [-np.inf, -1, 0, 1.5, np.inf], labels=list("zyxw")),
        "multinomial": np.array(["bus", "car", "foot"])[utilities.argmax(axis=1)],
    }
    return pd.Series(outcomes[name], name="outcome")


def _survival(name, X, eta, generator):
    relapse, death, lost = generator.exponential([4, 9, 12], (len(eta), 3)).T
    relapse, lost = relapse * np.exp(-eta), lost.clip(max=7.3)
    if name == "cox":
        return Surv(np.minimum(relapse, lost), relapse < lost)
    times = np.array([lost, relapse, death * np.exp(-X["smoker"].to_numpy(float))])
    entry = generator.integers(3, size=len(eta)) * 0.25
    status = np.array(["censored", "relapse", "death"])[times.argmin(axis=0)]
    return Surv(entry + np.ceil(8 * times.min(axis=0)) / 8, status, entry, X["region"])
