/* Elliptical slice steps for the leading coefficients (Nishihara, Murray and Adams, 2014).

   Where a term has few events, or classes are separated, the expansion is so poor that its
   proposals are refused and a chain stands still. Here it only gives the ellipse. The exact
   likelihood says how far to go along it, so every step moves. */
#include "sampler.h"

#define MOST_SHRINKS 40

/* A point of the leading coefficients' space, as an offset from their mean under the expansion:
   whitened, as it is, and as its part of the linear predictor. */
typedef struct {
  double *white, *beta, *eta;
} Axis;

struct Ellipse {
  Axis now, other;
  double *mean, *precision;
};

static Axis new_axis(size_t size, size_t eta_size) {
  return (Axis){zeros(size), zeros(size), zeros(eta_size)};
}

Ellipse *ellipse_new(size_t size, size_t eta_size) {
  Ellipse *ellipse = (Ellipse *)(void *)R_alloc(1, sizeof(Ellipse));
  *ellipse = (Ellipse){new_axis(size, eta_size), new_axis(size, eta_size), zeros(size), zeros(size)};
  return ellipse;
}

static void complete(const Chain *chain, Axis *axis) {
  copy(axis->beta, axis->white, chain->n_leading);
  solve_upper(chain->block, axis->beta, chain->n_leading);
  memset(axis->eta, 0, eta_size(chain) * sizeof(double));
  for (int k = 0; k < chain->n_leading; k++)
    add_to_eta(chain, axis->eta, chain->leading[k], axis->beta[k]);
}

/* The exact log posterior over the expansion's, at an angle. It leaves the point in `trial_eta`. */
static double log_ratio(const Chain *chain, double angle, double *log_likelihood) {
  const Correction *correction = chain->correction;
  const Ellipse *ellipse = correction->ellipse;
  int n_terms = correction->n_columns * chain->outcome.n_outputs;
  double a = cos(angle), b = sin(angle), energy = 0;
  copy(correction->spare_own, chain->beta + n_terms, chain->n_coefficients - n_terms);
  for (int k = 0; k < chain->n_leading; k++) {
    double beta = ellipse->mean[k] + a * ellipse->now.beta[k] + b * ellipse->other.beta[k];
    energy += ellipse->precision[k] * square(beta) -
              square(a * ellipse->now.white[k] + b * ellipse->other.white[k]);
    if (chain->leading[k] >= n_terms) correction->spare_own[chain->leading[k] - n_terms] = beta;
  }
  if (angle != 0) {
    copy(correction->trial_eta, correction->spare_eta, eta_size(chain));
    add_scaled(correction->trial_eta, a, ellipse->now.eta, eta_size(chain));
    add_scaled(correction->trial_eta, b, ellipse->other.eta, eta_size(chain));
    *log_likelihood =
        chain->likelihood->log_likelihood(&chain->outcome, correction->trial_eta, correction->spare_own);
  }
  return *log_likelihood - energy / 2;
}

static void turn(double *now, const double *other, double angle, size_t size) {
  double a = cos(angle), b = sin(angle);
  for (size_t k = 0; k < size; k++) now[k] = a * now[k] + b * other[k];
}

static void step(Chain *chain) {
  Correction *correction = chain->correction;
  Ellipse *ellipse = correction->ellipse;
  for (int k = 0; k < chain->n_leading; k++) ellipse->other.white[k] = normal();
  complete(chain, &ellipse->other);
  double log_likelihood = correction->log_likelihood;
  double height = log_ratio(chain, 0, &log_likelihood) - exponential();
  double right = M_PI * uniform(), left = right - M_PI;
  for (int k = 0; k < MOST_SHRINKS; k++) {
    double angle = left + (right - left) * uniform();
    if (log_ratio(chain, angle, &log_likelihood) > height) {
      turn(ellipse->now.white, ellipse->other.white, angle, chain->n_leading);
      turn(ellipse->now.beta, ellipse->other.beta, angle, chain->n_leading);
      turn(ellipse->now.eta, ellipse->other.eta, angle, eta_size(chain));
      keep_trial(correction, log_likelihood);
      return;
    }
    *(angle < 0 ? &left : &right) = angle;
  }
}

/* `spare_eta` holds the part of the linear predictor that the steps leave as it is. */
void slice_leading(Chain *chain) {
  if (!can_move_exactly(chain)) return;
  Correction *correction = chain->correction;
  int size = chain->n_leading;
  Ellipse *ellipse = correction->ellipse;
  gather_leading(chain);
  factor_leading(chain);
  for (int k = 0; k < size; k++) ellipse->now.white[k] = -chain->vector[k];
  complete(chain, &ellipse->now);
  for (int k = 0; k < size; k++) {
    ellipse->mean[k] = chain->beta[chain->leading[k]] - ellipse->now.beta[k];
    ellipse->precision[k] = prior_precision(chain, chain->leading[k]);
  }
  copy(correction->spare_eta, correction->eta, eta_size(chain));
  add_scaled(correction->spare_eta, -1, ellipse->now.eta, eta_size(chain));
  for (int k = 0; k < correction->n_slices; k++) step(chain);
  for (int k = 0; k < size; k++) {
    int column = chain->leading[k];
    shift(chain, column, ellipse->mean[k] + ellipse->now.beta[k] - chain->beta[column]);
  }
}
