"""Random cohorts with every kind of time scale, and what R's survival package makes of them."""

import numpy as np
import pandas as pd

from pyrulefit import Horseshoe, RuleFitSurvival, Surv

PREDICTORS = ["treated", "z"]


def trial(generator, n):
    return pd.DataFrame({"treated": generator.integers(2, size=n), "z": generator.normal(size=n)})


def random_cohort(seed):
    """A cohort with a random size, hazard, unit, origin, ties, strata, entry and causes."""
    generator = np.random.default_rng(seed)
    n, n_strata, n_causes = (generator.choice(k) for k in ([300, 800, 2500], [1, 1, 3], [1, 1, 2]))
    rows = trial(generator, n)
    rows["stratum"] = generator.integers(n_strata, size=n)
    effects = generator.normal(0, 0.4, (2, n_causes))
    rates = np.exp(rows[PREDICTORS].to_numpy() @ effects + 0.4 * rows[["stratum"]].to_numpy())
    times = (2 * generator.exponential(n_causes / rates)) ** generator.choice([0.5, 1, 2])
    if generator.random() < 0.3:  # A stretch without events.
        times += times > 0.4
    end = np.minimum(generator.exponential(generator.choice([4, 100]), n), 4)
    time = np.minimum(times.min(axis=1), end)
    rows["event"] = np.where(time < end, times.argmin(axis=1) + 1, 0)
    is_late = generator.random(n) < generator.choice([0, 0.5])
    entry = is_late * generator.uniform(0, 1, n)
    if per_unit := generator.choice([0, 0, 2, 12, 100]):
        time, entry = np.ceil(time * per_unit) / per_unit, np.floor(entry * per_unit) / per_unit
    unit, origin = (
        generator.choice([1e-3, 1, 12, 365.25, 86400]),
        generator.choice([0, 0, 50, 2005]),
    )
    # A difference of ages leaves rounding error, which breaks ties.
    age = generator.uniform(20, 80, n).round(1)
    rows["time"] = unit * (origin + ((age + time) - age))
    rows["entry"] = unit * (origin + entry)
    return rows[entry < time].reset_index(drop=True)


def outcome_of(rows):
    return Surv(rows["time"], rows["event"], rows.get("entry"), rows.get("stratum"))


def linear_model(draws=2000, **options):
    """The Cox regression on every predictor."""
    shrinkage = Horseshoe(chains=1, draws=draws, warmup=200)
    settings = {"rules": [], "winsorize": 0, "unpenalized": PREDICTORS, "random_state": 0}
    return RuleFitSurvival(shrinkage=shrinkage, **settings | options)


# The curve of one person in one stratum. survfit has no standard errors for competing causes, so
# there the error is that of the cause's own hazard, which leaves out the doubt about the others.
CURVE = """
library(survival)
curve <- function(d, person, stratum, cause = 1, ...) {
  # R's tolerance for ties grows with the origin, until it joins an entry to its exit.
  origin <- min(d$entry)
  d <- transform(d, entry = entry - origin, time = time - origin)
  one <- function(fit) {
    found <- survfit(fit, person, ...)
    if (is.null(found$strata)) found else found[stratum + 1]
  }
  own <- one(coxph(Surv(entry, time, event == cause) ~ treated + z + strata(stratum), d))
  found <- data.frame(time = own$time, at_risk = own$n.risk, events = own$n.event,
                      risk = 1 - own$surv, error = own$surv * own$std.err, free = own$surv)
  if (max(d$event) > 1) {
    d$id <- seq_len(nrow(d))
    fit <- coxph(Surv(entry, time, factor(event, 0:2)) ~ treated + z + strata(stratum), d,
                 id = id, ties = "efron")
    # survfit fails on a multi-state fit with strata, so the stratum gets the coefficients alone.
    # It also ignores Efron's ties, so tied events get a random order, just before their time.
    set.seed(1)
    part <- d[d$stratum == stratum, ]
    part$time <- part$time * (1 - (part$event > 0) * runif(nrow(part), 1e-9, 1e-7))
    part$entry <- part$entry * (1 + 1e-10)
    fit <- coxph(Surv(entry, time, factor(event, 0:2)) ~ treated + z, part, id = id,
                 init = coef(fit), iter.max = 0, timefix = FALSE)
    all <- survfit(fit, person, ...)
    at <- findInterval(found$time * (1 + 1e-11), all$time)
    states <- rbind(c(1, 0, 0), all$pstate[, 1, ])[at + 1, ]
    found$risk <- states[, cause + 1]
    found$free <- states[, 1]
    found$error <- own$std.err * (1 - found$risk) * sqrt(found$free / own$surv)
  }
  transform(found, time = time + origin)
}
"""
