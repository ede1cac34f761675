/* Exact sampling for any likelihood, by surrogate transitions (Liu, 2001, section 9.4).

   The Gaussian problem is the likelihood's quadratic expansion. A step that is reversible under
   it is a proposal, which is accepted by the ratio of the exact likelihood to the expansion. */
#include "sampler.h"

static size_t eta_size(const Chain *chain) {
  return (size_t)chain->outcome.n_rows * chain->outcome.n_outputs;
}

Correction *correction_read(Chain *chain, SEXP likelihood) {
  if (!chain->problem.gram || !has(likelihood, "x")) return NULL;
  Correction *correction = (Correction *)(void *)R_alloc(1, sizeof(Correction));
  int n_columns = (int)number(likelihood, "n_columns");
  if (!chain->likelihood->log_likelihood || n_columns < 0 ||
      n_columns * chain->outcome.n_outputs + number(likelihood, "n_own") != chain->n_coefficients)
    Rf_error("The likelihood does not fit the problem.");
  *correction = (Correction){
      .x = floats(likelihood, "x", (size_t)n_columns * chain->outcome.n_rows),
      .n_columns = n_columns,
      .n_blocks = chain->n_coefficients > 1 ? 2 : 1,
      .eta = zeros(eta_size(chain)),
      .trial_eta = zeros(eta_size(chain)),
      .saved_beta = zeros(chain->n_coefficients),
      .saved_lambda = zeros(chain->n_coefficients),
      .saved_state = zeros(chain->problem.state_size),
  };
  return correction;
}

static bool is_on(const Chain *chain) { return chain->correction && chain->correction->is_on; }

static double log_quadratic(const Chain *chain) {
  return -problem_misfit(&chain->problem, chain->beta) / 2;
}

/* The log likelihood of beta, whose linear predictor is left in `trial_eta`. */
static double evaluate(const Chain *chain) {
  const Correction *correction = chain->correction;
  int n_rows = chain->outcome.n_rows, n_terms = correction->n_columns * chain->outcome.n_outputs;
  copy(correction->trial_eta, correction->eta, eta_size(chain));
  for (int k = 0; k < n_terms; k++) {
    double change = chain->beta[k] - correction->saved_beta[k];
    if (change == 0) continue;
    size_t output = k / correction->n_columns, column = k % correction->n_columns;
    add_scaled_single(correction->trial_eta + output * n_rows, change,
                      correction->x + column * n_rows, n_rows);
  }
  return chain->likelihood->log_likelihood(&chain->outcome, correction->trial_eta,
                                           chain->beta + n_terms);
}

static void keep(Correction *correction, double log_likelihood) {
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
  keep(correction, evaluate(chain));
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

/* `log_ratio` is Metropolis's, but for the exact likelihood. */
static bool settle(Chain *chain, double log_ratio) {
  Correction *correction = chain->correction;
  double log_likelihood = evaluate(chain);
  if (!isfinite(correction->log_likelihood) ||
      accepts(log_ratio + log_likelihood - correction->log_likelihood)) {
    keep(correction, log_likelihood);
    return true;
  }
  copy(chain->beta, correction->saved_beta, chain->n_coefficients);
  copy(chain->lambda, correction->saved_lambda, chain->n_coefficients);
  copy(chain->problem.state, correction->saved_state, chain->problem.state_size);
  return false;
}

/* Keeps or undoes all that was changed since `begin_proposal`. */
bool settle_proposal(Chain *chain) {
  return !is_on(chain) || settle(chain, chain->correction->log_quadratic - log_quadratic(chain));
}

/* The expansion's tails are too light where a term has few events, so its proposals seldom go
   there. A random walk does not rest on it. */
void walk_exactly(Chain *chain) {
  if (!is_on(chain) || !chain->n_leading) return;
  int column = chain->leading[(int)(chain->n_leading * uniform())];
  double precision = prior_precision(chain, column), before = chain->beta[column];
  double reach = (1 + 3 * uniform()) / sqrt(chain->problem.size[column] + precision);
  begin_proposal(chain);
  shift(chain, column, reach * normal());
  settle(chain, precision * (square(before) - square(chain->beta[column])) / 2);
}
