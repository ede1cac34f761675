/* The joint step for the strong terms, which overlap and so can hardly move one at a time.

   Each term joins with a probability that grows with its prior variance. Who joined is an
   auxiliary variable: given it, that probability is one more factor in the density of lambda. */
#include "sampler.h"

#define TRIES_PER_SCALE 3
#define WIDEST_LOG_STEP 3.0

double joining_probability(const Chain *chain, int column, double lambda) {
  if (!chain->group[column]) return 1;
  double strength = square(chain->tau[chain->group[column]] * lambda) * chain->problem.size[column];
  return strength < chain->joining_strength ? strength / chain->joining_strength : 1;
}

/* False if there are none, or too many to hold. The order is random, for a reversible scan. */
bool choose_leading(Chain *chain) {
  int size = chain->n_coefficients;
  bool is_forward = uniform() < 0.5;
  chain->n_leading = 0;
  for (int k = 0; k < size; k++) {
    int column = is_forward ? k : size - 1 - k;
    if (uniform() < joining_probability(chain, column, chain->lambda[column]))
      chain->leading[chain->n_leading++] = column;
  }
  return chain->n_leading > 0 && chain->n_leading <= chain->most_leading;
}

/* Leaves the root L of the leading terms' conditional precision in `block`, and in `vector` L'
   times the way to their conditional mean. `gram` must hold their Gram matrix. */
void factor_leading(Chain *chain) {
  int size = chain->n_leading;
  copy(chain->block, chain->gram, size * size);
  for (int k = 0; k < size; k++) {
    int column = chain->leading[k];
    double precision = prior_precision(chain, column);
    chain->block[k * size + k] += precision;
    chain->vector[k] = chain->gradient[k] - precision * chain->beta[column];
  }
  cholesky(chain->block, size);
  solve_lower(chain->block, chain->vector, size);
}

void gather_leading(Chain *chain) {
  problem_block(&chain->problem, chain->leading, chain->n_leading, chain->gram);
  for (int k = 0; k < chain->n_leading; k++)
    chain->gradient[k] = problem_gradient(&chain->problem, chain->leading[k]);
}

/* A random walk in log(lambda), for a coefficient whose likelihood, with the other leading
   coefficients integrated out, has this precision and precision times mean. */
static double walk_lambda(const Chain *chain, int column, double precision, double product) {
  double tau2 = square(chain->tau[chain->group[column]]), lambda = chain->lambda[column];
  double factors[TRIES_PER_SCALE], scales[TRIES_PER_SCALE + 1], score = square(product) / (2 * chain->sigma2);
  for (int k = 0; k < TRIES_PER_SCALE; k++) factors[k] = exp(WIDEST_LOG_STEP * (2 * uniform() - 1));
  double current = 0;
  for (int k = 0; k <= TRIES_PER_SCALE; k++) {
    scales[k] = k ? lambda * factors[k - 1] : lambda;
    double variance = tau2 * square(scales[k]), share = 1 / (1 + precision * variance);
    double density = scales[k] * lambda_prior(chain, column, scales[k]) *
                     joining_probability(chain, column, scales[k]);
    double proposed = log(square(density) * share) / 2 + score * variance * share;
    if (k && !accepts(proposed - current)) continue;
    lambda = scales[k];
    current = proposed;
  }
  return lambda;
}

/* Updates each leading lambda with all leading coefficients integrated out, so that one term can
   hand its effect to others. Each change is a rank-one update for the terms still to come. */
static void draw_collapsed_scales(Chain *chain) {
  int size = chain->n_leading;
  double *covariance = chain->second_block, *mean = chain->vector;
  factor_leading(chain);
  solve_upper(chain->block, mean, size);
  invert_from_root(chain->block, covariance, size);
  for (int k = 0; k < size; k++) mean[k] += chain->beta[chain->leading[k]];
  for (int k = 0; k < size; k++) {
    int column = chain->leading[k], rest = size - k - 1;
    if (!chain->group[column]) continue;
    double *row = covariance + k * size + k, before = prior_precision(chain, column);
    double precision = fmax(0, 1 / row[0] - before) + chain->slab[column];
    chain->lambda[column] = walk_lambda(chain, column, precision, mean[k] / row[0]);
    double change = prior_precision(chain, column) - before;
    if (change == 0 || !rest) continue;
    double factor = -change / (1 + change * row[0]);
    add_scaled(mean + k + 1, factor * mean[k], row + 1, rest);
    add_outer(row + size + 1, factor, row + 1, rest, size);
  }
}

void draw_leading(Chain *chain) {
  if (!choose_leading(chain)) return;
  int size = chain->n_leading;
  begin_proposal(chain);
  gather_leading(chain);
  if (chain->n_penalized) draw_collapsed_scales(chain);
  factor_leading(chain);
  for (int k = 0; k < size; k++) chain->vector[k] += sqrt(chain->sigma2) * normal();
  solve_upper(chain->block, chain->vector, size);
  for (int k = 0; k < size; k++) shift(chain, chain->leading[k], chain->vector[k]);
  chain->joint_moves.tried++;
  chain->joint_moves.accepted += settle_proposal(chain);
}
