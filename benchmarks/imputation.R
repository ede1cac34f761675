# mice with its default methods, and then the true model's regression, for each CSV file here.
arguments <- commandArgs(TRUE)
formula <- as.formula(arguments[1])

pooled <- function(path) {
  rows <- read.csv(path)
  rows$a <- factor(rows$a)
  # Cox's regression depends on the times' order only, which their cumulative hazard keeps.
  if ("time" %in% names(rows)) rows$time <- mice::nelsonaalen(rows, "time", "y")
  # With gaps in one column, further iterations would only repeat the first.
  imputed <- mice::mice(rows, as.integer(arguments[2]), maxit = 1, seed = 1, printFlag = FALSE)
  fits <- lapply(mice::complete(imputed, "all"), regression)
  estimates <- sapply(fits, function(fit) coef(fit)[["a1"]])
  variances <- sapply(fits, function(fit) vcov(fit)["a1", "a1"])
  found <- mice::pool.scalar(estimates, variances, nrow(rows), length(coef(fits[[1]])))
  found$qbar + c(0, -1, 1) * qt(0.975, found$df) * sqrt(found$t)
}

regression <- function(rows) {
  if ("time" %in% names(rows)) {
    return(survival::coxph(update(formula, survival::Surv(time, y) ~ .), rows))
  }
  if (all(rows$y %in% 0:1)) glm(formula, binomial, rows) else lm(formula, rows)
}

write(sapply(sort(list.files(pattern = "csv$")), pooled), stdout(), ncolumns = 3)
