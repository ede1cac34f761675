# Functions that the bridge's tests load into workers, beside the real ones.

evaluate <- function(code, ...) {
  eval(parse(text = code), list(...), environment(evaluate))
}

process_id <- function() {
  list(pid = Sys.getpid())
}

# Report the process id, then spend seconds at a time in BLAS calls, where R checks for nothing.
hang_in_blas <- function(size = 6000L) {
  x <- matrix(0.5, size, size)
  report_progress(Sys.getpid())
  repeat x %*% x
}

# Return only when `count` workers are inside this function at once.
meet <- function(folder, count) {
  file.create(file.path(folder, Sys.getpid()))
  for (attempt in 1:6000) {
    if (length(dir(folder)) >= count) {
      return(list(pid = Sys.getpid(), draws = rnorm(3L)))
    }
    Sys.sleep(0.01)
  }
  stop("The other workers never came.")
}
