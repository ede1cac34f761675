/* The steps for the local and global scales, and for the variance of random intercepts. */
#include "sampler.h"

/* The log density of log(tau). Groups count from 1. */
double log_tau_prior(const Chain *chain, int group, double tau) {
  const double *range = chain->tau_range + 2 * (group - 1);
  double scale = chain->tau_scale ? chain->tau_scale[group - 1] : 1;
  return tau < range[0] || tau > range[1] ? -INFINITY : log(tau / (1 + square(tau / scale)));
}

/* Given its coefficient, the likelihood of lambda is exp(-energy / lambda^2) / lambda. */
double local_energy(const Chain *chain, int column) {
  return square(chain->beta[column] / chain->tau[chain->group[column]]) / (2 * chain->sigma2);
}

/* Up to a constant factor. */
double lambda_prior(const Chain *chain, int column, double lambda) {
  return 1 / (1 + square(lambda - (chain->codata ? chain->codata->location[column] : 0)));
}

double propose_lambda(const Chain *chain, int column) {
  return chain->codata ? propose_located_lambda(chain->codata, column) : half_cauchy();
}

/* The size of a typical lambda under its prior, which co-data can move. */
double lambda_unit(const Chain *chain) {
  double sum = 0;
  if (!chain->codata) return 1;
  for (int column = 0; column < chain->n_coefficients; column++)
    sum += fmax(1, chain->codata->location[column]);
  return sum / chain->n_coefficients;
}

/* A half-Cauchy is a mixture under which 1 / lambda^2 and its auxiliary variable are both
   exponential (Makalic and Schmidt, 2016). */
void draw_local_scales(Chain *chain) {
  for (int column = 0; column < chain->n_coefficients; column++) {
    if (!chain->group[column]) continue;
    double variance = square(chain->lambda[column]);
    double rate = local_energy(chain, column) + exponential() * variance / (1 + variance);
    chain->lambda[column] = sqrt(rate / exponential());
  }
}

/* Multiplying a group's tau by a factor, with `n_held` of its coefficients held and the others
   multiplied too. Those others change the log likelihood by a quadratic in the factor. */
typedef struct {
  const Chain *chain;
  int group, n_held;
  double held_energy, slope, curvature;
} Rescaling;

static double log_rescaling_density(double log_factor, const void *context) {
  const Rescaling *move = context;
  double factor = exp(log_factor), step = factor - 1;
  return log_tau_prior(move->chain, move->group, factor * move->chain->tau[move->group]) -
         move->n_held * log_factor - move->held_energy / square(factor) +
         step * (move->slope - step * move->curvature / 2);
}

static void hold(Rescaling *move, int column) {
  move->n_held++;
  move->held_energy += local_energy(move->chain, column) / square(move->chain->lambda[column]);
}

static double draw_factor(const Rescaling *move) {
  return exp(slice(log_rescaling_density, move, 0, 2 / sqrt(1 + move->n_held)));
}

void draw_global_scales(Chain *chain) {
  for (int group = 1; group <= chain->n_groups; group++) {
    Rescaling move = {.chain = chain, .group = group};
    for (int column = 0; column < chain->n_coefficients; column++)
      if (chain->group[column] == group) hold(&move, column);
    chain->tau[group] *= draw_factor(&move);
  }
}

/* Given hundreds of weak coefficients, tau can hardly move. The data say little about them, so
   scaling them and tau by one factor takes long steps. */
void rescale_weak_terms(Chain *chain) {
  Problem *problem = &chain->problem;
  double *weak = chain->direction, unit = lambda_unit(chain);
  for (int group = 1; group <= chain->n_groups; group++) {
    Rescaling move = {.chain = chain, .group = group};
    double scale = chain->reference_scale[group] / unit, slab_energy = 0;
    for (int column = 0; column < chain->n_coefficients; column++) {
      weak[column] = 0;
      if (chain->group[column] != group) continue;
      if (square(scale * chain->lambda[column]) * problem->size[column] > 1)
        hold(&move, column);
      else
        weak[column] = chain->beta[column];
      slab_energy += chain->slab[column] * square(weak[column]);
    }
    problem_along(problem, weak, chain->image, &move.slope, &move.curvature);
    move.slope = (move.slope - slab_energy) / chain->sigma2;
    move.curvature = (move.curvature + slab_energy) / chain->sigma2;
    double factor = draw_factor(&move);
    begin_proposal(chain);
    add_scaled(chain->beta, factor - 1, weak, chain->n_coefficients);
    add_scaled(problem->state, 1 - factor, chain->image, problem->state_size);
    if (settle_proposal(chain)) chain->tau[group] *= factor;
  }
}

/* The intercepts' standard deviation, in units of the noise's, is half-Cauchy. */
static double log_ratio_density(double log_ratio, const void *context) {
  const Chain *chain = context;
  const Problem *problem = &chain->problem;
  const double *intercepts = problem_intercepts(problem);
  double ratio = exp(log_ratio), *growth = problem->scratch, fit = 0, volume = 0;
  for (int c = 0; c < problem->n_clusters; c++) {
    growth[c] = 1 + ratio * problem->cluster_weight[c];
    fit += square(intercepts[c] / problem->cluster_variance[c]) / growth[c];
  }
  log_in_place(growth, problem->n_clusters);
  for (int c = 0; c < problem->n_clusters; c++) volume += growth[c];
  return (log_ratio - volume + ratio * fit / chain->sigma2) / 2 - log1p(ratio);
}

void draw_cluster_ratio(Chain *chain) {
  Problem *problem = &chain->problem;
  if (!problem->n_clusters) return;
  double log_ratio = slice(log_ratio_density, chain, log(problem->cluster_ratio), 1);
  problem_set_cluster_ratio(problem, exp(log_ratio));
}
