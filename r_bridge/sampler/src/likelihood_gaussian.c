/* Normal errors. The problem is the likelihood itself, and its variance sigma2 is inverse gamma
   with the shape and rate in `sigma_prior`. */
#include "sampler.h"

static void draw_noise(Chain *chain) {
  const double *prior = doubles(chain->outcome.list, "sigma_prior", 2);
  double shape = prior[0] + chain->problem.n_observations / 2, prior_energy = 0;
  double rate = prior[1] + fmax(0, problem_misfit(&chain->problem, chain->beta)) / 2;
  for (int column = 0; column < chain->n_coefficients; column++) {
    rate += chain->slab[column] * square(chain->beta[column]) / 2;
    if (chain->group[column])
      prior_energy += local_energy(chain, column) / square(chain->lambda[column]);
  }
  rate = fmax(rate, 1e-200);
  chain->sigma2 =
      (rate + prior_energy * chain->sigma2) / gamma_variate(shape + chain->n_penalized / 2.0);

  /* With more terms than rows the prior pins sigma * tau, so move along that ridge too. */
  double sigma2 = rate / gamma_variate(shape), factor = sqrt(chain->sigma2 / sigma2), log_ratio = 0;
  for (int group = 1; group <= chain->n_groups; group++)
    log_ratio += log_tau_prior(chain, group, factor * chain->tau[group]) -
                 log_tau_prior(chain, group, chain->tau[group]);
  if (!accepts(log_ratio)) return;
  chain->sigma2 = sigma2;
  for (int group = 1; group <= chain->n_groups; group++) chain->tau[group] *= factor;
}

const Likelihood gaussian_likelihood = {.name = "gaussian", .update = draw_noise};
