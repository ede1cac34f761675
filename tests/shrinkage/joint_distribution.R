# A check that a sweep leaves the joint distribution of parameters and data as it is.
#
# Parameters are drawn from the prior and data from the model, so the parameters are an exact
# draw from the posterior. After any number of correct sweeps they still are, however badly the
# chain mixes. Each statistic therefore has the same mean before and after, and since the
# replicates are independent, the paired z-scores are standard normal.

# The only function that knows the sampler's internals.
sweep_from <- function(state, data, prior, binary, n_sweeps) {
  rows <- regression_rows(data)
  chain <- new_chain(rows, prior, binary, block_size = 2, n_leading = 3)
  list2env(state, chain)
  use_rows(chain, rows$x, rows$y)
  for (step in seq_len(n_sweeps)) sweep_chain(chain)
  mget(names(state), chain)
}

test_prior <- function(informative) {
  slab <- c(0.5, 0.02, 0.1, 0.02, 0.05, 0.02, 0.1, 0.02)
  prior <- list(slab = slab, sigma_prior = c(3, 2))
  if (!informative) {
    return(c(prior, list(group = c(0, 1, 1, 1, 2, 2, 2, 2), tau_range = c(0.1, 2))))
  }
  codata <- cbind(c(0, 1, 1, 1, 0, 0, 0), c(0, 0, 0, 0, 1, 1, 1), c(0, 1, 0.5, 0, 0.2, 0.5, 1))
  c(prior, list(
    group = c(0, rep(1, 7)), tau_range = c(0, Inf),
    codata = codata, source = c(1, 1, 2), kappa_prior = c(2, 4)
  ))
}

# Every cut and the slab are bare factors of the joint density, so a refusal starts all over.
draw_scales <- function(prior) {
  size <- sum(prior$group > 0)
  repeat {
    tau <- abs(rcauchy(max(prior$group)))
    gamma <- numeric(0)
    lambda <- abs(rcauchy(size))
    if (!is.null(prior$codata)) {
      kappa <- 1 / rgamma(max(prior$source), prior$kappa_prior[1], prior$kappa_prior[2])
      gamma <- rnorm(length(prior$source), 0, sqrt(kappa[prior$source]))
      lambda <- rcauchy(size, prior$codata %*% gamma)
    }
    if (all(lambda > 0, tau >= prior$tau_range[1], tau <= prior$tau_range[2])) {
      lambda <- replace(rep(1, length(prior$group)), prior$group > 0, lambda)
      return(list(tau = tau, gamma = gamma, lambda = lambda))
    }
  }
}

draw_state <- function(prior, binary) {
  free <- prior$group == 0
  repeat {
    state <- draw_scales(prior)
    spread <- ifelse(free, 1 / sqrt(prior$slab), c(1, state$tau)[prior$group + 1] * state$lambda)
    unit_beta <- rnorm(length(free), 0, spread)
    if (runif(1) < exp(-sum((prior$slab * unit_beta^2)[!free]) / 2)) break
  }
  # An unpenalized coefficient has only the slab, which integrates to a multiple of sigma.
  shape <- prior$sigma_prior[1] - sum(free) / 2
  sigma2 <- if (binary) 1 else 1 / rgamma(1, shape, prior$sigma_prior[2])
  c(state, list(beta = sqrt(sigma2) * unit_beta, sigma2 = sigma2))
}

draw_data <- function(x, state, binary) {
  fit <- drop(x %*% state$beta)
  n <- nrow(x)
  y <- if (binary) rbinom(n, 1, plogis(fit)) else rnorm(n, fit, sqrt(state$sigma2))
  as_gram <- !binary && n > ncol(x)
  list(x = x, y = y, n = n, gram = if (as_gram) unname(crossprod(cbind(x, y))))
}

statistics <- function(state, data, prior, binary) {
  fit <- drop(data$x %*% state$beta)
  penalized <- prior$group > 0
  tau <- state$tau[prior$group[penalized]]
  lambda <- state$lambda[penalized]
  unit_beta <- state$beta[penalized] / sqrt(state$sigma2)
  misfit <- if (binary) -plogis((2 * data$y - 1) * fit, log.p = TRUE) else (data$y - fit)^2
  c(
    beta = state$beta, lambda = lambda, tau = state$tau, gamma = state$gamma,
    sigma2 = if (!binary) state$sigma2, misfit = sum(misfit) / state$sigma2,
    typical_lambda = mean(log(lambda)), typical_sd = mean(log(tau * lambda)),
    typical_beta = mean(log(abs(unit_beta))), prior_energy = sum((unit_beta / tau / lambda)^2),
    slab_energy = sum(prior$slab * state$beta^2) / state$sigma2,
    gamma_size = if (length(state$gamma) > 0) sum(state$gamma^2),
    codata_misfit = if (length(state$gamma) > 0) {
      sum(log1p((lambda - prior$codata %*% state$gamma)^2))
    }
  )
}

# Ranks tame the Cauchy tails. Their distance from the middle shows a change in spread.
paired_z <- function(before, after) {
  ranks <- matrix(rank(c(before, after)), ncol = 2) / (2 * length(before))
  scores <- list(location = ranks, spread = abs(ranks - 0.5))
  vapply(scores, function(score) {
    change <- score[, 2] - score[, 1]
    mean(change) / sd(change) * sqrt(length(change))
  }, 0)
}

joint_z_scores <- function(informative, binary, n_rows, n_replicates, n_sweeps = 4) {
  prior <- test_prior(informative)
  # Correlated columns of unequal size give both strong and weak terms.
  x <- matrix(rnorm(n_rows * 7), n_rows) + rnorm(n_rows)
  x <- cbind(1, x * rep(c(1, 0.3, 0.6, 0.2, 1, 0.4, 0.2), each = n_rows))
  pairs <- replicate(n_replicates, {
    state <- draw_state(prior, binary)
    data <- draw_data(x, state, binary)
    moved <- sweep_from(state, data, prior, binary, n_sweeps)
    cbind(statistics(state, data, prior, binary), statistics(moved, data, prior, binary))
  })
  apply(pairs, 1, function(pair) paired_z(pair[1, ], pair[2, ]))
}
