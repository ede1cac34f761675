/* What R calls. */
#include "sampler.h"

#include <R_ext/Visibility.h>

#define DRAWS_PER_REPORT 100

static double *add_matrix(SEXP results, int position, int n_rows, int n_draws) {
  return REAL(SET_VECTOR_ELT(results, position, Rf_allocMatrix(REALSXP, n_rows, n_draws)));
}

static void report(SEXP progress, int steps) {
  SEXP count = PROTECT(Rf_ScalarInteger(steps)), call = PROTECT(Rf_lang2(progress, count));
  Rf_eval(call, R_GlobalEnv);
  UNPROTECT(2);
}

attribute_visible SEXP sample_posterior(SEXP problem, SEXP likelihood, SEXP prior, SEXP control,
                                        SEXP start, SEXP progress) {
  Chain chain;
  seed_from_r();
  chain_read(&chain, problem, likelihood, prior, control, start);
  int warmup = count_of(control, "warmup"), n_draws = count_of(control, "draws");
  int n_steps = checked_size((double)warmup + n_draws, "warmup and draws");
  int thin = count_of(control, "thin"), n_weights = chain.codata ? chain.codata->n_weights : 0;
  size_t size = chain.n_coefficients;

  const char *names[] = {"beta", "tau", "gamma", "sigma2", "cluster_ratio", "last_lambda", ""};
  SEXP results = PROTECT(Rf_mkNamed(VECSXP, names));
  double *beta = add_matrix(results, 0, size, n_draws);
  double *tau = add_matrix(results, 1, chain.n_groups, n_draws);
  double *gamma = add_matrix(results, 2, n_weights, n_draws);
  double *sigma2 = add_matrix(results, 3, 1, n_draws);
  double *ratio = add_matrix(results, 4, chain.problem.n_clusters > 0, n_draws);

  for (int step = 0; step < n_steps; step++) {
    /* Far from its centre the expansion is so poor that nothing would be accepted. */
    if (step == (has(start, "beta") ? 0 : warmup / 3)) correction_start(&chain);
    for (int k = 0; k < thin; k++) {
      sweep(&chain);
      if (step < warmup) adapt(&chain);
    }
    if ((step + 1) % DRAWS_PER_REPORT == 0) report(progress, DRAWS_PER_REPORT);
    if (step < warmup) continue;
    size_t draw = step - warmup;
    copy(beta + draw * size, chain.beta, size);
    copy(tau + draw * chain.n_groups, chain.tau + 1, chain.n_groups);
    if (n_weights) copy(gamma + draw * n_weights, chain.codata->gamma, n_weights);
    sigma2[draw] = chain.sigma2;
    if (chain.problem.n_clusters) ratio[draw] = chain.problem.cluster_ratio;
  }
  report(progress, n_steps % DRAWS_PER_REPORT);
  copy(add_matrix(results, 5, size, 1), chain.lambda, size);
  UNPROTECT(1);
  return results;
}

attribute_visible SEXP polya_gamma_draws(SEXP z) {
  SEXP draws = PROTECT(Rf_allocVector(REALSXP, XLENGTH(z)));
  seed_from_r();
  for (R_xlen_t k = 0; k < XLENGTH(z); k++) REAL(draws)[k] = polya_gamma(REAL(z)[k]);
  UNPROTECT(1);
  return draws;
}
