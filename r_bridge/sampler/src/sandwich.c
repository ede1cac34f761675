/* Giving a draw the sandwich covariance, where the likelihood is only a working one.

   Given the scales and the weak terms, the leading terms are Gaussian with precision A = G + D,
   for a Gram matrix G and prior precisions D. Their covariance is made A^-1 (J + D) A^-1, with J
   the design-based variance of the score. If J is G, the draw is unchanged. The chain itself goes
   on from the draw as it was. */
#include "sampler.h"

void sandwich_draw(Chain *chain, const double *meat, double freedom, double *draw) {
  /* The warm-up may have made the joint step small, and this one should not be. */
  double tuned = chain->joining_strength;
  chain->joining_strength = 0.25;
  while (!choose_leading(chain) && chain->n_leading) chain->joining_strength *= 2;
  chain->joining_strength = tuned;
  int size = chain->n_leading;
  const int *leading = chain->leading;
  double *middle = chain->second_block, *way = chain->vector, *result = chain->gradient;
  gather_leading(chain);
  factor_leading(chain);
  /* J is estimated from `freedom` degrees of freedom, which makes the draws Student's t. */
  double inflation = freedom / 2 / gamma_variate(freedom / 2) / chain->sigma2;
  for (int i = 0; i < size; i++) {
    const double *row = meat + (size_t)leading[i] * chain->n_coefficients;
    for (int j = i; j < size; j++) middle[i * size + j] = inflation * row[leading[j]];
    middle[i * size + i] += prior_precision(chain, leading[i]);
  }
  cholesky(middle, size);
  for (int i = 0; i < size; i++) result[i] = -dot(middle + i * size, way, i + 1);
  solve_lower(chain->block, result, size);
  add_scaled(result, 1, way, size);
  solve_upper(chain->block, result, size);
  for (int k = 0; k < size; k++) draw[leading[k]] += result[k];
}
