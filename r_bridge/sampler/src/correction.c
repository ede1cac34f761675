/* Exact sampling for any likelihood, by surrogate transitions (Liu, 2001, section 9.4).

   The Gaussian problem is the likelihood's quadratic expansion. A step that is reversible under
   it is a proposal, which is accepted by the ratio of the exact likelihood to the expansion. */
#include "sampler.h"

size_t eta_size(const Chain *chain) {
  return (size_t)chain->outcome.n_rows * chain->outcome.n_outputs;
}

Correction *correction_read(Chain *chain, SEXP likelihood) {
  if (!chain->problem.gram || !has(likelihood, "x")) return NULL;
  Correction *correction = (Correction *)(void *)R_alloc(1, sizeof(Correction));
  int n_columns = count_of(likelihood, "n_columns");
  double n_terms = (double)n_columns * chain->outcome.n_outputs;
  if (!chain->likelihood->log_likelihood ||
      n_terms + number(likelihood, "n_own") != chain->n_coefficients)
    Rf_error("The likelihood does not fit the problem.");
  *correction = (Correction){
      .x = floats(likelihood, "x", (size_t)n_columns * chain->outcome.n_rows),
      .n_columns = n_columns,
      .n_blocks = chain->n_coefficients > 1 ? 2 : 1,
      .n_slices = 1,
      .ellipse = ellipse_new(chain->n_coefficients, eta_size(chain)),
      .eta = zeros(eta_size(chain)),
      .trial_eta = zeros(eta_size(chain)),
      .spare_eta = zeros(eta_size(chain)),
      .spare_own = zeros(chain->n_coefficients),
      .saved_beta = zeros(chain->n_coefficients),
      .saved_lambda = zeros(chain->n_coefficients),
      .saved_state = zeros(chain->problem.state_size),
  };
  return correction;
}

static bool is_on(const Chain *chain) { return chain->correction && chain->correction->is_on; }

/* Whether there are leading terms, and an exact likelihood to move them by. */
bool can_move_exactly(const Chain *chain) {
  return is_on(chain) && chain->n_leading && chain->n_leading <= chain->most_leading;
}

static double log_quadratic(const Chain *chain) {
  return -problem_misfit(&chain->problem, chain->beta) / 2;
}

/* Adds what a change in one coefficient does to the linear predictor. */
void add_to_eta(const Chain *chain, double *eta, int coefficient, double change) {
  const Correction *correction = chain->correction;
  size_t n_rows = chain->outcome.n_rows;
  if (coefficient >= correction->n_columns * chain->outcome.n_outputs) return;
  size_t output = coefficient / correction->n_columns, column = coefficient % correction->n_columns;
  add_scaled_single(eta + output * n_rows, change, correction->x + column * n_rows, n_rows);
}

/* The log likelihood of beta, whose linear predictor is left in `trial_eta`. */
static double evaluate(const Chain *chain) {
  const Correction *correction = chain->correction;
  int n_terms = correction->n_columns * chain->outcome.n_outputs;
  copy(correction->trial_eta, correction->eta, eta_size(chain));
  for (int k = 0; k < n_terms; k++)
    if (chain->beta[k] != correction->saved_beta[k])
      add_to_eta(chain, correction->trial_eta, k, chain->beta[k] - correction->saved_beta[k]);
  return chain->likelihood->log_likelihood(&chain->outcome, correction->trial_eta,
                                           chain->beta + n_terms);
}

void keep_trial(Correction *correction, double log_likelihood) {
  double *former = correction->eta;
  correction->eta = correction->trial_eta;
  correction->trial_eta = former;
  correction->log_likelihood = log_likelihood;
}

void correction_start(Chain *chain) {
  Correction *correction = chain->correction;
  if (!correction) return;
  size_t n_rows = chain->outcome.n_rows;
  for (int output = 0; output < chain->outcome.n_outputs; output++)
    copy(correction->eta + output * n_rows, chain->outcome.offset, n_rows);
  memset(correction->saved_beta, 0, chain->n_coefficients * sizeof(double));
  keep_trial(correction, evaluate(chain));
  correction->is_on = true;
}

void begin_proposal(Chain *chain) {
  if (!is_on(chain)) return;
  Correction *correction = chain->correction;
  copy(correction->saved_beta, chain->beta, chain->n_coefficients);
  copy(correction->saved_lambda, chain->lambda, chain->n_coefficients);
  copy(correction->saved_state, chain->problem.state, chain->problem.state_size);
  correction->log_quadratic = log_quadratic(chain);
}

/* Keeps or undoes all that was changed since `begin_proposal`. */
bool settle_proposal(Chain *chain) {
  if (!is_on(chain)) return true;
  Correction *correction = chain->correction;
  double log_likelihood = evaluate(chain);
  double of_expansion = log_quadratic(chain) - correction->log_quadratic;
  if (!isfinite(correction->log_likelihood) ||
      accepts(log_likelihood - correction->log_likelihood - of_expansion)) {
    keep_trial(correction, log_likelihood);
    return true;
  }
  copy(chain->beta, correction->saved_beta, chain->n_coefficients);
  copy(chain->lambda, correction->saved_lambda, chain->n_coefficients);
  copy(chain->problem.state, correction->saved_state, chain->problem.state_size);
  return false;
}
