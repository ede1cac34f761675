# The Gibbs sampler of both horseshoes, for a numeric or a binary outcome.
#
# beta[j] ~ N(0, sigma2 * tau[group[j]]^2 * lambda[j]^2), times a wide Gaussian slab. `prior` has:
#   group        which global scale each column has; 0 leaves a column unpenalized
#   slab         the slab's precision for each column, in units of 1 / sigma2
#   tau_range    where the half-Cauchy taus are cut: one pair of ends, or a pair for each
#   sigma_prior  shape and rate of the inverse gamma prior of sigma2
#   codata, source, kappa_prior   only for the informative horseshoe; see codata.R
# A chain is an environment that each step changes in place.

fit_gibbs <- function(data, prior, binary, warmup, draws, thin) {
  old <- options(matprod = "blas")
  on.exit(options(old))
  chain <- new_chain(regression_rows(data), prior, binary)
  kept <- list(
    beta = matrix(0, length(chain$beta), draws), sigma2 = numeric(draws),
    tau = matrix(0, length(chain$tau), draws), gamma = matrix(0, length(chain$gamma), draws)
  )
  for (step in seq_len(warmup + draws)) {
    for (repeated in seq_len(thin)) sweep_chain(chain)
    if (step <= warmup) {
      adapt_chain(chain)
    } else {
      kept$beta[, step - warmup] <- chain$beta
      kept$sigma2[step - warmup] <- chain$sigma2
      kept$tau[, step - warmup] <- chain$tau
      kept$gamma[, step - warmup] <- chain$gamma
    }
    if (step %% 25 == 0) report_progress(25)
  }
  report_progress((warmup + draws) %% 25)
  kept
}

new_chain <- function(rows, prior, binary, block_size = 64, n_leading = 128) {
  if (binary) need_package("BayesLogit")
  chain <- list2env(c(prior, list(rows = rows, binary = binary, n = rows$n, sweeps = 0)))
  n_terms <- ncol(rows$x)
  n_groups <- max(0, prior$group)
  chain$penalized <- which(prior$group > 0)
  chain$members <- lapply(seq_len(n_groups), function(g) which(prior$group == g))
  chain$in_group <- outer(prior$group, seq_len(n_groups), "==") + 0
  chain$blocks <- cut_blocks(prior$group, block_size)
  chain$n_leading <- min(n_leading, n_terms)
  chain$column_size <- colSums(rows$x^2) / if (binary) 5 else 1
  chain$beta <- numeric(n_terms)
  chain$sigma2 <- 1
  chain$lambda <- exp(stats::rnorm(n_terms))
  start <- exp(stats::runif(n_groups, -1, 0)) / sqrt(n_terms)
  chain$tau_range <- matrix(rep_len(prior$tau_range, 2 * n_groups), 2)
  chain$tau <- pmin(pmax(start, chain$tau_range[1, ]), chain$tau_range[2, ])
  chain$gamma <- numeric(length(prior$source))
  chain$log_typical_sd <- log(chain$tau)
  chain$gamma_step <- 1
  # New weights cost more than the rest of a sweep. Rare events need them often all the same.
  chain$sweeps_per_weights <- if (abs(mean(rows$y) - 0.5) > 0.4) 1 else 3
  use_rows(chain, rows$x, rows$y)
  # Binary rows are weighted anew as the chain runs, and 4,000 terms already take 128 MB.
  if (!binary && n_terms <= 4000) chain$gram <- crossprod(rows$x)
  chain
}

sweep_chain <- function(chain) {
  if (chain$binary && chain$sweeps %% chain$sweeps_per_weights == 0) draw_polya_gamma(chain)
  chain$sweeps <- chain$sweeps + 1
  if (chain$n_leading < length(chain$beta)) {
    draw_blocks(chain, prior_precision(chain))
    # Strong terms that overlap trade places slowly, and an extra turn for them costs little.
    draw_leading(chain, prior_precision(chain), term_strength(chain))
    if (is.null(chain$codata)) draw_local_scales(chain) else draw_located_scales(chain)
  }
  strength <- term_strength(chain)
  leading <- draw_leading(chain, prior_precision(chain), strength)
  if (length(chain$penalized) > 0) {
    rescale_weak_terms(chain, leading, strength)
    if (is.null(chain$codata)) draw_local_scales(chain) else draw_informed_scales(chain)
    draw_global_scales(chain)
  }
  if (!chain$binary) draw_noise(chain)
}

# The tuning constants follow the chain during warm-up, and are fixed afterwards.
adapt_chain <- function(chain) {
  now <- log(chain$tau) + typical_log_lambda(chain)
  chain$log_typical_sd <- 0.9 * chain$log_typical_sd + 0.1 * now
  chain$gamma_step <- 0.9 * chain$gamma_step + 0.1 * max(1, abs(chain$gamma))
}

# Given Polya-Gamma weights, a logistic likelihood is a weighted Gaussian one with sigma2 = 1
# (Polson, Scott and Windle, 2013).
draw_polya_gamma <- function(chain) {
  log_odds <- drop(chain$rows$x %*% chain$beta)
  root <- sqrt(BayesLogit::rpg(chain$n, 1, log_odds))
  rows <- list(x = chain$rows$x * root, y = (chain$rows$y - 0.5) / root)
  # With few terms, sweeps over a condensed design repay the cost of condensing it.
  if (ncol(rows$x) < min(chain$n, 1000)) {
    chain$gram <- crossprod(rows$x)
    products <- drop(crossprod(rows$x, rows$y))
    rows <- regression_rows(list(
      gram = rbind(cbind(chain$gram, products, deparse.level = 0), c(products, sum(rows$y^2)))
    ))
  }
  use_rows(chain, rows$x, rows$y)
}
