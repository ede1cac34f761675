# Each likelihood and route for joint_distribution.R: how its data arise, and what the sampler gets.

as_floats <- function(x) writeBin(as.vector(x), raw(), size = 4)

rows_of <- function(name, y, n_outputs = 1) {
  list(name = name, y = y, n_outputs = n_outputs, weight = 1 + 0 * y, offset = offset_of(y))
}

offset_of <- function(y) seq(-0.3, 0.3, length.out = length(y))

with_intercepts <- function(x, state) {
  data <- list(x = x, fit = drop(x %*% state$beta))
  if (is.null(state$cluster_ratio)) {
    return(data)
  }
  data$cluster <- rep_len(c(1, 2, 2, 3, 3, 3), nrow(x))
  data$intercepts <- rnorm(3, 0, sqrt(state$cluster_ratio * state$sigma2))
  data$fit <- data$fit + data$intercepts[data$cluster]
  data
}

gaussian_case <- function(n_rows, is_clustered = FALSE) {
  list(
    n_rows = n_rows, is_clustered = is_clustered, sigma_prior = c(3, 2),
    simulate = function(x, state) {
      data <- with_intercepts(x, state)
      c(data, list(y = rnorm(n_rows, data$fit, sqrt(state$sigma2))))
    },
    misfit = function(data, beta) sum((data$y - data$x %*% beta)^2),
    inputs = function(data) {
      x <- data$x
      y <- data$y
      problem <- if (n_rows > ncol(x)) {
        list(gram = crossprod(x), products = crossprod(x, y), squares = sum(y^2))
      } else {
        list(x = as_floats(x), response = y)
      }
      if (is_clustered) {
        sums <- lapply(list(x, y, 1 + 0 * y), rowsum, data$cluster)
        problem[c("cluster_x", "cluster_y", "cluster_weight")] <- sums
      }
      likelihood <- list(name = "gaussian", sigma_prior = c(3, 2))
      list(problem = c(problem, n = n_rows), likelihood = likelihood)
    }
  )
}

binomial_case <- function(inputs, is_clustered = FALSE) {
  list(
    n_rows = 12, is_clustered = is_clustered, inputs = inputs,
    simulate = function(x, state) {
      data <- with_intercepts(x, state)
      c(data, list(y = rbinom(12, 1, plogis(data$fit + offset_of(data$fit)))))
    },
    misfit = function(data, beta) -sum(plogis((2 * data$y - 1) * data$x %*% beta, log.p = TRUE))
  )
}

augmented <- function(data) {
  problem <- list(n = 12, x = as_floats(data$x), response = 0 * data$y)
  likelihood <- rows_of("binomial", data$y)
  if (!is.null(data$cluster)) {
    # The first weights are drawn given the intercepts, which a huge weight sets to the true ones.
    problem <- c(problem, list(cluster_weight = rep(1e18, 3), cluster_y = 1e18 * data$intercepts))
    likelihood$cluster <- data$cluster - 1
  }
  list(problem = problem, likelihood = likelihood)
}

# A crude expansion, so that only a right correction can give the right posterior.
corrected <- function(x, likelihood, pull, information, n_own = 0) {
  size <- ncol(x) * likelihood$n_outputs
  gram <- diag(size + n_own)
  gram[1:size, 1:size] <- information * diag(likelihood$n_outputs) %x% crossprod(x)
  list(
    problem = list(n = 0, gram = gram, products = c(crossprod(x, pull), numeric(n_own)), squares = 0),
    likelihood = c(likelihood, list(x = as_floats(x), n_columns = ncol(x), n_own = n_own))
  )
}

cases <- list(
  gaussian_rows = gaussian_case(5),
  gaussian_gram = gaussian_case(12),
  gaussian_rows_clustered = gaussian_case(6, is_clustered = TRUE),
  gaussian_gram_clustered = gaussian_case(12, is_clustered = TRUE),
  binomial_augmented = binomial_case(augmented),
  binomial_augmented_clustered = binomial_case(augmented, is_clustered = TRUE),
  binomial_corrected = binomial_case(function(data) {
    corrected(data$x, rows_of("binomial", data$y), data$y - 0.5, 0.25)
  })
)
