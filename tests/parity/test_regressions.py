"""With linear terms only, each family and design is its textbook regression in R, run live."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from public_tables import tables, write_for_r
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv
from pyrulefit._estimators.base import fitted_of
from r_oracle import run_r


class Regression(NamedTuple):
    """In ``call``, ``d`` is the table and ``{x}`` the predictors. ``study`` names columns."""

    table: str
    estimator: Callable[..., Any]
    outcome: str | tuple[str | None, ...]
    predictors: str
    call: str
    study: dict[str, str] = {}  # noqa: RUF012


def numeric(family="gaussian"):
    return partial(RuleFitRegressor, family=family, noise="constant")


SCHOOLS = "survey::svydesign(~1, strata = ~stype, weights = ~pw, data = d)"
BY_SCHOOL = {"sample_weight": "pw", "strata": "stype"}
NHANES = "survey::svydesign(~unit, strata = ~stratum, weights = ~weight, nest = TRUE, data = d)"
BY_UNIT = {"sample_weight": "weight", "strata": "stratum", "clusters": "unit"}
REGRESSIONS = {
    "svyglm, strata, Bell-McCaffrey": Regression(
        "schools", numeric(), "api00", "ell meals mobility",
        f"survey::svyglm(api00 ~ {{x}}, {SCHOOLS}, std.errors = 'Bell-McCaffrey')", BY_SCHOOL,
    ),
    "svyglm, strata and units": Regression(
        "nhanes", numeric(), "HI_CHOL", "age female",
        f"survey::svyglm(HI_CHOL ~ {{x}}, {NHANES})", BY_UNIT,
    ),
    "svyglm, binomial, strata": Regression(
        "schools", RuleFitClassifier, "met", "ell mobility",
        f"survey::svyglm(met ~ {{x}}, {SCHOOLS}, family = quasibinomial)", BY_SCHOOL,
    ),
    "svyglm, binomial, strata and units": Regression(
        "nhanes", RuleFitClassifier, "HI_CHOL", "age female",
        f"survey::svyglm(HI_CHOL ~ {{x}}, {NHANES}, family = quasibinomial)", BY_UNIT,
    ),
    "svyolr": Regression(
        "housing", RuleFitClassifier, "Sat", "Infl Cont",
        "survey::svyolr(ordered(Sat, c('Low', 'Medium', 'High')) ~ {x}, "
        "survey::svydesign(~1, weights = ~weight, data = d))", {"sample_weight": "weight"},
    ),
    "lmer, schools": Regression(
        "maths", numeric(), "MathAch", "Minority SES MEANSES",
        "lme4::lmer(MathAch ~ {x} + (1 | School), d)", {"clusters": "School"},
    ),
    # The slopes vary between people, so a random intercept alone gives half this standard error.
    "lmer with random slopes, repeated visits": Regression(
        "sleep", numeric(), "Reaction", "Days",
        "lme4::lmer(Reaction ~ {x} + (Days | Subject), d)", {"clusters": "Subject"},
    ),
    "glmer, with a sandwich of its clusters' scores": Regression(
        "contraception", RuleFitClassifier, "use", "age urban livch",
        "robust_mixed(lme4::glmer(use ~ {x} + (1 | district), d, binomial), d$district)",
        {"clusters": "district"},
    ),
    "glm and vcovCL's HC2, population effects": Regression(
        "contraception", partial(RuleFitClassifier, effects="population"), "use", "age urban livch",
        "robust(glm(use ~ {x}, binomial, d), d$district)", {"clusters": "district"},
    ),
    "coxph, ties": Regression(
        "rotterdam", RuleFitSurvival, ("years", "death"), "age size grade nodes",
        "coxph(Surv(years, death) ~ {x}, d)",
    ),
    "coxph, entry and strata": Regression(
        "rotterdam", RuleFitSurvival, ("exit", "death", "age", "size"), "grade nodes chemo",
        "coxph(Surv(age, exit, death) ~ {x} + strata(size), d)",
    ),
    "coxph, causes": Regression(
        "mgus", partial(RuleFitSurvival, event=1), ("time", "cause"), "age sex hgb",
        "coxph(Surv(time, factor(cause)) ~ {x}, d, id = seq_len(nrow(d)), robust = FALSE)",
    ),
    "coxph, robust in clusters": Regression(
        "eyes", RuleFitSurvival, ("futime", "status"), "trt risk age",
        "coxph(Surv(futime, status) ~ {x}, d, cluster = id)", {"clusters": "id"},
    ),
    "coxph, robust with weights": Regression(
        "rotterdam", RuleFitSurvival, ("years", "death"), "age grade chemo",
        "coxph(Surv(years, death) ~ {x}, d, weights = weight, robust = TRUE)",
        {"sample_weight": "weight"},
    ),
    "glm, overdispersed counts": Regression(
        "visits", numeric("poisson"), "visits", "health chronic insurance",
        "robust(glm(visits ~ {x}, poisson, d))",
    ),
    "glm and vcovCL's HC2, counts in clusters": Regression(
        "seizures", numeric("poisson"), "y", "lbase trt lage V4",
        "robust(glm(y ~ {x}, poisson, d), d$subject)", {"clusters": "subject"},
    ),
    "glm, rates": Regression(
        "mgus", numeric("poisson"), "death", "age sex hgb",
        "robust(glm(death ~ {x}, poisson, d, offset = log(futime)))", {"offset": "log(futime)"},
    ),
    "glm, costs with zeros": Regression(
        "costs", numeric("poisson"), "med", "age sex ndisease",
        "robust(glm(med ~ {x}, quasipoisson, d))",
    ),
    "glm.nb": Regression(
        "visits", numeric("negative_binomial"), "visits", "health chronic insurance",
        "MASS::glm.nb(visits ~ {x}, d)",
    ),
    "polr": Regression(
        "housing", RuleFitClassifier, "Sat", "Infl Type Cont",
        "MASS::polr(ordered(Sat, c('Low', 'Medium', 'High')) ~ {x}, d, Hess = TRUE)",
    ),
    "multinom": Regression(
        "housing", RuleFitClassifier, "Type", "Infl Cont",
        "nnet::multinom(Type ~ {x}, d, trace = FALSE, reltol = 1e-12)",
    ),
    "lm of the log": Regression(
        "wages", numeric("lognormal"), "wage", "age education jobclass", "lm(log(wage) ~ {x}, d)"
    ),
}  # fmt: skip

SLOPES_IN_R = """
library(survival)
robust <- function(fit, clusters = seq_len(nobs(fit))) {
  is_clustered <- anyDuplicated(clusters) > 0
  fit$covariance <- if (is_clustered) {
    sandwich::vcovCL(fit, clusters, type = "HC2")
  } else {
    sandwich::vcovHC(fit, type = "HC2")
  }
  fit
}
robust_mixed <- function(fit, clusters) {
  scores <- rowsum(model.matrix(fit) * residuals(fit, "response"), clusters)
  bread <- as.matrix(vcov(fit))
  list(coefficients = lme4::fixef(fit), covariance = bread %*% crossprod(scores) %*% bread)
}
write_slopes <- function(fit, path) {
  covariance <- if (is.list(fit) && !is.null(fit$covariance)) fit$covariance else vcov(fit)
  errors <- sqrt(diag(as.matrix(covariance)))
  estimates <- c(t(if (isS4(fit)) lme4::fixef(fit) else coef(fit)))
  table <- data.frame(estimate = estimates, error = errors[seq_along(estimates)])
  write.csv(table[!grepl("Intercept|[|]", names(errors)[seq_along(estimates)]), ], path)
}
"""


def fitted(name):
    table, estimator, outcome, predictors, _, study = REGRESSIONS[name]
    data, columns = tables()[table], predictors.split()
    y = data[outcome] if isinstance(outcome, str) else Surv(*(data[c] for c in outcome))
    model = estimator(rules=[], winsorize=0, unpenalized=columns, random_state=0)
    return model.fit(
        data[columns], y, **{key: data.eval(text, engine="python") for key, text in study.items()}
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regressions")
    lines = [SLOPES_IN_R]
    for name, case in REGRESSIONS.items():
        call = case.call.format(x=" + ".join(case.predictors.split()))
        lines += [write_for_r(case.table, folder), f'write_slopes({call}, "{name}")']
    run_r("\n".join(lines), cwd=folder)
    return folder


@pytest.mark.parametrize("name", REGRESSIONS)
def test_slopes_and_standard_errors_are_those_of_r(name, folder):
    theirs = pd.read_csv(folder / name)
    draws = np.hstack([own.coef_draws() for own in fitted_of(fitted(name)).ensembles])
    # With a sandwich the draws follow Student's t, whose scale is the standard error.
    errors = [stats.t.fit(own / own.std())[2] * own.std() for own in draws.T]
    distances = (draws.mean(axis=0) - theirs["estimate"]) / theirs["error"]
    assert_allclose(distances, 0, atol=0.2)
    assert_allclose(errors, theirs["error"], rtol=0.1)
