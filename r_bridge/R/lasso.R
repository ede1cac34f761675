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
  fit <- if (outcome$family == "cox") {
    cross_validate_cox(arguments, outcome$strata)
  } else {
    do.call(glmnet::cv.glmnet, for_family(arguments, outcome))
  }
  lambda <- fit[[paste0("lambda.", choice)]]
  beta <- by_output(stats::coef(fit$glmnet.fit, s = lambda), outcome$family)
  list(beta = beta[, seq_len(n_terms + 1), drop = FALSE], lambda = lambda)
}

for_family <- function(arguments, outcome) {
  if (outcome$family == "multinomial" && !is.null(arguments$offset)) {
    arguments$offset <- outer(arguments$offset, c(0, rep(1, max(outcome$y))))
  }
  arguments
}

# cv.glmnet scores a Cox model by Breslow's deviance even when it was fitted with Efron's ties, and
# so shrinks too much where many times are tied. A fold's deviance here is Efron's: that of all rows
# less that of the training rows (Verweij and van Houwelingen, 1993).
cross_validate_cox <- function(arguments, strata) {
  x <- arguments$x
  weights <- if (is.null(arguments$weights)) rep(1, nrow(x)) else arguments$weights
  # Before version 5, glmnet has only Breslow's handling of ties.
  ties <- if ("cox.ties" %in% names(formals(glmnet::glmnet))) list(cox.ties = "efron")
  data_of <- function(rows) {
    y <- do.call(survival::Surv, unname(as.data.frame(arguments$y[rows, , drop = FALSE])))
    if (!is.null(strata)) y <- glmnet::stratifySurv(y, strata[rows])
    own <- list(x = x[rows, , drop = FALSE], y = y, weights = weights[rows])
    c(own, list(offset = arguments$offset[rows]), ties)
  }
  path_of <- function(data) {
    do.call(glmnet::glmnet, c(data, arguments[c("family", "standardize", "penalty.factor")]))
  }
  whole <- data_of(seq_len(nrow(x)))
  fit <- path_of(whole)
  deviances <- vapply(sort(unique(arguments$foldid)), function(fold) {
    training <- data_of(arguments$foldid != fold)
    at <- list(beta = stats::coef(path_of(training), s = fit$lambda), std.weights = FALSE)
    do.call(glmnet::coxnet.deviance, c(whole, at)) -
      do.call(glmnet::coxnet.deviance, c(training, at))
  }, fit$lambda)
  sizes <- as.vector(rowsum(weights, arguments$foldid))
  c(list(glmnet.fit = fit), choose_penalties(fit$lambda, deviances, sizes))
}

# The best penalty, and the strongest within a standard error of it. `totals` has a column of
# deviances for each fold.
choose_penalties <- function(lambda, totals, sizes) {
  means <- rowSums(totals) / sum(sizes)
  best <- which.min(means)
  spread <- sum(sizes * (totals[best, ] / sizes - means[best])^2) / sum(sizes)
  limit <- means[best] + sqrt(spread / (length(sizes) - 1))
  list(lambda.min = lambda[best], lambda.1se = max(lambda[which(means <= limit)]))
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
