# The regression that matches each study. It reads a request in JSON from each line of its input,
# and answers in one line. Each term gets an estimate, and the half-widths of the narrowest and the
# widest 95% interval among the standard estimators that suit the study.

for (package in c("estimatr", "jsonlite", "lme4", "MASS", "nnet", "sandwich", "survey")) {
  loadNamespace(package)
}

# A fit is a list of its estimates and model-based errors, the rows' influence on the estimates,
# and a working linear regression: each row's information, and its residual where it has one.
fit_glm <- function(family, rows, x) {
  rows$x <- x
  formula <- y ~ x + offset(shift)
  environment(formula) <- environment()
  fit <- switch(family,
    gaussian = glm(formula, gaussian, rows, weights = rows$weight),
    binomial = glm(formula, quasibinomial, rows, weights = rows$weight),
    negative_binomial = MASS::glm.nb(formula, rows, weights = rows$weight),
    glm(formula, quasipoisson, rows, weights = rows$weight)
  )
  inverse <- summary(fit)$cov.unscaled
  residuals <- residuals(fit, "working")
  dispersion <- if (family %in% c("binomial", "negative_binomial")) 1 else summary(fit)$dispersion
  list(
    name = if (family == "negative_binomial") "glm.nb" else "glm",
    estimate = coef(fit)[-1], error = sqrt(dispersion * diag(inverse))[-1],
    influence = ((cbind(1, x) * fit$weights * residuals) %*% inverse)[, -1],
    information = fit$weights, residuals = residuals
  )
}

fit_ordinal <- function(rows, x) {
  fit <- MASS::polr(ordered(rows$y) ~ x, weights = rows$weight, Hess = TRUE)
  slopes <- seq_len(ncol(x))
  list(
    name = "polr", estimate = coef(fit), error = sqrt(diag(vcov(fit)))[slopes],
    influence = (sandwich::estfun(fit) %*% vcov(fit))[, slopes], information = rows$weight
  )
}

# The last of three classes against the first.
fit_multinomial <- function(rows, x) {
  fit <- nnet::multinom(
    factor(rows$y) ~ x,
    weights = rows$weight, trace = FALSE, reltol = 1e-12, maxit = 1000, Hess = TRUE
  )
  residuals <- rows$weight * residuals(fit)
  scores <- cbind(cbind(1, x) * residuals[, 2], cbind(1, x) * residuals[, 3])
  slopes <- ncol(x) + 2 + seq_len(ncol(x))
  list(
    name = "multinom", estimate = coef(fit)[2, -1], error = sqrt(diag(vcov(fit)))[slopes],
    influence = (scores %*% vcov(fit))[, slopes],
    information = rows$weight * fitted(fit)[, 3] * (1 - fitted(fit)[, 3])
  )
}

fit_cox <- function(rows, x) {
  if (is.null(rows$entry)) rows$entry <- 0
  fit <- survival::coxph(
    survival::Surv(rows$entry, rows$time, rows$event == 1) ~ x,
    weights = rows$weight, robust = FALSE, x = TRUE
  )
  list(
    name = "coxph", estimate = coef(fit), error = sqrt(diag(vcov(fit))),
    influence = residuals(fit, "dfbeta", weighted = TRUE),
    information = rows$weight * pmax((rows$event == 1) - residuals(fit), 1e-9)
  )
}

# What clogit fits. It cannot be called itself unless survival is attached.
fit_matched <- function(rows, x) {
  strata <- survival::strata # nolint: object_usage_linter. The formula uses it.
  rows$x <- x
  fit <- survival::coxph(
    survival::Surv(rep(1, nrow(x)), y) ~ x + offset(shift) + strata(unit), rows,
    ties = "exact"
  )
  list(name = "clogit", estimate = coef(fit), error = sqrt(diag(vcov(fit))))
}

# Bell and McCaffrey's CR2 errors and degrees of freedom, and their ratio to the plain sandwich's.
corrected <- function(response, design, units) {
  is_clustered <- anyDuplicated(units) > 0
  fit <- estimatr::lm_robust(response ~ 0 + design, clusters = units, se_type = "CR2")
  plain <- estimatr::lm_robust(response ~ 0 + design, clusters = units, se_type = "CR0")
  list(
    name = if (is_clustered) "CR2" else "HC2", freedom = fit$df[-1],
    half_width = (qt(0.975, fit$df) * fit$std.error)[-1],
    ratio = (fit$std.error / plain$std.error)[-1]
  )
}

intervals <- function(fit, name, freedom, ...) {
  list(
    estimator = paste(fit$name, name), estimate = fit$estimate, error = fit$error,
    freedom = freedom, narrowest = pmin(...), widest = pmax(...)
  )
}

sandwich_intervals <- function(request, fit, rows, x) {
  root <- sqrt(fit$information)
  is_glm <- !is.null(fit$residuals)
  response <- if (is_glm) root * fit$residuals else root * rnorm(nrow(x))
  small <- corrected(response, root * cbind(1, x), rows$unit)
  if (is_glm && !request$weighted) {
    return(intervals(fit, paste("with", small$name), small$freedom, small$half_width))
  }
  # The linearisation of svyglm, svyolr and svycoxph. R has no CR2 for these, so the widest interval
  # takes the working regression's degrees of freedom and twice its correction, as CR3 does.
  design <- survey::svydesign(~unit, strata = ~stratum, weights = ~1, data = rows, nest = TRUE)
  error <- c(survey::SE(survey::svytotal(fit$influence, design)))
  most <- survey::degf(design)
  freedom <- 1 / (1 / small$freedom + 1 / most - 1 / (length(unique(rows$unit)) - 1))
  intervals(
    fit, "with survey's linearisation, from no correction to CR3", freedom,
    qt(0.975, most) * error, qt(0.975, freedom) * error * pmax(small$ratio, 1)^2
  )
}

# CR2 is that of the working regression, whitened by the fitted covariance of each cluster.
mixed_intervals <- function(family, rows, x) {
  rows$x <- x
  formula <- y ~ x + offset(shift) + (1 | unit)
  is_linear <- family == "gaussian"
  fit <- if (is_linear) lme4::lmer(formula, rows) else lme4::glmer(formula, rows, binomial)
  mean <- fitted(fit)
  variance <- if (is_linear) rep(sigma(fit)^2, nrow(x)) else 1 / (mean * (1 - mean))
  scale <- if (is_linear) 1 else variance
  working <- cbind(predict(fit) - rows$shift + scale * (rows$y - mean), 1, x)
  between <- c(lme4::VarCorr(fit)$unit)
  for (own in split(seq_len(nrow(x)), rows$unit)) {
    root <- chol(diag(variance[own], length(own)) + between)
    working[own, ] <- backsolve(root, working[own, , drop = FALSE], transpose = TRUE)
  }
  small <- corrected(working[, 1], working[, -1], rows$unit)
  found <- list(
    name = if (is_linear) "lmer" else "glmer", estimate = lme4::fixef(fit)[-1],
    error = sqrt(diag(as.matrix(vcov(fit))))[-1]
  )
  if (is_linear) {
    return(intervals(found, "with CR2", small$freedom, small$half_width))
  }
  # The working regression only approximates glmer, so its own errors count too.
  own <- qt(0.975, small$freedom) * found$error
  intervals(found, "with its own errors or CR2", small$freedom, small$half_width, own)
}

answer <- function(request) {
  set.seed(1)
  rows <- read.csv(request$path)
  x <- as.matrix(rows[request$terms])
  decomposition <- qr(cbind(1, x))
  x <- x[, sort(decomposition$pivot[seq_len(decomposition$rank)])[-1] - 1, drop = FALSE]
  family <- request$family
  if (family == "lognormal") {
    rows$y <- log(rows$y)
    family <- "gaussian"
  }
  if (request$mixed) {
    found <- mixed_intervals(family, rows, x)
  } else {
    fit <- switch(family,
      matched = fit_matched(rows, x),
      ordinal = fit_ordinal(rows, x),
      multinomial = fit_multinomial(rows, x),
      survival = ,
      competing_risks = fit_cox(rows, x),
      fit_glm(family, rows, x)
    )
    found <- if (request$robust) {
      sandwich_intervals(request, fit, rows, x)
    } else {
      intervals(fit, "with its own errors", nrow(x), qnorm(0.975) * fit$error)
    }
  }
  # The most that one standard error moves a row's linear predictor. It bounds the third derivative
  # of these log likelihoods, and so how far the posterior is from normal.
  reach <- apply(abs(scale(x, scale = FALSE)), 2, max)
  curvature <- if (family == "gaussian") 0 else found$error * reach
  columns <- lapply(found[c("estimate", "freedom", "narrowest", "widest")], unname)
  terms <- data.frame(name = colnames(x), columns, curvature = unname(curvature))
  list(estimator = found$estimator, terms = terms)
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1L)) > 0L) {
  reply <- tryCatch(
    suppressMessages(suppressWarnings(answer(jsonlite::fromJSON(line)))),
    error = function(error) list(problem = conditionMessage(error))
  )
  cat(jsonlite::toJSON(reply, auto_unbox = TRUE, digits = NA, na = "null"), "\n")
  flush(stdout())
}
