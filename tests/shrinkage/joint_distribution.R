# A check that a sweep leaves the joint distribution of parameters and data as it is.
#
# Parameters are drawn from the prior and data from the model, so the parameters are an exact
# draw from the posterior. After any number of correct sweeps they still are, however badly the
# chain mixes. Each statistic therefore has the same mean before and after, and since the
# replicates are independent, the paired z-scores are standard normal.
#
# joint_cases.R has the likelihoods, and the routes by which the sampler takes them.

sweep_from <- function(state, inputs, prior, n_sweeps) {
  # So few leading terms that sometimes too many join, and pairs within and across the groups.
  control <- list(
    warmup = 0, draws = 1, thin = n_sweeps, n_leading = 2.5, swapping_strength = 0.5,
    pairs = c(1, 2, 2, 4, 4, 5, 3, 6, 6, 7)
  )
  sampler <- asNamespace("pyrulefitsampler")
  fit <- sampler$sample_posterior(inputs$problem, inputs$likelihood, prior, control, state)
  fit$lambda <- fit$last_lambda
  lapply(fit[names(state)], drop)
}

# `own_sd` has the prior SD of each further coefficient.
test_prior <- function(informative, n_outputs, own_sd) {
  for_all <- function(values, own) c(rep(values, n_outputs), own)
  prior <- list(slab = for_all(c(0.5, 0.2, 0.4, 0.2, 0.3, 0.2, 0.4, 0.2), own_sd^-2))
  if (!informative) {
    group <- for_all(c(0, 1, 1, 1, 2, 2, 2, 2), 0 * own_sd)
    scales <- list(tau_range = c(0.1, 2, 0.1, 2), tau_scale = c(1, 0.3))
    return(c(prior, list(group = group), scales))
  }
  codata <- cbind(c(0, 0, 1, 1, 1, 0, 0, 0), c(0, 0, 0, 0, 0, 1, 1, 1), c(0, 0, 2:0, 0.4, 1:2) / 2)
  c(prior, list(
    group = for_all(c(0, rep(1, 7)), 0 * own_sd), tau_range = c(0, Inf),
    codata = apply(codata, 2, for_all, 0 * own_sd), source = c(1, 1, 2), kappa_prior = c(2, 4)
  ))
}

# Every cut and the slab are bare factors of the joint density, so a refusal starts all over.
draw_scales <- function(prior) {
  penalized <- prior$group > 0
  repeat {
    tau <- abs(rcauchy(max(prior$group), 0, c(prior$tau_scale, 1)))
    gamma <- numeric(0)
    lambda <- abs(rcauchy(length(penalized)))
    if (!is.null(prior$codata)) {
      kappa <- 1 / rgamma(max(prior$source), prior$kappa_prior[1], prior$kappa_prior[2])
      gamma <- rnorm(length(prior$source), 0, sqrt(kappa[prior$source]))
      lambda <- rcauchy(length(penalized), prior$codata %*% gamma)
    }
    lambda[!penalized] <- 1
    if (all(lambda > 0, tau >= prior$tau_range[1], tau <= prior$tau_range[2])) {
      return(list(tau = tau, gamma = gamma, lambda = lambda))
    }
  }
}

draw_state <- function(prior, case) {
  free <- prior$group == 0
  repeat {
    state <- draw_scales(prior)
    spread <- ifelse(free, 1 / sqrt(prior$slab), c(1, state$tau)[prior$group + 1] * state$lambda)
    unit_beta <- rnorm(length(free), 0, spread)
    is_allowed <- is.null(case$allows) || case$allows(unit_beta)
    if (is_allowed && runif(1) < exp(-sum((prior$slab * unit_beta^2)[!free]) / 2)) break
  }
  # An unpenalized coefficient has only the slab, which integrates to a multiple of sigma.
  noise <- case$sigma_prior
  sigma2 <- if (is.null(noise)) 1 else 1 / rgamma(1, noise[1] - sum(free) / 2, noise[2])
  state <- c(state, list(beta = sqrt(sigma2) * unit_beta, sigma2 = sigma2))
  if (isTRUE(case$is_clustered)) state$cluster_ratio <- rcauchy(1)^2
  state
}

statistics <- function(state, data, prior, case) {
  penalized <- prior$group > 0
  tau <- state$tau[prior$group[penalized]]
  lambda <- state$lambda[penalized]
  unit_beta <- state$beta[penalized] / sqrt(state$sigma2)
  c(
    beta = state$beta, lambda = lambda, tau = state$tau, gamma = state$gamma,
    sigma2 = if (!is.null(case$sigma_prior)) state$sigma2, cluster_ratio = state$cluster_ratio,
    misfit = case$misfit(data, state$beta) / state$sigma2,
    typical_lambda = mean(log(lambda)), typical_sd = mean(log(tau * lambda)),
    typical_beta = mean(log(abs(unit_beta))), prior_energy = sum((unit_beta / tau / lambda)^2),
    slab_energy = sum(prior$slab * state$beta^2) / state$sigma2,
    gamma_size = if (length(state$gamma) > 0) sum(state$gamma^2),
    codata_misfit = if (length(state$gamma) > 0) {
      sum(log1p((lambda - (prior$codata %*% state$gamma)[penalized])^2))
    }
  )
}

# Ranks tame the Cauchy tails. Their distance from the middle shows a change in spread.
paired_z <- function(before, after) {
  ranks <- matrix(rank(c(before, after)), ncol = 2) / (2 * length(before))
  scores <- list(location = ranks, spread = abs(ranks - 0.5))
  z <- vapply(scores, function(score) {
    change <- score[, 2] - score[, 1]
    mean(change) / sd(change) * sqrt(length(change))
  }, 0)
  c(z, share_moved = mean(before != after))
}

joint_z_scores <- function(case, informative, n_replicates, n_sweeps = 20) {
  prior <- test_prior(informative, max(1, case$n_outputs), as.numeric(case$own_sd))
  # Correlated columns of unequal size give both strong and weak terms.
  x <- matrix(rnorm(case$n_rows * 7), case$n_rows) + rnorm(case$n_rows)
  x <- cbind(1, x * rep(c(1, 0.3, 0.6, 0.2, 1, 0.4, 0.2), each = case$n_rows))
  pairs <- replicate(n_replicates, {
    state <- draw_state(prior, case)
    data <- case$simulate(x, state)
    moved <- sweep_from(state, case$inputs(data), prior, n_sweeps)
    cbind(statistics(state, data, prior, case), statistics(moved, data, prior, case))
  })
  apply(pairs, 1, function(pair) paired_z(pair[1, ], pair[2, ]))
}
