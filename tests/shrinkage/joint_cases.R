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
  gram[1:size, 1:size] <- diag(likelihood$n_outputs) %x% crossprod(x, information * x)
  products <- c(crossprod(x, pull), numeric(n_own))
  list(
    problem = list(n = 0, gram = gram, products = products, squares = 0),
    likelihood = c(likelihood, list(x = as_floats(x), n_columns = ncol(x), n_own = n_own))
  )
}

# Exposures serve as weights: a count over its exposure has the weighted Poisson likelihood.
poisson_case <- function() {
  exposure <- rep(c(0.5, 1, 2), 4)
  list(
    n_rows = 12,
    simulate = function(x, state) {
      rate <- exp(drop(x %*% state$beta) + offset_of(exposure))
      list(x = x, y = rpois(12, exposure * rate) / exposure)
    },
    misfit = function(data, beta) sum(abs(log(data$y + 0.5) - data$x %*% beta)),
    inputs = function(data) {
      rows <- modifyList(rows_of("poisson", data$y), list(weight = exposure))
      information <- exposure * (data$y + 0.5)
      corrected(data$x, rows, information * log(data$y + 0.5), information)
    }
  )
}

negative_binomial_case <- function() {
  list(
    n_rows = 12, own_sd = 0.8,
    simulate = function(x, state) {
      rate <- exp(drop(x %*% state$beta[1:8]) + offset_of(1:12))
      list(x = x, y = rnbinom(12, size = 1 / (state$beta[9]^2 + 1e-6), mu = rate) + 0)
    },
    misfit = function(data, beta) {
      rate <- exp(data$x %*% beta[1:8])
      -sum(dnbinom(data$y, size = 1 / (beta[9]^2 + 1e-6), mu = rate, log = TRUE))
    },
    inputs = function(data) {
      counts <- unique(data$y)
      rows <- rows_of("negative_binomial", data$y)
      rows <- c(rows, list(counts = counts, count_weights = tabulate(match(data$y, counts))))
      corrected(data$x, rows, 0.5 * log(data$y + 0.5), 0.5, n_own = 1)
    }
  )
}

# The prior of the three cut points is cut to where they are in order.
ordinal_case <- function() {
  list(
    n_rows = 12, own_sd = rep(1.5, 3), allows = function(beta) !is.unsorted(beta[9:11]),
    simulate = function(x, state) {
      latent <- rlogis(12, drop(x %*% state$beta[1:8]) + offset_of(1:12))
      list(x = x, y = findInterval(latent, state$beta[9:11]))
    },
    misfit = function(data, beta) {
      below <- function(k) plogis(c(-Inf, beta[9:11], Inf)[k] - data$x %*% beta[1:8])
      -sum(log(below(data$y + 2) - below(data$y + 1)))
    },
    inputs = function(data) {
      corrected(data$x, rows_of("ordinal", data$y), (data$y - 1.5) / 3, 0.25, n_own = 3)
    }
  )
}

multinomial_case <- function() {
  chances <- function(x, beta) {
    proportions(exp(cbind(0, x %*% matrix(beta, 8) + offset_of(1:12))), 1)
  }
  list(
    n_rows = 12, n_outputs = 2,
    simulate = function(x, state) {
      list(x = x, y = apply(chances(x, state$beta), 1, function(p) sample(0:2, 1, prob = p)))
    },
    misfit = function(data, beta) -sum(log(chances(data$x, beta)[cbind(1:12, data$y + 1)])),
    inputs = function(data) {
      corrected(data$x, rows_of("multinomial", data$y, 2), outer(data$y, 1:2, "==") - 1 / 3, 0.2)
    }
  )
}

# Without ties the partial likelihood is the probability of who fails in each slot, provided that
# entry and censoring do not depend on the coefficients. There are two strata of four slots each.
# Two rows of each enter late, and one is censored at random.
cox_case <- function() {
  entry <- rep(c(0, 4), each = 7) + c(0, 0, 0, 0, 0, 1, 2)
  at_risk <- function(exit, slot) which(entry <= slot & exit > slot)
  list(
    n_rows = 14,
    simulate = function(x, state) {
      hazard <- exp(drop(x %*% state$beta) + offset_of(entry))
      data <- list(x = x, exit = rep(c(4, 8), each = 7), events = numeric(8))
      for (slot in 0:7) {
        rows <- at_risk(data$exit, slot)
        data$events[slot + 1] <- event <- sample(rows, 1, prob = hazard[rows])
        data$exit[c(event, if (slot %% 4 == 1) sample(setdiff(rows, event), 1))] <- slot + 1
      }
      data
    },
    misfit = function(data, beta) {
      hazard <- exp(data$x %*% beta)
      totals <- vapply(0:7, function(slot) sum(hazard[at_risk(data$exit, slot)]), 0)
      -sum(log(hazard[data$events] / totals))
    },
    inputs = function(data) {
      rows <- c(rows_of("cox", data$exit), list(
        n_slots = 8, entry = entry, exit = data$exit, events = data$events - 1, slots = 0:7,
        fractions = numeric(8), tie_weights = rep(1, 8)
      ))
      corrected(data$x, rows, (1:14 %in% data$events) - 8 / 14, 0.2)
    }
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
  }),
  poisson = poisson_case(),
  negative_binomial = negative_binomial_case(),
  ordinal = ordinal_case(),
  multinomial = multinomial_case(),
  cox = cox_case()
)
