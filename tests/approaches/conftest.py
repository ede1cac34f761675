import numpy as np
import pandas as pd
import pytest

from pyrulefit import RuleFitRegressor
from pyrulefit._data.schema import Schema
from pyrulefit._families import Gaussian
from pyrulefit._model.diagnostics import Diagnostics
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.record import FitRecord
from pyrulefit._model.term_profile import profile_terms
from pyrulefit._rules.text import parse_rule
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._terms.background import Background
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term


def _rule_model(train, linear, rules, intercept=0.0, n_draws=0):
    schema = Schema.infer(train)
    terms = [Term("linear", (Ramp(schema.names.index(name)),)) for name in linear]
    for text in rules:
        if isinstance(text, tuple):
            terms.append(Term.of(text))
        elif text.startswith("hinge "):
            (side,) = parse_rule(text.removeprefix("hinge "), schema)
            terms.append(Term("hinge", (Ramp(*side[:3]),)))
        else:
            terms.append(Term("rule", parse_rule(text, schema)))
    coef, x = np.array([*linear.values(), *rules.values()], dtype=float), schema.encode(train)
    noise = np.random.default_rng(0).normal(0, 0.2, (n_draws, len(coef)))
    draws = coef + noise - noise.sum(axis=0) / max(1, n_draws)
    posterior = Posterior(
        intercept, coef, np.full(n_draws, intercept), draws, {"sigma": np.ones(n_draws)}
    )
    rule_set = RuleSet(np.arange(len(terms)), posterior)
    ensemble = Ensemble(schema, terms, [rule_set], Background.of(terms, x))
    record = FitRecord("y", "y", len(x), 0, 0, 0, [], "", [], 0.0, 1, 0, "")
    diagnostics = Diagnostics(pd.DataFrame({"r_hat": [], "ess": []}), {})
    fitted = Fitted(ensemble, profile_terms([ensemble], x), diagnostics, record, Gaussian())
    return RuleFitRegressor()._adopt(fitted)


def _correlated(n_rows, n_columns, correlation=0.7, seed=0):
    covariance = correlation + (1 - correlation) * np.eye(n_columns)
    x = np.random.default_rng(seed).multivariate_normal(np.zeros(n_columns), covariance, n_rows)
    return pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(n_columns)])


@pytest.fixture(scope="session")
def rule_model():
    """Makes a regressor from slopes and terms: rules, hinges as "hinge x > 1", or factors."""
    return _rule_model


@pytest.fixture(scope="session")
def correlated():
    """Makes standard normal columns x1, x2, ... with equal correlations."""
    return _correlated
