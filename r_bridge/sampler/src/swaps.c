/* Trees grow near copies of a rule, and the posterior gives the effect to any one of them. The
   way from one to another, through both or neither, is improbable. This step takes it at once. */
#include "sampler.h"

/* The Gaussian conditional of two coefficients, as the Cholesky factor of its precision and the
   mean after whitening. */
typedef struct {
  double root[3], whitened[2], log_evidence;
} Pair;

static Pair condition(const Chain *chain, const int *columns, const double *lambda,
                      const double *product, double cross) {
  double precision[2], prior = 1;
  for (int k = 0; k < 2; k++) {
    double scale = chain->tau[chain->group[columns[k]]] * lambda[k];
    precision[k] = chain->problem.size[columns[k]] + chain->slab[columns[k]] + 1 / square(scale);
    prior *= lambda_prior(chain, columns[k], lambda[k]) / scale;
  }
  Pair pair;
  pair.root[0] = sqrt(precision[0]);
  pair.root[1] = cross / pair.root[0];
  pair.root[2] = sqrt(precision[1] - square(pair.root[1]));
  pair.whitened[0] = product[0] / pair.root[0];
  pair.whitened[1] = (product[1] - pair.root[1] * pair.whitened[0]) / pair.root[2];
  pair.log_evidence = (square(pair.whitened[0]) + square(pair.whitened[1])) / (2 * chain->sigma2) +
                      log(prior / (pair.root[0] * pair.root[2]));
  return pair;
}

/* The two terms exchange their strengths, with both coefficients integrated out. */
static void try_swap(Chain *chain, const int *columns) {
  Problem *problem = &chain->problem;
  int a = columns[0], b = columns[1];
  double cross = problem_entry(problem, a, b);
  double now[2] = {chain->lambda[a], chain->lambda[b]};
  double ratio = sqrt(chain->unit_strength[a] / chain->unit_strength[b]);
  double then[2] = {now[1] / ratio, now[0] * ratio};
  double product[2] = {
      problem_gradient(problem, a) + problem->size[a] * chain->beta[a] + cross * chain->beta[b],
      problem_gradient(problem, b) + problem->size[b] * chain->beta[b] + cross * chain->beta[a]};
  Pair swapped = condition(chain, columns, then, product, cross);
  if (!accepts(swapped.log_evidence - condition(chain, columns, now, product, cross).log_evidence))
    return;
  double sigma = sqrt(chain->sigma2);
  double second = (swapped.whitened[1] + sigma * normal()) / swapped.root[2];
  double first = (swapped.whitened[0] + sigma * normal() - swapped.root[1] * second) / swapped.root[0];
  chain->lambda[a] = then[0];
  chain->lambda[b] = then[1];
  shift(chain, a, first - chain->beta[a]);
  shift(chain, b, second - chain->beta[b]);
}

/* Only a pair of a strong and a weak term is tried, and a swap leaves it such a pair. */
void swap_terms(Chain *chain) {
  if (!chain->n_pairs) return;
  double *unit = chain->unit_strength;
  for (int column = 0; column < chain->n_coefficients; column++)
    unit[column] = square(chain->tau[chain->group[column]]) * chain->problem.size[column];
  bool is_forward = uniform() < 0.5;
  begin_proposal(chain);
  for (int k = 0; k < chain->n_pairs; k++) {
    const int *columns = chain->pairs + 2 * (is_forward ? k : chain->n_pairs - 1 - k);
    double first = unit[columns[0]] * square(chain->lambda[columns[0]]);
    double second = unit[columns[1]] * square(chain->lambda[columns[1]]);
    if ((first > chain->swapping_strength) != (second > chain->swapping_strength) && first * second > 0)
      try_swap(chain, columns);
  }
  settle_proposal(chain);
}
