/* The local scales of the informative horseshoe (Busatto and van de Wiel, 2023).

   lambda[j] is Cauchy with location codata[j, ] %*% gamma and scale 1, cut to positive values and
   not renormalised. The columns of source d have gamma ~ N(0, kappa[d]), and kappa[d] is inverse
   gamma with the shape and rate in `kappa_prior`. */
#include "sampler.h"

/* Pi times the Cauchy probability of exceeding `value`. */
static double tail_angle(double value, double location) {
  double excess = value - location;
  return excess > 1 ? atan(1 / excess) : M_PI_2 - atan(excess);
}

static double scale_at_angle(double angle, double location) {
  return fmax(location + 1 / tan(angle), 1e-12);
}

static void locate(const Codata *codata, int size, const double *gamma, double *location,
                   double *mass) {
  memset(location, 0, size * sizeof(double));
  for (int k = 0; k < codata->n_weights; k++)
    add_scaled(location, gamma[k], codata->values + (size_t)k * size, size);
  /* Neighbours mostly share their co-data. */
  for (int j = 0; j < size; j++)
    mass[j] = j && location[j] == location[j - 1] ? mass[j - 1] : tail_angle(0, location[j]);
}

Codata *codata_read(SEXP prior, SEXP start, int size) {
  if (!has(prior, "codata")) return NULL;
  Codata *codata = (Codata *)(void *)R_alloc(1, sizeof(Codata));
  int width = length_of(prior, "source");
  *codata = (Codata){
      .n_weights = width,
      .source = indices(prior, "source", width, width + 1),
      .values = doubles(prior, "codata", (size_t)width * size),
      .kappa_prior = doubles(prior, "kappa_prior", 2),
      .gamma = zeros(width), .trial_gamma = zeros(width),
      .location = zeros(size), .trial_location = zeros(size),
      .mass = zeros(size), .trial_mass = zeros(size),
      .trial_lambda = zeros(size), .scratch = zeros(2 * (size_t)size),
      .matrix = zeros(checked_size(square(width), "pairs of co-data columns")), .step = 1,
  };
  for (int k = 0; k < width; k++)
    if (codata->source[k] > codata->n_sources) codata->n_sources = codata->source[k];
  if (has(start, "gamma")) copy(codata->gamma, doubles(start, "gamma", width), width);
  locate(codata, size, codata->gamma, codata->location, codata->mass);
  return codata;
}

double propose_located_lambda(const Codata *codata, int column) {
  double location = codata->location[column];
  if (!isfinite(location)) Rf_error("The weights of the co-data are no longer finite.");
  if (location < -1) return scale_at_angle(uniform() * codata->mass[column], location);
  /* A quarter or more of the mass is positive, so refusing the rest is quicker than a tangent. */
  while (true) {
    double size = half_cauchy(), lambda = location + (uniform() < 0.5 ? size : -size);
    if (lambda > 0) return lambda;
  }
}

/* Proposals from the prior suit weak terms, and this random walk in log(lambda) strong ones. */
static void walk_scales(Chain *chain) {
  int size = chain->n_coefficients;
  double *factor = chain->codata->scratch;
  for (int column = 0; column < size; column++) factor[column] = 6 * uniform() - 3;
  exp_in_place(factor, size);
  for (int column = 0; column < size; column++) {
    if (!chain->group[column]) continue;
    double now = chain->lambda[column], then = now * factor[column];
    double location = chain->codata->location[column];
    double prior_ratio = (1 + square(now - location)) / (1 + square(then - location));
    double gain = local_energy(chain, column) * (1 / square(now) - 1 / square(then));
    if (accepts(log(prior_ratio) + gain)) chain->lambda[column] = then;
  }
}

static void kappa_posterior(const Codata *codata, const double *gamma, int source, double *shape,
                            double *rate) {
  *shape = codata->kappa_prior[0];
  *rate = codata->kappa_prior[1];
  for (int k = 0; k < codata->n_weights; k++) {
    if (codata->source[k] != source) continue;
    *shape += 0.5;
    *rate += square(gamma[k]) / 2;
  }
}

/* A Cauchy is a normal with a gamma-distributed precision, which makes gamma a regression. */
static void draw_weights(Chain *chain) {
  Codata *codata = chain->codata;
  int size = chain->n_coefficients, width = codata->n_weights;
  double *precision = codata->scratch, *weighted = codata->scratch + size;
  for (int j = 0; j < size; j++)
    precision[j] =
        chain->group[j] ? 2 * exponential() / (1 + square(chain->lambda[j] - codata->location[j]))
                        : 0;
  for (int a = 0; a < width; a++) {
    memset(weighted, 0, size * sizeof(double));
    add_product(weighted, 1, codata->values + (size_t)a * size, precision, size);
    for (int b = 0; b <= a; b++)
      codata->matrix[b * width + a] = dot(weighted, codata->values + (size_t)b * size, size);
    codata->trial_gamma[a] = dot(weighted, chain->lambda, size);
  }
  for (int source = 1; source <= codata->n_sources; source++) {
    double shape, rate;
    kappa_posterior(codata, codata->gamma, source, &shape, &rate);
    double inverse_kappa = gamma_variate(shape) / rate;
    for (int k = 0; k < width; k++)
      if (codata->source[k] == source) codata->matrix[k * width + k] += inverse_kappa;
  }
  cholesky(codata->matrix, width);
  solve_lower(codata->matrix, codata->trial_gamma, width);
  for (int k = 0; k < width; k++) codata->gamma[k] = codata->trial_gamma[k] + normal();
  solve_upper(codata->matrix, codata->gamma, width);
  locate(codata, size, codata->gamma, codata->location, codata->mass);
}

/* With kappa integrated out. */
static double log_gamma_prior(const Codata *codata, const double *gamma) {
  double sum = 0, shape, rate;
  for (int source = 1; source <= codata->n_sources; source++) {
    kappa_posterior(codata, gamma, source, &shape, &rate);
    sum -= shape * log(rate);
  }
  return sum;
}

/* A Metropolis step to `trial_gamma` and `tau`, in which each lambda keeps its quantile. */
static void try_weights(Chain *chain, double tau, double log_jacobian) {
  Codata *codata = chain->codata;
  int size = chain->n_coefficients;
  double *ratios = codata->scratch, growth = tau / chain->tau[1];
  double log_ratio = log_jacobian + log_gamma_prior(codata, codata->trial_gamma) -
                     log_gamma_prior(codata, codata->gamma) + log_tau_prior(chain, 1, tau) -
                     log_tau_prior(chain, 1, chain->tau[1]);
  locate(codata, size, codata->trial_gamma, codata->trial_location, codata->trial_mass);
  for (int j = 0; j < size; j++) {
    double now = codata->trial_lambda[j] = chain->lambda[j];
    ratios[j] = 1;
    if (!chain->group[j]) continue;
    double widening = codata->trial_mass[j] / codata->mass[j];
    if (codata->trial_location[j] != codata->location[j])
      codata->trial_lambda[j] = scale_at_angle(tail_angle(now, codata->location[j]) * widening,
                                               codata->trial_location[j]);
    double then = codata->trial_lambda[j] * growth;
    ratios[j] = widening * now / then;
    log_ratio += local_energy(chain, j) * (1 / square(now) - 1 / square(then));
  }
  log_in_place(ratios, size);
  for (int j = 0; j < size; j++) log_ratio += ratios[j];
  if (!accepts(log_ratio)) return;
  chain->tau[1] = tau;
  copy(chain->lambda, codata->trial_lambda, size);
  copy(codata->gamma, codata->trial_gamma, codata->n_weights);
  copy(codata->location, codata->trial_location, size);
  copy(codata->mass, codata->trial_mass, size);
}

void draw_informed_scales(Chain *chain) {
  Codata *codata = chain->codata;
  int width = codata->n_weights;
  walk_scales(chain);
  draw_weights(chain);
  /* Given lambda, gamma can hardly move; these two steps carry lambda along. The first follows
     the ridge on which gamma grows as tau shrinks. */
  double reach = pow(10, -1.5 * uniform()), log_factor = reach * normal();
  for (int k = 0; k < width; k++) codata->trial_gamma[k] = codata->gamma[k] * exp(log_factor);
  try_weights(chain, chain->tau[1] * exp(-log_factor), width * log_factor);
  copy(codata->trial_gamma, codata->gamma, width);
  int moved = (int)(width * uniform());
  reach = codata->step * pow(10, -2 * uniform());
  codata->trial_gamma[moved] += reach * normal();
  try_weights(chain, chain->tau[1], 0);
}
