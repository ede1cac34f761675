# The Gibbs and Metropolis steps for lambda, tau and sigma2.

# The log density of log(tau).
log_tau_prior <- function(tau, range) {
  if (any(tau < range[1, ] | tau > range[2, ])) -Inf else sum(log(tau) - log1p(tau^2))
}

accepts <- function(log_ratio) {
  isTRUE(log(runif(1)) < log_ratio)
}

# Given thousands of weak coefficients, tau can hardly move. The data say little about them, so
# scaling them and tau by one factor takes long steps.
rescale_weak_terms <- function(chain, leading, strength) {
  is_strong <- strength[leading$columns] > 1
  held <- chain$beta[leading$columns] * is_strong * chain$in_group[leading$columns, , drop = FALSE]
  weak_fits <- chain$fits - leading$x %*% held
  strong <- leading$columns[is_strong]
  for (g in seq_along(chain$members)) {
    is_held <- chain$members[[g]] %in% strong
    weak <- chain$members[[g]][!is_held]
    factor <- draw_common_factor(chain, g, weak, chain$members[[g]][is_held], weak_fits[, g])
    chain$tau[g] <- factor * chain$tau[g]
    chain$beta[weak] <- factor * chain$beta[weak]
    chain$residual <- chain$residual - (factor - 1) * weak_fits[, g]
    chain$fits[, g] <- chain$fits[, g] + (factor - 1) * weak_fits[, g]
  }
}

draw_common_factor <- function(chain, g, weak, strong, weak_fit) {
  tau <- chain$tau[g]
  range <- chain$tau_range[, g, drop = FALSE]
  linear <- sum(weak_fit * (chain$residual + weak_fit)) / chain$sigma2
  quadratic <- (sum(weak_fit^2) + sum(chain$slab[weak] * chain$beta[weak]^2)) / (2 * chain$sigma2)
  held <- sum((chain$beta[strong] / chain$lambda[strong])^2) / (2 * chain$sigma2 * tau^2)
  log_density <- function(factor) {
    log_tau_prior(factor * tau, range) - length(strong) * log(factor) - held / factor^2 +
      linear * factor - quadratic * factor^2
  }
  factor <- 1
  current <- log_density(factor)
  steps <- exp(rnorm(3) * 2 / sqrt(1 + 2 * length(strong) + length(weak) / 20))
  thresholds <- log(runif(3))
  for (k in seq_along(steps)) {
    proposed <- log_density(factor * steps[k])
    if (thresholds[k] < proposed - current) {
      factor <- factor * steps[k]
      current <- proposed
    }
  }
  factor
}

# The likelihood of lambda is exp(-energy / lambda^2) / lambda.
local_energy <- function(chain) {
  columns <- chain$penalized
  (chain$beta[columns] / chain$tau[chain$group[columns]])^2 / (2 * chain$sigma2)
}

# A half-Cauchy is a mixture under which 1 / lambda^2 and its auxiliary variable are both
# exponential (Makalic and Schmidt, 2016).
draw_local_scales <- function(chain) {
  energy <- local_energy(chain)
  size <- length(energy)
  inverse <- 1 / chain$lambda[chain$penalized]^2
  for (repeated in 1:2) {
    inverse <- -log(runif(size)) / (energy - log(runif(size)) / (1 + inverse))
  }
  chain$lambda[chain$penalized] <- 1 / sqrt(inverse)
}

draw_global_scales <- function(chain) {
  energy <- drop((chain$beta / chain$lambda)^2 %*% chain$in_group) / (2 * chain$sigma2)
  size <- length(energy)
  auxiliary <- rexp(size, 1 + 1 / chain$tau^2)
  tau <- 1 / sqrt(rgamma(size, (lengths(chain$members) + 1) / 2, energy + auxiliary))
  # Refusing a draw outside the range is a Metropolis step for the cut distribution.
  inside <- tau >= chain$tau_range[1, ] & tau <= chain$tau_range[2, ]
  chain$tau[inside] <- tau[inside]
}

draw_noise <- function(chain) {
  shape <- chain$sigma_prior[1] + chain$n / 2
  rate <- chain$sigma_prior[2] + (sum(chain$residual^2) + sum(chain$slab * chain$beta^2)) / 2
  energy <- sum(local_energy(chain) / chain$lambda[chain$penalized]^2) * chain$sigma2
  chain$sigma2 <- 1 / rgamma(1, shape + length(chain$penalized) / 2, rate + energy)
  # With more terms than rows the prior pins sigma * tau, so move along that ridge too.
  sigma2 <- 1 / rgamma(1, shape, rate)
  tau <- chain$tau * sqrt(chain$sigma2 / sigma2)
  if (accepts(log_tau_prior(tau, chain$tau_range) - log_tau_prior(chain$tau, chain$tau_range))) {
    chain$sigma2 <- sigma2
    chain$tau <- tau
  }
}
