# Facts about this R, for `pyrulefit doctor`.

# Each package's version and folder, or else why it cannot be used and the cure.
doctor_package <- function(package) {
  tryCatch(
    {
      need_package(package)
      list(version = format(packageVersion(package)), folder = dirname(find.package(package)))
    },
    error = function(failure) {
      list(problem = conditionMessage(failure), installed = nzchar(system.file(package = package)))
    }
  )
}

doctor_session <- function() {
  list(version = format(getRversion()), libraries = .libPaths(), blas = extSoftVersion()[["BLAS"]])
}

# The speed of a matrix product, in billions of operations per second of CPU time.
# CPU time, because a busy machine must not pass for a slow BLAS.
doctor_blas_speed <- function(size = 500L, seconds = 0.2) {
  cpu_time <- function() sum(proc.time()[c("user.self", "sys.self")])
  x <- matrix(runif(size^2), size)
  products <- 0L
  start <- cpu_time()
  while (cpu_time() - start < seconds) {
    x %*% x
    products <- products + 1L
  }
  list(gflops = 2 * size^3 * products / (cpu_time() - start) / 1e9)
}

doctor_sampler <- function(library) {
  list(draw = load_sampler(library)$polya_gamma(0))
}
