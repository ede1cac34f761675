# Calls to the original packages, with the arguments of Spadaccini (2023). Each function returns
# what its bundled counterpart does.

need_horseshoe <- function() {
  need_package("horseshoe", paste(
    "It is published in CRAN's archive, as horseshoe_0.2.0.tar.gz. Install that with",
    "`R CMD INSTALL` and name its library in R_LIBS, or use engine=\"bundled\"."
  ))
}

need_infhs <- function() {
  need_package("infHS", paste(
    "It is published at https://github.com/cbusatto/infHS; the thesis used commit 827e524.",
    "Build it with `R CMD INSTALL` and name its library in R_LIBS, or use engine=\"bundled\"."
  ))
}

# Neither package is a dependency, and both print their progress.
call_quietly <- function(package, name, ...) {
  printed <- utils::capture.output(fit <- getExportedValue(package, name)(...))
  c(fit, list(printed = printed))
}

reference_horseshoe <- function(x, y, warmup, draws, thin) {
  need_horseshoe()
  fit <- call_quietly(
    "horseshoe", "horseshoe", as.vector(y), x,
    method.tau = "truncatedCauchy", method.sigma = "Jeffreys",
    burn = warmup * thin, nmc = draws * thin, thin = thin
  )
  report_progress(warmup + draws)
  list(
    beta = fit$BetaSamples, sigma2 = as.vector(fit$Sigma2Samples),
    tau = matrix(fit$TauSamples, nrow = 1), gamma = numeric()
  )
}

call_infhs <- function(name, x, y, codata, source, sigma_prior, kappa_prior, ...) {
  need_infhs()
  n_sources <- max(source)
  call_quietly(
    "infHS", name,
    y = as.vector(y), X = x, M = ncol(codata), hyp_sigma = as.vector(sigma_prior),
    Z_list = lapply(seq_len(n_sources), function(d) codata[, source == d, drop = FALSE]),
    a_k = rep(kappa_prior[1], n_sources), b_k = rep(kappa_prior[2], n_sources), ...
  )
}

reference_informative <- function(warmup, draws, thin, ...) {
  fit <- call_infhs("infHS_FB", B = (warmup + draws) * thin, bn = warmup * thin, ...)
  report_progress(warmup + draws)
  kept <- seq_len(draws) * thin
  list(
    beta = t(fit$Beta[kept, , drop = FALSE]), sigma2 = fit$sigma2[kept],
    tau = t(sqrt(fit$tau2[kept])), gamma = t(fit$Gamma[kept, , drop = FALSE])
  )
}

reference_variational <- function(x, y, max_iter, tol, draws, ...) {
  fit <- call_infhs("infHS_VB", x, y, bmax = max_iter, eps = tol, ...)
  report_progress(max_iter)
  result <- list(
    mean = fit$beta, gamma = fit$gamma, tau2 = fit$tau2, sigma2 = fit$sigma2,
    stopped_early = !any(grepl("did not converge", fit$printed, fixed = TRUE))
  )
  if (!all(is.finite(unlist(result)))) {
    return(result)
  }
  # The package returns only marginal variances, which would give wrong Shapley intervals. Its
  # scales determine the full covariance.
  rows <- regression_rows(
    if (nrow(x) > ncol(x)) list(gram = crossprod(cbind(x, y))) else list(x = x, y = y)
  )
  factor <- gaussian_factor(rows, infhs_precision(fit))
  c(result, list(beta = fit$beta + sqrt(fit$sigma2) * gaussian_deviations(rows, factor, draws)))
}

# The prior precision of each coefficient in the last sweep, as in variational_sweep().
infhs_precision <- function(fit) {
  n_columns <- length(fit$beta)
  local <- scale_moments(fit$Lambda[, 1], fit$Lambda[, 2], fit$Lambda[, 3])
  (n_columns + 1) / (n_columns - 1) / fit$tau2 * c(1 / fit$lambda0, local$inverse_square)
}
