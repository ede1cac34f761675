/* The likelihoods that the sampler knows. */
#include "sampler.h"

extern const Likelihood binomial_likelihood, cox_likelihood, gaussian_likelihood,
    multinomial_likelihood, negative_binomial_likelihood, ordinal_likelihood, poisson_likelihood;

static const Likelihood *const known[] = {
    &binomial_likelihood,          &cox_likelihood,     &gaussian_likelihood, &multinomial_likelihood,
    &negative_binomial_likelihood, &ordinal_likelihood, &poisson_likelihood};

const Likelihood *likelihood_named(const char *name) {
  for (size_t k = 0; k < sizeof known / sizeof *known; k++)
    if (strcmp(known[k]->name, name) == 0) return known[k];
  Rf_error("The sampler has no likelihood '%s'.", name);
}
