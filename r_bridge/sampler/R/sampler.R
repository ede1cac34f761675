# Draws of one chain, each in a column. Randomness comes from R's own stream.
#
# problem    The weighted Gaussian problem that the steps see: `gram`, `products` (X'Wy) and
#            `squares` (y'Wy), or else the rows `x` and `response`. `n` counts the observations.
#            Random intercepts add each cluster's sums: `cluster_x`, `cluster_y`, `cluster_weight`.
# likelihood `name` says which file of src/ it is, and the rest is what that file reads. With
#            `x` and a problem that has a `gram`, the problem only proposes and the likelihood
#            accepts. Without a `gram`, the likelihood makes the problem by data augmentation.
# prior      beta[j] ~ N(0, sigma2 * tau[group[j]]^2 * lambda[j]^2), times a wide Gaussian slab.
#            `group` is 0 for an unpenalized column, and `slab` is a precision in units of
#            1 / sigma2. `tau_range` has the two ends of each half-Cauchy tau, and `tau_scale`
#            their scales if those are not 1. The informative horseshoe adds `codata`, with a row
#            for each column, `source` and `kappa_prior`.
# control    `warmup`, `draws` and `thin`, and `n_leading`, how many terms are drawn jointly.
# start      Values of any of beta, lambda, tau, gamma, sigma2 and cluster_ratio.
#
# A matrix `x` is raw: its columns in single precision, which halves the memory that a sweep reads.
sample_posterior <- function(problem, likelihood, prior, control, start = list(),
                             progress = function(steps) NULL) {
  as_doubles <- function(values) lapply(values, function(v) if (is.integer(v)) v + 0 else v)
  .Call(
    "sample_posterior", as_doubles(problem), as_doubles(likelihood), as_doubles(prior),
    as_doubles(control), as_doubles(start), progress,
    PACKAGE = "pyrulefitsampler"
  )
}

# One draw from PG(1, z) for each z.
polya_gamma <- function(z) {
  .Call("polya_gamma_draws", as.double(z), PACKAGE = "pyrulefitsampler")
}
