# Times the R packages for peers.py, on CSV files like those of `model.export` in the working
# folder. Usage: Rscript r_peers.R FUNCTION NUMBER...
# A function writes seconds.csv, and draws.csv if it samples, to the folder "peer". It writes
# nothing if its package is not installed.

read_matrix <- function(name) 1 * as.matrix(utils::read.csv(paste0(name, ".csv")))

coded_outcome <- function() read_matrix("outcome")[, "coded"]

cpu_seconds <- function(work) sum(system.time(work)[c("user.self", "sys.self")])

report <- function(name, values) {
  utils::write.table(
    values, file.path("peer", paste0(name, ".csv")),
    sep = ",", row.names = FALSE, col.names = FALSE
  )
}

# `draws` has a row for each draw, and a column for each column of the design.
report_draws <- function(draws) {
  scale <- utils::read.csv("terms.csv")$scale * stats::sd(read_matrix("outcome")[, "y"])
  report("draws", sweep(draws, 2, scale, "*"))
}

time_pre <- function(n_trees) {
  data <- data.frame(read_matrix("predictors"), y = read_matrix("outcome")[, "y"])
  report("seconds", cpu_seconds(pre::pre(y ~ ., data, ntrees = n_trees, fit.final = FALSE)))
}

# One chain of 200 trees, and the intervals of the fit at the training rows.
time_bart <- function(warmup, draws) {
  x <- read_matrix("predictors")
  y <- read_matrix("outcome")[, "y"]
  report("seconds", cpu_seconds({
    fit <- dbarts::bart(x, y, nskip = warmup, ndpost = draws, verbose = FALSE)
    apply(fit$yhat.train, 2, stats::quantile, c(0.025, 0.975))
  }))
}

time_horseshoe <- function(warmup, draws) {
  x <- read_matrix("design")
  y <- coded_outcome()
  seconds <- cpu_seconds(fit <- horseshoe::horseshoe(
    y, x,
    method.tau = "truncatedCauchy", method.sigma = "Jeffreys", burn = warmup, nmc = draws
  ))
  report_draws(t(fit$BetaSamples))
  report("seconds", seconds)
}

infhs_arguments <- function() {
  codata <- read_matrix("codata")
  list(
    y = coded_outcome(), X = cbind(1, read_matrix("design")), Z_list = list(codata),
    M = ncol(codata), hyp_sigma = c(1, 10), a_k = 1, b_k = 10, ping = 0
  )
}

time_infhs_gibbs <- function(warmup, draws) {
  arguments <- c(infhs_arguments(), B = warmup + draws, bn = warmup)
  seconds <- cpu_seconds(fit <- do.call(infHS::infHS_FB, arguments))
  report_draws(fit$Beta[, -1])
  report("seconds", seconds)
}

# The time of one sweep, without that of starting. A fit that turns to NaN stops early, and
# is reported as never finishing.
time_infhs_variational <- function(sweeps) {
  arguments <- c(infhs_arguments(), eps = 0)
  start <- cpu_seconds(do.call(infHS::infHS_VB, c(arguments, bmax = 1)))
  whole <- cpu_seconds(fit <- do.call(infHS::infHS_VB, c(arguments, bmax = 1 + sweeps)))
  report("seconds", if (all(is.finite(fit$beta))) (whole - start) / sweeps else Inf)
}

main <- function(words) {
  packages <- c(
    time_pre = "pre", time_bart = "dbarts", time_horseshoe = "horseshoe",
    time_infhs_gibbs = "infHS", time_infhs_variational = "infHS"
  )
  if (requireNamespace(packages[[words[1]]], quietly = TRUE)) {
    set.seed(42)
    do.call(words[1], as.list(as.numeric(words[-1])))
  }
}

if (sys.nframe() == 0L) main(commandArgs(TRUE))
