# Moments of the densities whose log is that of `log_density` below, less log(lambda), by the
# trapezoid rule in log(lambda). There each has one mode and tails that fall doubly
# exponentially, so the rule converges geometrically.
scale_moments <- function(energy, quadratic, linear, n_points = 129) {
  log_density <- function(lambda) -energy / lambda^2 - (quadratic * lambda - linear) * lambda
  is_rising <- function(lambda) 2 * energy / lambda^2 > (2 * quadratic * lambda - linear) * lambda
  mode <- bisect_log(is_rising, rep(-60, length(energy)), 60)
  peak <- log_density(exp(mode))
  has_mass <- function(lambda) log_density(lambda) > peak - 45
  lower <- bisect_log(has_mass, mode, -60)
  step <- (bisect_log(has_mass, mode, 60) - lower) / (n_points - 1)

  lambda <- exp(lower + outer(step, seq_len(n_points) - 1))
  density <- exp(log_density(lambda) - peak)
  total <- rowSums(density)
  list(
    log_normaliser = peak + log(total * step), mean = rowSums(density * lambda) / total,
    square = rowSums(density * lambda^2) / total,
    inverse_square = rowSums(density / lambda^2) / total
  )
}

# The log of the point where `holds` turns false, between the logs `inside` and `outside`.
bisect_log <- function(holds, inside, outside) {
  step <- outside - inside
  for (halving in 1:24) {
    step <- step / 2
    inside <- inside + step * holds(exp(inside + step))
  }
  inside
}
