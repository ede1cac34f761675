# The Gibbs steps for the coefficients. They keep `residual` and `fits`, the fitted values of
# each group's terms, up to date, so that a sweep costs two passes over x.

cut_blocks <- function(group, block_size) {
  pieces <- lapply(split(seq_along(group), group), function(columns) {
    n_blocks <- ceiling(length(columns) / block_size)
    split(columns, ceiling(seq_along(columns) * n_blocks / length(columns)))
  })
  unname(unlist(pieces, recursive = FALSE))
}

use_rows <- function(chain, x, y) {
  chain$x <- x
  chain$block_x <- lapply(chain$blocks, function(columns) x[, columns, drop = FALSE])
  chain$block_gram <- lapply(chain$block_x, crossprod)
  chain$fits <- x %*% (chain$beta * chain$in_group)
  chain$residual <- y - drop(x %*% chain$beta)
}

prior_precision <- function(chain) {
  chain$slab + 1 / (c(Inf, chain$tau)[chain$group + 1] * chain$lambda)^2
}

# How far some coefficients move in a draw from their Gaussian conditional.
draw_change <- function(x, gram, beta, precision, residual, sigma) {
  size <- length(beta)
  diagonal <- seq.int(1, size * size, size + 1)
  gram[diagonal] <- gram[diagonal] + precision
  root <- chol.default(gram)
  gradient <- crossprod(x, residual) - precision * beta
  backsolve(root, backsolve(root, gradient, size, transpose = TRUE) + sigma * rnorm(size), size)
}

draw_blocks <- function(chain, precision) {
  beta <- chain$beta
  residual <- chain$residual
  sigma <- sqrt(chain$sigma2)
  groups <- chain$group[vapply(chain$blocks, `[`, 0L, 1)]
  for (g in unique(groups)) {
    before <- residual
    for (b in which(groups == g)) {
      columns <- chain$blocks[[b]]
      x <- chain$block_x[[b]]
      gram <- chain$block_gram[[b]]
      change <- draw_change(x, gram, beta[columns], precision[columns], residual, sigma)
      beta[columns] <- beta[columns] + change
      residual <- residual - x %*% change
    }
    if (g > 0) chain$fits[, g] <- chain$fits[, g] + before - residual
  }
  chain$beta <- beta
  chain$residual <- drop(residual)
}

typical_log_lambda <- function(chain) {
  drop(log(chain$lambda) %*% chain$in_group) / lengths(chain$members)
}

# About the ratio of a term's prior variance to its sampling variance. It depends on neither
# beta nor tau, so the steps that change those may choose their terms by it.
term_strength <- function(chain) {
  tau <- exp(chain$log_typical_sd - typical_log_lambda(chain))
  (c(Inf, tau)[chain$group + 1] * chain$lambda)^2 * chain$column_size
}

# Strong terms are correlated across blocks, so they are drawn again together.
draw_leading <- function(chain, precision, strength) {
  columns <- order(strength, decreasing = TRUE, method = "radix")[seq_len(chain$n_leading)]
  x <- chain$x[, columns, drop = FALSE]
  gram <- if (is.null(chain$gram)) crossprod(x) else chain$gram[columns, columns, drop = FALSE]
  change <- drop(draw_change(
    x, gram, chain$beta[columns], precision[columns], chain$residual, sqrt(chain$sigma2)
  ))
  chain$beta[columns] <- chain$beta[columns] + change
  chain$residual <- chain$residual - drop(x %*% change)
  chain$fits <- chain$fits + x %*% (change * chain$in_group[columns, , drop = FALSE])
  list(columns = columns, x = x)
}
