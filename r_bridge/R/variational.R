# The variational informative horseshoe. The order of the updates, and the bound that stops them,
# are those that reproduce the 2023 infHS package; docs/methods.md lists them. The first column
# of x is the intercept, and `codata` has a row for each of the others.

fit_variational <- function(data, codata, source, sigma_prior, kappa_prior, max_iter, tol, draws) {
  old <- options(matprod = "blas")
  on.exit(options(old))
  rows <- regression_rows(data)
  n_scales <- nrow(codata)
  fit <- list2env(list(
    rows = rows, codata = codata, source = source, sigma_prior = sigma_prior,
    kappa_prior = kappa_prior, beta = gaussian_factor(rows, rep(1, n_scales + 1)),
    noise_precision = 1, sigma2 = 1, global_precision = 1, intercept_rate = 1, global_rate = 1,
    weight = rep(1, n_scales), location = numeric(n_scales), location_variance = numeric(n_scales),
    source_precision = rep(kappa_prior[1] / kappa_prior[2], max(source))
  ))
  bound <- variational_sweep(fit)
  for (sweeps in seq_len(max_iter)) {
    previous <- bound
    bound <- variational_sweep(fit)
    report_progress(1)
    if (abs(bound - previous) <= tol) break
  }
  report_progress(max_iter - sweeps)
  list(
    mean = fit$beta$mean, gamma = fit$gamma, tau2 = fit$tau2, sigma2 = fit$sigma2, sweeps = sweeps,
    last_change = abs(bound - previous),
    beta = fit$beta$mean + sqrt(fit$sigma2) * gaussian_deviations(rows, fit$beta, draws)
  )
}

# Returns the bound.
variational_sweep <- function(fit) {
  n_columns <- ncol(fit$rows$x)
  squares <- fit$beta$mean^2 + fit$sigma2 * fit$beta$variance
  energy <- squares * fit$global_precision * fit$noise_precision / 2
  intercept <- 1 / fit$intercept_rate + energy[1]
  fit$intercept_rate <- 1 + 1 / intercept

  local <- update_local_factors(fit, energy[-1])
  codata_bound <- update_codata_factors(fit, local$mean)
  local_precision <- c(1 / intercept, local$inverse_square)
  penalty <- sum(squares * local_precision)

  global <- penalty * fit$noise_precision / 2 + 1 / fit$global_rate
  fit$global_precision <- (n_columns + 1) / (2 * global)
  fit$global_rate <- 1 + fit$global_precision
  fit$tau2 <- global / ((n_columns - 1) / 2)

  misfit <- sum((fit$rows$y - fit$rows$x %*% fit$beta$mean)^2)
  fit$beta <- gaussian_factor(fit$rows, fit$global_precision * local_precision)
  shape <- fit$sigma_prior[1] + (fit$rows$n + n_columns) / 2
  rate <- fit$sigma_prior[2] + (misfit + fit$beta$trace + penalty * fit$global_precision) / 2
  fit$noise_precision <- shape / rate
  fit$sigma2 <- rate / (shape - 1)

  local$bound + codata_bound + fit$beta$log_det / 2 - (n_columns + 1) / 2 * log(global) -
    log(fit$global_rate) - shape * log(rate) + n_columns / 2 * (log(rate) - digamma(shape)) -
    log(intercept) - log(fit$intercept_rate)
}

update_local_factors <- function(fit, energy) {
  quadratic <- fit$weight / 2
  linear <- fit$location * fit$weight
  log_mass <- stats::pnorm(fit$location * sqrt(quadratic), log.p = TRUE)
  local <- scale_moments(energy, quadratic, linear)
  distance <- local$square - 2 * local$mean * fit$location + fit$location^2
  fit$weight <- 2 / (1 + distance + fit$location_variance)
  local$bound <- sum(
    local$log_normaliser + energy * local$inverse_square + quadratic * local$square -
      linear * local$mean + log(fit$weight) - log_mass
  )
  local
}

# Returns their part of the bound.
update_codata_factors <- function(fit, lambda) {
  ridge <- diag(fit$source_precision[fit$source], length(fit$source))
  root <- chol(crossprod(fit$codata * sqrt(fit$weight)) + ridge)
  covariance <- chol2inv(root)
  fit$gamma <- drop(covariance %*% crossprod(fit$codata, fit$weight * lambda))
  shape <- fit$kappa_prior[1] + tabulate(fit$source) / 2
  rate <- fit$kappa_prior[2] + drop(rowsum(fit$gamma^2 + diag(covariance), fit$source)) / 2
  fit$source_precision <- shape / rate
  fit$location <- drop(fit$codata %*% fit$gamma)
  fit$location_variance <- rowSums((fit$codata %*% covariance) * fit$codata)
  -sum(shape * log(rate)) - sum(log(diag(root)))
}

# Sigma = (x'x + diag(precision))^-1 by Woodbury's identity: x has at most about as many rows as
# columns, since regression_rows() condenses a tall one.
gaussian_factor <- function(rows, precision) {
  prior_sd <- 1 / sqrt(precision)
  scaled <- rows$x * rep(prior_sd, each = nrow(rows$x))
  inner <- tcrossprod(scaled)
  diag(inner) <- diag(inner) + 1
  root <- chol(inner)
  whitened <- backsolve(root, scaled, transpose = TRUE)
  learned <- colSums(whitened^2)
  list(
    mean = prior_sd * drop(crossprod(whitened, backsolve(root, rows$y, transpose = TRUE))),
    variance = (1 - learned) / precision, trace = sum(learned),
    log_det = -sum(log(precision)) - 2 * sum(log(diag(root))),
    prior_sd = prior_sd, root = root, whitened = whitened
  )
}

# Draws from N(0, Sigma), one in each column (Bhattacharya, Chakraborty and Mallick, 2016).
gaussian_deviations <- function(rows, factor, draws) {
  prior <- matrix(rnorm(ncol(rows$x) * draws), ncol = draws)
  noise <- matrix(rnorm(nrow(rows$x) * draws), ncol = draws)
  observed <- factor$whitened %*% prior + backsolve(factor$root, noise, transpose = TRUE)
  factor$prior_sd * (prior - crossprod(factor$whitened, observed))
}
