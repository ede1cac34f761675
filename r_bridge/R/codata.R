# The local scales of the informative horseshoe (Busatto and van de Wiel, 2023).
#
# lambda[j] is Cauchy with location codata[j, ] %*% gamma and scale 1, cut to positive values and
# not renormalised. The columns of source d have gamma ~ N(0, kappa[d]), and kappa[d] is inverse
# gamma with the shape and rate in `kappa_prior`. `codata` has a row for each penalized column.

draw_informed_scales <- function(chain) {
  draw_located_scales(chain)
  draw_codata_weights(chain)
  # Given lambda, gamma can hardly move; these two steps carry lambda along. The first follows
  # the ridge on which gamma grows as tau shrinks.
  factor <- exp(rnorm(1) * 10^runif(1, -1.5, 0))
  try_weights(chain, chain$gamma * factor, chain$tau / factor, length(chain$gamma) * log(factor))
  gamma <- chain$gamma
  moved <- sample.int(length(gamma), 1)
  gamma[moved] <- gamma[moved] + rnorm(1) * chain$gamma_step * 10^runif(1, -2, 0)
  try_weights(chain, gamma, chain$tau, 0)
}

# Pi times the Cauchy probability of exceeding `value`.
tail_angle <- function(value, location) {
  atan2(1, value - location)
}

scale_at_angle <- function(angle, location) {
  pmax(location + 1 / tan(angle), 1e-12)
}

log_scale_likelihood <- function(lambda, energy) {
  -log(lambda) - energy / lambda^2
}

# A proposal from the prior suits weak terms, and a random walk in log(lambda) strong ones.
draw_located_scales <- function(chain) {
  energy <- local_energy(chain)
  size <- length(energy)
  location <- drop(chain$codata %*% chain$gamma)
  lambda <- chain$lambda[chain$penalized]

  proposal <- scale_at_angle(runif(size) * tail_angle(0, location), location)
  ratio <- lambda / proposal * exp(energy * (1 / lambda^2 - 1 / proposal^2))
  taken <- which(runif(size) < ratio)
  lambda[taken] <- proposal[taken]

  proposal <- lambda * exp(runif(size, -3, 3))
  ratio <- (1 + (lambda - location)^2) / (1 + (proposal - location)^2) *
    exp(energy * (1 / lambda^2 - 1 / proposal^2))
  taken <- which(runif(size) < ratio)
  lambda[taken] <- proposal[taken]
  chain$lambda[chain$penalized] <- lambda
}

kappa_posterior <- function(chain, gamma) {
  list(
    shape = chain$kappa_prior[1] + tabulate(chain$source) / 2,
    rate = chain$kappa_prior[2] + drop(rowsum(gamma^2, chain$source)) / 2
  )
}

# A Cauchy is a normal with a gamma-distributed precision, which makes gamma a regression.
draw_codata_weights <- function(chain) {
  lambda <- chain$lambda[chain$penalized]
  residual <- lambda - drop(chain$codata %*% chain$gamma)
  root <- sqrt(-2 * log(runif(length(lambda))) / (1 + residual^2))
  kappa <- kappa_posterior(chain, chain$gamma)
  precision <- rgamma(length(kappa$shape), kappa$shape, kappa$rate)[chain$source]
  weighted <- chain$codata * root
  change <- draw_change(weighted, crossprod(weighted), chain$gamma, precision, residual * root, 1)
  chain$gamma <- chain$gamma + drop(change)
}

# A Metropolis step in which each lambda keeps its quantile, with kappa integrated out.
try_weights <- function(chain, gamma, tau, log_jacobian) {
  log_prior <- function(gamma, tau, mass) {
    kappa <- kappa_posterior(chain, gamma)
    sum(log(mass)) - sum(kappa$shape * log(kappa$rate)) + log_tau_prior(tau, chain$tau_range)
  }
  old_lambda <- chain$lambda[chain$penalized]
  old_location <- drop(chain$codata %*% chain$gamma)
  location <- drop(chain$codata %*% gamma)
  old_mass <- tail_angle(0, old_location)
  mass <- tail_angle(0, location)
  lambda <- scale_at_angle(tail_angle(old_lambda, old_location) / old_mass * mass, location)
  energy <- local_energy(chain)
  log_ratio <- log_jacobian +
    log_prior(gamma, tau, mass) - log_prior(chain$gamma, chain$tau, old_mass) +
    sum(log_scale_likelihood(lambda * tau / chain$tau, energy)) -
    sum(log_scale_likelihood(old_lambda, energy))
  if (accepts(log_ratio)) {
    chain$gamma <- gamma
    chain$tau <- tau
    chain$lambda[chain$penalized] <- lambda
  }
}
