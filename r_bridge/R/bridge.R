# R's side of the bridge: what the worker calls, and two services for the fitters.

# The worker fills this in when it starts.
bridge_state <- new.env()

# Add `steps` to the progress of the Python caller.
report_progress <- function(steps = 1L) {
  stopifnot(is.numeric(steps), length(steps) == 1L, is.finite(steps))
  .External(".Python", bridge_state$send_progress, as.integer(steps))
  invisible(NULL)
}

# Load a package's namespace, or stop with the cure. `hint` says how to get a missing package.
need_package <- function(package, hint = install_hint(package)) {
  tryCatch(loadNamespace(package), error = function(failure) {
    folder <- system.file(package = package)
    problem <- if (nzchar(folder)) {
      sprintf("in %s does not load: %s. %s", folder, conditionMessage(failure), repair_hint(folder))
    } else {
      paste("is not installed.", hint)
    }
    stop(sprintf("The R package '%s' %s", package, problem), call. = FALSE)
  })
  invisible(NULL)
}

repair_hint <- function(folder) {
  if (bridge_state$runtime == "private" && dirname(folder) == normalizePath(.Library)) {
    "Run `pyrulefit install-r --rebuild`."
  } else {
    sprintf("Install it again, with its dependencies, using the R in %s.", R.home())
  }
}

install_hint <- function(package) {
  if (bridge_state$runtime == "private") {
    sprintf("Run `pyrulefit install-r --with r-%s`.", tolower(package))
  } else {
    sprintf("Run `install.packages(\"%s\")` in R.", package)
  }
}

bridge_start <- function(runtime, send_progress) {
  bridge_state$runtime <- runtime
  bridge_state$send_progress <- send_progress
  # The worker starts R with few packages, to be quick. Attach what a script would have.
  for (package in c("methods", "datasets", "grDevices", "graphics", "stats")) {
    library(package, character.only = TRUE)
  }
}

# Run one call. Errors and warnings come back as data, since rpy2 would lose them.
bridge_call <- function(name, arguments, seed) {
  warnings <- character()
  keep_warning <- function(condition) {
    warnings <<- union(warnings, conditionMessage(condition))
    tryInvokeRestart("muffleWarning")
  }
  outcome <- tryCatch(
    withCallingHandlers(
      list(error = character(), values = bridge_evaluate(name, arguments, seed)),
      warning = keep_warning
    ),
    error = function(failure) list(error = conditionMessage(failure), values = list())
  )
  list(outcome$error, warnings, as.character(names(outcome$values)), outcome$values)
}

bridge_evaluate <- function(name, arguments, seed) {
  # With no seed this draws a new one, so that a call never continues an earlier call's stream.
  set.seed(seed, kind = "default", normal.kind = "default", sample.kind = "default")
  # Pass symbols. do.call() would put the data in the call, for R to deparse in any message.
  symbols <- sapply(names(arguments), as.name, simplify = FALSE)
  scope <- list2env(arguments, parent = environment(bridge_call))
  values <- eval(as.call(c(as.name(name), symbols)), scope)
  if (!is.list(values) || sum(nzchar(unique(names(values)))) != length(values)) {
    stop(sprintf("%s() must return a list with a distinct name for each element.", name))
  }
  Map(bridge_flatten, values, names(values))
}

# One result as list(type, shape, flat values).
bridge_flatten <- function(value, name) {
  if (!(is.numeric(value) || is.logical(value) || is.character(value))) {
    stop(sprintf(
      "The result '%s' is of class %s, not numeric, logical or character.", name, class(value)[1L]
    ))
  }
  shape <- if (is.null(dim(value))) length(value) else dim(value)
  value <- as.vector(value)
  if (!is.double(value) && anyNA(value)) {
    if (is.character(value)) {
      stop(sprintf("The result '%s' has a missing string.", name))
    }
    # Among NumPy's types, only floats can be missing.
    value <- as.double(value)
  }
  list(typeof(value), as.double(shape), value)
}
