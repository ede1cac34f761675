# Fits a peer to the CSV files in the working folder, and writes predictions.txt for the rows of
# predictors.csv that have no outcome. Usage: Rscript peers.R METHOD KIND

bart <- function(train, test, kind) {
  fit <- dbarts::bart(
    train[names(test)], train$y, test,
    nskip = 500, ndpost = 2000, keepevery = 2, verbose = FALSE, keeptrainfits = FALSE
  )
  colMeans(if (kind == "binary") stats::pnorm(fit$yhat.test) else fit$yhat.test)
}

additive <- function(train, test, kind) {
  count_values <- function(x) if (is.factor(x)) 0L else length(unique(x))
  n_values <- vapply(train[names(test)], count_values, 0L)
  smooths <- sprintf("s(%s, bs = 'cr', k = %d)", names(test), pmin(10L, n_values - 1L))
  terms <- ifelse(n_values > 4, smooths, names(test))
  fit <- if (kind == "survival") {
    mgcv::gam(stats::reformulate(terms, "time"), mgcv::cox.ph(), train, weights = train$y)
  } else {
    family <- switch(kind, binary = stats::binomial(), counts = mgcv::nb(), stats::gaussian())
    mgcv::bam(stats::reformulate(terms, "y"), family, train)
  }
  stats::predict(fit, test, type = if (kind == "survival") "link" else "response")
}

# Natural cubic splines with three degrees of freedom. Ties, as of a count at 0, can merge knots.
spline_cox <- function(train, test, kind) {
  term <- function(name) {
    x <- train[[name]]
    if (is.factor(x) || length(unique(x)) <= 4) {
      return(name)
    }
    at <- unique(stats::quantile(x, c(0.05, 0.35, 0.65, 0.95), names = FALSE))
    ends <- c(1, length(at))
    spline <- "splines::ns(%s, knots = %s, Boundary.knots = %s)"
    sprintf(spline, name, deparse(at[-ends]), deparse(at[ends]))
  }
  formula <- stats::reformulate(vapply(names(test), term, ""), quote(survival::Surv(time, y)))
  stats::predict(survival::coxph(formula, train), test)
}

rule_ensemble <- function(train, test, kind) {
  data <- train[names(test)]
  data$y <- switch(kind,
    numeric = ,
    counts = train$y,
    binary = factor(train$y),
    survival = survival::Surv(train$time, train$y)
  )
  family <- c(numeric = "gaussian", binary = "binomial", survival = "cox", counts = "poisson")
  fit <- pre::pre(y ~ ., data, family = family[[kind]])
  type <- if (kind == "survival") "link" else "response"
  stats::predict(fit, test, type = type, penalty.par.val = "lambda.min")
}

survival_forest <- function(train, test, kind) {
  options(rf.cores = 1)
  fit <- randomForestSRC::rfsrc(stats::as.formula("Surv(time, y) ~ ."), train, perf.type = "none")
  stats::predict(fit, test)$predicted
}

main <- function(method, kind) {
  predictors <- utils::read.csv("predictors.csv", stringsAsFactors = TRUE)
  outcome <- utils::read.csv("outcome.csv")
  known <- seq_len(nrow(outcome))
  methods <- list(
    BART = bart, mgcv = additive, splines = spline_cox, pre = rule_ensemble,
    forest = survival_forest
  )
  set.seed(0)
  predictions <- methods[[method]](cbind(predictors[known, ], outcome), predictors[-known, ], kind)
  writeLines(format(as.numeric(predictions), digits = 15), "predictions.txt")
}

if (sys.nframe() == 0L) do.call(main, as.list(commandArgs(TRUE)))
