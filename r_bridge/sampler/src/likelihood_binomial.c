/* A 0/1 outcome with a logit link. `cluster` numbers each row's random intercept, if any. */
#include "sampler.h"

static double log_likelihood(const Outcome *outcome, const double *eta, const double *own) {
  (void)own;
  int n_rows = outcome->n_rows;
  double *loss = outcome->scratch;
  for (int row = 0; row < n_rows; row++) loss[row] = (1 - 2 * outcome->y[row]) * eta[row];
  softplus_in_place(loss, n_rows);
  return -dot(outcome->weight, loss, n_rows);
}

/* Given Polya-Gamma weights, a logistic likelihood is a weighted Gaussian one with sigma2 = 1
   (Polson, Scott and Windle, 2013). */
static void augment(Chain *chain) {
  Problem *problem = &chain->problem;
  Outcome *outcome = &chain->outcome;
  if (outcome->n_rows != problem->n_rows) Rf_error("The likelihood does not fit the problem.");
  if (problem->n_clusters && !outcome->memo)
    outcome->memo = indices(outcome->list, "cluster", outcome->n_rows, problem->n_clusters);
  const int *cluster = outcome->memo;
  double *intercepts = problem_intercepts(problem);
  for (int c = 0; c < problem->n_clusters; c++)
    intercepts[c] += sqrt(problem->cluster_variance[c]) * normal();
  for (int row = 0; row < problem->n_rows; row++) {
    double fit = problem->response[row] - rows_value(problem, problem->state, row);
    double eta = fit + outcome->offset[row] + (cluster ? intercepts[cluster[row]] : 0);
    problem->weight[row] = polya_gamma(eta);
    problem->response[row] = (outcome->y[row] - 0.5) / problem->weight[row] - outcome->offset[row];
  }
  if (cluster) rows_sum_clusters(problem, cluster);
  problem_reset(problem, chain->beta);
}

const Likelihood binomial_likelihood = {
    .name = "binomial", .log_likelihood = log_likelihood, .update = augment};
