/* Multiplying the leading coefficients and their scales by one factor (Liu and Sabatti, 2000).

   Where classes are nearly separated, the data fix the coefficients' proportions but hardly their
   size. The other steps can only creep along that ridge. */
#include "sampler.h"

typedef struct {
  const Chain *chain;
  const double *leading_eta;
  double *own, *log_likelihood;
} Stretch;

/* The log density of the log factor. It leaves that point in `trial_eta`. */
static double log_density(double log_factor, const void *context) {
  const Stretch *move = context;
  const Chain *chain = move->chain;
  const Correction *correction = chain->correction;
  int n_terms = correction->n_columns * chain->outcome.n_outputs;
  double factor = exp(log_factor), log_prior = chain->n_leading * log_factor;
  copy(move->own, chain->beta + n_terms, chain->n_coefficients - n_terms);
  for (int k = 0; k < chain->n_leading; k++) {
    int column = chain->leading[k];
    double beta = factor * chain->beta[column], lambda = factor * chain->lambda[column];
    log_prior -= chain->slab[column] * square(beta) / 2;
    if (chain->group[column])
      log_prior += log(lambda_prior(chain, column, lambda) * joining_probability(chain, column, lambda));
    if (column >= n_terms) move->own[column - n_terms] = beta;
  }
  copy(correction->trial_eta, correction->eta, eta_size(chain));
  add_scaled(correction->trial_eta, factor - 1, move->leading_eta, eta_size(chain));
  *move->log_likelihood =
      chain->likelihood->log_likelihood(&chain->outcome, correction->trial_eta, move->own);
  return log_prior + *move->log_likelihood;
}

void stretch_leading(Chain *chain) {
  if (!can_move_exactly(chain)) return;
  Correction *correction = chain->correction;
  double log_likelihood, *leading_eta = correction->spare_eta;
  memset(leading_eta, 0, eta_size(chain) * sizeof(double));
  for (int k = 0; k < chain->n_leading; k++)
    add_to_eta(chain, leading_eta, chain->leading[k], chain->beta[chain->leading[k]]);
  Stretch move = {chain, leading_eta, correction->spare_own, &log_likelihood};
  double log_factor = slice(log_density, &move, 0, 0.3), factor = exp(log_factor);
  if (log_factor == 0) return;
  keep_trial(correction, log_likelihood);
  for (int k = 0; k < chain->n_leading; k++) {
    int column = chain->leading[k];
    if (chain->group[column]) chain->lambda[column] *= factor;
    shift(chain, column, (factor - 1) * chain->beta[column]);
  }
}
