/* A count with a log link and the variance mean + dispersion * mean^2. The likelihood's own
   coefficient is the root of the dispersion. `counts` are the distinct outcomes, and
   `count_weights` the summed weights of their rows. */
#include "sampler.h"

#define LEAST_DISPERSION 1e-6

/* The part of the log likelihood that depends on the dispersion alone, which seldom changes. */
typedef struct {
  double size, value;
} Normaliser;

static void prepare(Outcome *outcome) { outcome->memo = zeros(sizeof(Normaliser) / sizeof(double)); }

static double normaliser(const Outcome *outcome, double size) {
  Normaliser *last = outcome->memo;
  if (last->size == size) return last->value;
  int n_counts = length_of(outcome->list, "counts");
  const double *counts = doubles(outcome->list, "counts", n_counts);
  const double *weights = doubles(outcome->list, "count_weights", n_counts);
  double base = lgamma(size), log_size = log(size);
  *last = (Normaliser){.size = size};
  for (int k = 0; k < n_counts; k++)
    last->value += weights[k] * (lgamma(counts[k] + size) - base - counts[k] * log_size);
  return last->value;
}

static double log_likelihood(const Outcome *outcome, const double *eta, const double *own) {
  int n_rows = outcome->n_rows;
  double size = 1 / (square(own[0]) + LEAST_DISPERSION), log_size = log(size);
  double *terms = outcome->scratch;
  for (int row = 0; row < n_rows; row++) terms[row] = eta[row] - log_size;
  softplus_in_place(terms, n_rows);
  for (int row = 0; row < n_rows; row++)
    terms[row] = outcome->y[row] * eta[row] - (outcome->y[row] + size) * terms[row];
  return dot(outcome->weight, terms, n_rows) + normaliser(outcome, size);
}

const Likelihood negative_binomial_likelihood = {
    .name = "negative_binomial", .prepare = prepare, .log_likelihood = log_likelihood};
