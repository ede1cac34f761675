/* An outcome that is not negative, with a log link. */
#include "sampler.h"

static double log_likelihood(const Outcome *outcome, const double *eta, const double *own) {
  (void)own;
  int n_rows = outcome->n_rows;
  double *loss = outcome->scratch;
  copy(loss, eta, n_rows);
  exp_in_place(loss, n_rows);
  add_product(loss, -1, outcome->y, eta, n_rows);
  return -dot(outcome->weight, loss, n_rows);
}

const Likelihood poisson_likelihood = {.name = "poisson", .log_likelihood = log_likelihood};
