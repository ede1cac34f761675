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
  fit <- glmnet::cv.glmnet(
    x, outcome$y,
    family = outcome$family, weights = weights, offset = offset,
    standardize = FALSE, penalty.factor = as.numeric(penalized),
    foldid = folds, grouped = nrow(x) >= 3 * n_folds
  )
  lambda <- fit[[paste0("lambda.", choice)]]
  beta <- t(as.numeric(stats::coef(fit, s = lambda)))
  list(beta = beta[, seq_len(n_terms + 1), drop = FALSE], lambda = lambda)
}

# glmnet fails, with no word of the cause, if it has no penalized column that varies.
need_varying_term <- function(x, penalized, folds) {
  for (fold in unique(folds)) {
    varies <- function(column) diff(range(x[folds != fold, column])) > 0
    if (is.null(Find(varies, which(penalized)))) {
      stop(
        "The penalized terms vary in too few rows for the lasso's cross-validation. ",
        "Use shrinkage=\"horseshoe\".",
        call. = FALSE
      )
    }
  }
}

# The folds that cv.glmnet would draw, of whole clusters if there are any. If they leave a fit with
# too few of a rare outcome, where cv.glmnet would fail, those are dealt evenly over the folds.
draw_folds <- function(kind, least, n_folds, clusters) {
  units <- if (is.null(clusters)) seq_along(kind) else clusters
  dealt <- rep_len(seq_len(n_folds), max(units))
  folds <- sample(dealt)
  kind <- match(kind, kind)
  if (least == 1) kind <- 1 + (kind == which.max(tabulate(kind)))
  counts <- table(kind, folds[units])
  if (least == 1) counts <- counts[1, , drop = FALSE]
  if (min(rowSums(counts) - apply(counts, 1, max)) < least) {
    rarest <- tapply(ave(kind, kind, FUN = length) + kind / (1 + max(kind)), units, min)
    folds[order(rarest, folds)] <- dealt
  }
  folds[units]
}
