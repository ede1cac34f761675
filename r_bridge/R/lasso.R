fit_lasso <- function(x, y, binary, penalized, n_folds, choice) {
  need_package("glmnet")
  n_terms <- ncol(x)
  if (n_terms == 1) {
    # glmnet refuses a single column; one of zeros never enters the model.
    x <- cbind(x, 0)
    penalized <- c(penalized, TRUE)
  }
  fit <- glmnet::cv.glmnet(
    x, as.vector(y),
    family = if (binary) "binomial" else "gaussian",
    standardize = FALSE, penalty.factor = as.numeric(penalized),
    nfolds = n_folds, grouped = nrow(x) >= 3 * n_folds
  )
  lambda <- fit[[paste0("lambda.", choice)]]
  list(beta = as.numeric(stats::coef(fit, s = lambda))[seq_len(n_terms + 1)], lambda = lambda)
}
