"""The Cox lasso's penalty, which is chosen by Efron's deviance."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrulefit import Lasso, RuleFitSurvival, Surv
from r_oracle import r_numbers

READ = """
library(glmnet); library(survival)
x <- as.matrix(read.csv("design.csv")); o <- read.csv("outcome.csv"); terms <- read.csv("terms.csv")
y <- Surv(o$time, o$event); set.seed(1)
"""


def fitted(folder, choice, *, is_tied, weights=None):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(500, 6))).add_prefix("x")
    time = generator.exponential(np.exp(-X["x0"] + 0.3 * X["x1"]))
    y = Surv(np.ceil(time).clip(max=3) if is_tied else time, time < 3)
    shrinkage = Lasso(n_folds=5, choice=choice)
    model = RuleFitSurvival(rules=[], winsorize=0, shrinkage=shrinkage, random_state=1)
    model.fit(X, y, weights).export(X, y, folder, sample_weight=weights)
    return model


@pytest.mark.parametrize("choice", ["min", "1se"])
@pytest.mark.parametrize("weights", [None, 1.0 + np.arange(500) % 3])
def test_without_ties_the_penalty_is_that_of_cv_glmnet(choice, weights, tmp_path):
    model = fitted(tmp_path, choice, is_tied=False, weights=weights)
    script = f"""
        fit <- cv.glmnet(x, y, o$weight, family = "cox", nfolds = 5, standardize = FALSE,
                         cox.ties = "efron")
        as.matrix(coef(fit, s = "lambda.{choice}")) * terms$scale
    """
    assert_allclose(model.coef_, r_numbers(READ + script, cwd=tmp_path), atol=1e-6)


def test_with_ties_the_penalty_is_the_best_by_the_likelihood_of_coxph(tmp_path):
    model = fitted(tmp_path, "min", is_tied=True)
    script = """
        folds <- sample(rep_len(1:5, 500))
        path <- function(k) glmnet(x[k, ], y[k], "cox", standardize = FALSE, cox.ties = "efron")
        likelihood <- function(eta, k) coxph(y[k] ~ offset(eta[k]))$loglik
        fit <- path(folds > 0)
        gains <- sapply(1:5, function(fold) {
          etas <- predict(path(folds != fold), x, s = fit$lambda)
          apply(etas, 2, function(eta) likelihood(eta, folds > 0) - likelihood(eta, folds != fold))
        })
        as.matrix(coef(fit, s = fit$lambda[which.max(rowSums(gains))])) * terms$scale
    """
    assert_allclose(model.coef_, r_numbers(READ + script, cwd=tmp_path), atol=1e-6)
