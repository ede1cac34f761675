# `outcome` has glmnet's `family` and `y`, and for the folds each row's `kind` and a `least` count.
# `beta` has a row for each output, with the intercept first.
fit_lasso <- function(x, outcome, penalized, n_folds, choice, weights, offset, clusters) {
  need_package("glmnet")
  n_terms <- ncol(x)
  if (n_terms == 1) {
    # glmnet refuses a single column; one of zeros never enters the model.
    x <- cbind(x, 0)
    penalized <- c(penalized, TRUE)
  }
  folds <- draw_folds(outcome$kind, outcome$least, n_folds, clusters)
  need_varying_term(x, penalized, folds)
  arguments <- list(
    x = x, y = outcome$y, family = outcome$family, weights = weights, offset = offset,
    standardize = FALSE, penalty.factor = as.numeric(penalized),
    foldid = folds, grouped = nrow(x) >= 3 * n_folds
  )
  fit <- do.call(glmnet::cv.glmnet, for_family(arguments, outcome))
  lambda <- fit[[paste0("lambda.", choice)]]
  beta <- by_output(stats::coef(fit, s = lambda), outcome$family)
  list(beta = beta[, seq_len(n_terms + 1), drop = FALSE], lambda = lambda)
}

for_family <- function(arguments, outcome) {
  if (outcome$family == "multinomial" && !is.null(arguments$offset)) {
    arguments$offset <- outer(arguments$offset, c(0, rep(1, max(outcome$y))))
  }
  if (outcome$family == "cox") {
    y <- do.call(survival::Surv, unname(as.data.frame(outcome$y)))
    arguments$y <- if (is.null(outcome$strata)) y else glmnet::stratifySurv(y, outcome$strata)
    arguments$grouped <- TRUE
    # Before version 5, glmnet has only Breslow's handling of ties.
    if ("cox.ties" %in% names(formals(glmnet::glmnet))) arguments$cox.ties <- "efron"
  }
  arguments
}

# glmnet gives every class coefficients of its own, and a Cox model no intercept.
by_output <- function(beta, family) {
  if (family == "multinomial") {
    classes <- vapply(beta, as.numeric, numeric(nrow(beta[[1]])))
    return(t(classes[, -1, drop = FALSE] - classes[, 1]))
  }
  t(c(if (family == "cox") 0, as.numeric(beta)))
}

# glmnet fails, with no word of the cause, if it has no penalized column that varies.
need_varying_term <- function(x, penalized, folds) {
  for (fold in unique(folds)) {
    varies <- function(column) diff(range(x[folds != fold, column])) > 0
    if (is.null(Find(varies, which(penalized)))) {
      stop(
        "The penalized terms vary in too few rows for the lasso's cross-validation. ",
        "Choose the horseshoe as the shrinkage.",
        call. = FALSE
      )
    }
  }
}

# The folds that cv.glmnet would draw, of whole clusters if there are any. If they leave a fit with
# fewer than `least` rows of a kind other than 0, the rare kinds are dealt evenly over the folds.
draw_folds <- function(kind, least, n_folds, clusters) {
  units <- if (is.null(clusters)) seq_along(kind) else clusters
  dealt <- rep_len(seq_len(n_folds), max(units))
  folds <- sample(dealt)
  is_enough <- function(folds) {
    counts <- table(kind[kind > 0], folds[units][kind > 0])
    min(rowSums(counts) - apply(counts, 1, max)) >= least
  }
  if (!is_enough(folds)) {
    rarest <- tapply(ave(kind, kind, FUN = length) + kind / (1 + max(kind)), units, min)
    folds[order(rarest, folds)] <- dealt
  }
  if (!is_enough(folds)) {
    stop(
      "A rare outcome occurs in too few clusters for the lasso's cross-validation. ",
      "Choose the horseshoe as the shrinkage.",
      call. = FALSE
    )
  }
  folds[units]
}
