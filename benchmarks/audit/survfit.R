# For each file of a random cohort, overwrite it with the curve of one person in one stratum.
# survfit has no standard errors for competing causes, so there the error is that of the cause's own
# hazard, which leaves out the doubt about the others.
library(survival)
curve <- function(d, person, stratum, cause = 1, ...) {
  # R's tolerance for ties grows with the origin, until it joins an entry to its exit.
  origin <- min(d$entry)
  d[c("entry", "time")] <- d[c("entry", "time")] - origin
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
                 id = d$id, ties = "efron")
    # survfit fails on a multi-state fit with strata, so the stratum gets the coefficients alone.
    # It also ignores Efron's ties, so tied events get a random order, just before their time.
    set.seed(1)
    part <- d[d$stratum == stratum, ]
    part$time <- part$time * (1 - (part$event > 0) * runif(nrow(part), 1e-9, 1e-7))
    part$entry <- part$entry * (1 + 1e-10)
    fit <- coxph(Surv(entry, time, factor(event, 0:2)) ~ treated + z, part, id = part$id,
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

for (path in commandArgs(TRUE)) {
  write.csv(curve(read.csv(path), data.frame(treated = 1, z = 0.5), 0), path)
}
