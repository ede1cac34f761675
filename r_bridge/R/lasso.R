fit_lasso <- function(x, y, family, penalized, n_folds, choice) {
  need_package("glmnet")
  n_terms <- ncol(x)
  if (!any(penalized)) {
    # With nothing to shrink, glmnet has no path to follow.
    fit <- stats::glm.fit(cbind(1, x), as.vector(y), family = family)
    return(list(beta = unname(fit$coefficients), lambda = 0))
  }
  if (n_terms == 1) {
    # glmnet refuses a single column; one of zeros never enters the model.
    x <- cbind(x, 0)
    penalized <- c(penalized, TRUE)
  }
  folds <- draw_folds(as.vector(y), n_folds, family == "binomial")
  need_varying_term(x, penalized, folds)
  fit <- glmnet::cv.glmnet(
    x, as.vector(y),
    family = family,
    standardize = FALSE, penalty.factor = as.numeric(penalized),
    foldid = folds, grouped = nrow(x) >= 3 * n_folds
  )
  lambda <- fit[[paste0("lambda.", choice)]]
  list(beta = as.numeric(stats::coef(fit, s = lambda))[seq_len(n_terms + 1)], lambda = lambda)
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

# The folds that cv.glmnet would draw. If they leave a fit with too few of a rare outcome, where
# cv.glmnet would fail, the rare rows are dealt evenly over the folds instead.
draw_folds <- function(y, n_folds, binary) {
  dealt <- rep_len(seq_len(n_folds), length(y))
  folds <- sample(dealt)
  values <- match(y, y)
  is_rare <- values != which.max(tabulate(values))
  fewest <- function(rows) sum(rows) - max(tabulate(folds[rows]))
  if (fewest(is_rare) < 1 + binary || (binary && fewest(!is_rare) < 2)) {
    folds[order(!is_rare, folds)] <- dealt
  }
  folds
}
