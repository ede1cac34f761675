"""Each family's lasso against cv.glmnet, run live on what ``export`` writes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from family_cases import family_case
from pyrulefit import Lasso, RuleFitSurvival, Surv
from pyrulefit._estimators.base import fitted_of
from r_oracle import run_r

# The response, the family, and any further arguments of cv.glmnet.
IN_R = {
    "gaussian": "o$y, 'gaussian'",
    "lognormal": "o$y, 'gaussian'",
    "poisson": "o$y, 'poisson'",
    "binomial": "o$y, 'binomial'",
    "multinomial": "o$y, 'multinomial'",
    "cox": "Surv(o$time, o$event), 'cox', cox.ties = 'efron'",
    "cox_in_full": "stratifySurv(Surv(o$entry, o$time, o$event == cause), o$stratum), 'cox', "
    # With ties, cv.glmnet chooses the penalty by Breslow's deviance, so it is given ours.
    "cox.ties = 'efron', s = penalties[cause]",
}
STUDIES = {
    "plain": (),
    "weighted": ("sample_weight",),
    "full": ("sample_weight", "clusters", "offset"),
}
CASES = [(name, study) for name in IN_R for study in STUDIES]
SCRIPT = """
library(glmnet)
library(survival)
slopes <- function(y, family, ..., s = "lambda.min") {
  x <- as.matrix(read.csv("design.csv"))
  terms <- read.csv("terms.csv")
  offset <- o$offset
  if (family == "multinomial" && !is.null(offset)) offset <- cbind(0, offset, offset)
  set.seed(1)
  folds <- if (!is.null(o$cluster)) sample(rep_len(1:3, 24))[o$cluster + 1]
  fit <- cv.glmnet(
    x, y, family = family, weights = o$weight, offset = offset, nfolds = 3, foldid = folds,
    standardize = FALSE, penalty.factor = !terms$unpenalized, ...
  )
  beta <- coef(fit, s = s)
  if (family == "multinomial") beta <- cbind(beta[[2]] - beta[[1]], beta[[3]] - beta[[1]])
  as.matrix(beta)[terms$term, ] * terms$scale
}
"""


@pytest.fixture(scope="module")
def slopes(tmp_path_factory):
    """Ours and theirs, each of shape (outputs, terms)."""
    folder, ours, lines = tmp_path_factory.mktemp("lasso"), {}, [SCRIPT]
    for name, study in CASES:
        case, own = family_case(name), folder / name / study
        options = {"shrinkage": Lasso(n_folds=3, choice="min"), "unpenalized": "smoker"}
        model = case.fit(*STUDIES[study], **options)
        model.export(case.X, case.y, own, **case.arguments(*STUDIES[study]))
        ours[name, study] = [ensemble.coef for ensemble in fitted_of(model).ensembles]
        causes = "1:2" if name == "cox_in_full" else "1"
        penalties = fitted_of(model).ensemble.rule_sets[0].posterior.details["lambda"]
        lines += [
            f"penalties <- c({', '.join(map(repr, penalties.tolist()))})",
            f'setwd("{own}")\no <- read.csv("outcome.csv")',
            f'write.csv(c(sapply({causes}, function(cause) slopes({IN_R[name]}))), "slopes.csv")',
        ]
    run_r("\n".join(lines))
    return {key: (ours[key], pd.read_csv(folder.joinpath(*key, "slopes.csv"))["x"]) for key in ours}


@pytest.mark.parametrize("case", CASES, ids=" ".join)
def test_the_lasso_equals_glmnet(slopes, case):
    ours, theirs = slopes[case]
    assert np.count_nonzero(theirs) > 2
    assert_allclose(np.ravel(ours), theirs, rtol=0, atol=1e-6)


def test_a_cox_lasso_without_terms_gives_the_risk_of_nelson_and_aalen():
    times = np.arange(60.0) / 2
    X = pd.DataFrame({"noise": np.tile([0, 1, 1, 0], 15)})
    model = RuleFitSurvival(rules=[], shrinkage="lasso", random_state=0)
    model.fit(X, Surv(times, np.ones(60)))
    assert not model.coef_.any()
    hazard = np.sum(1 / (60 - np.arange(60)))
    assert_allclose(model.predict_risk(X[:1], model.unique_times_[-1]), 1 - np.exp(-hazard))
