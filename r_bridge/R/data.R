# Python sends either the rows (x, y) or, when rows outnumber terms, only the Gram matrix of
# cbind(x, y). Any rows with those cross-products give the same Gaussian likelihood, so a
# Cholesky factor stands in for them and the fitters need only one code path.
regression_rows <- function(data) {
  if (is.null(data$gram)) {
    return(list(x = data$x, y = as.vector(data$y), n = data$n))
  }
  # Rules are often linearly dependent, which is all that chol() warns of here.
  root <- suppressWarnings(chol(data$gram, pivot = TRUE))
  root <- root[seq_len(attr(root, "rank")), order(attr(root, "pivot")), drop = FALSE]
  last <- ncol(root)
  list(x = root[, -last, drop = FALSE], y = root[, last], n = data$n)
}
