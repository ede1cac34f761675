# The way in to the compiled sampler, which r_bridge/sampler/R/sampler.R describes.

# `library` holds the bytes of a path, since text that is not ASCII does not cross the bridge.
load_sampler <- function(library) {
  loadNamespace("pyrulefitsampler", lib.loc = rawToChar(library))
}

fit_gibbs <- function(library, problem, likelihood, prior, control, start = list()) {
  sampler <- load_sampler(library)
  sampler$sample_posterior(problem, likelihood, prior, control, start, progress = report_progress)
}
