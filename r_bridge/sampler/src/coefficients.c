/* The step for one term at a time. Like those of leading.c and swaps.c, it sees only the Gaussian
   problem and is reversible for it, so that an exact likelihood can accept or refuse what it proposes. */
#include "sampler.h"

/* In units of 1 / sigma2. */
double prior_precision(const Chain *chain, int column) {
  int group = chain->group[column];
  return chain->slab[column] + (group ? 1 / square(chain->tau[group] * chain->lambda[column]) : 0);
}

void shift(Chain *chain, int column, double change) {
  chain->beta[column] += change;
  problem_add_column(&chain->problem, chain->problem.state, column, -change);
}

/* Proposes lambda from its prior, with the coefficient integrated out, and then draws the
   coefficient. Given a tiny coefficient lambda could only creep, and this crosses that funnel. */
static void draw_term(Chain *chain, int column, double sigma) {
  double size = chain->problem.size[column], precision = size + chain->slab[column];
  double product = problem_gradient(&chain->problem, column) + size * chain->beta[column];
  double variance = 1 / precision;
  if (chain->group[column]) {
    double tau = chain->tau[chain->group[column]], proposal = propose_lambda(chain, column);
    double now = square(tau * chain->lambda[column]), then = square(tau * proposal);
    double share_now = 1 / (1 + precision * now), share_then = 1 / (1 + precision * then);
    double gain = square(product) * (then * share_then - now * share_now) / chain->sigma2;
    variance = now * share_now;
    /* log(r) is at most r - 1, which settles most cases without a logarithm. */
    double ratio = (1 + precision * then) * share_now, margin = gain + 2 * exponential();
    if (margin > ratio - 1 || margin > log(ratio)) {
      chain->lambda[column] = proposal;
      variance = then * share_then;
    }
  }
  double beta = variance * product + sigma * sqrt(variance) * normal();
  problem_add_little(&chain->problem, chain->problem.state, column, chain->beta[column] - beta);
  chain->beta[column] = beta;
}

void draw_terms(Chain *chain) {
  size_t size = chain->n_coefficients;
  int n_blocks = chain->correction && chain->correction->is_on ? chain->correction->n_blocks : 1;
  double sigma = sqrt(chain->sigma2);
  for (int block = 0; block < n_blocks; block++) {
    int first = block * size / n_blocks, end = (block + 1) * size / n_blocks;
    /* A scan is reversible only if its direction is random. */
    bool is_forward = uniform() < 0.5;
    begin_proposal(chain);
    for (int k = first; k < end; k++) draw_term(chain, is_forward ? k : first + end - 1 - k, sigma);
    chain->term_moves.tried++;
    chain->term_moves.accepted += settle_proposal(chain);
  }
}
