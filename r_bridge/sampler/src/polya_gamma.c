/* Exact draws from PG(1, z), by the alternating series method of Polson, Scott and Windle (2013,
   section 4). Four times such a draw has the exponentially tilted Jacobi distribution. */
#include "sampler.h"

/* Below this point the envelope is an inverse Gaussian, and above it an exponential. */
#define CUT 0.64

static double normal_cdf(double value) { return erfc(-value * M_SQRT1_2) / 2; }

/* An inverse Gaussian with mean 1 / z and shape 1, given that it is below the cut. */
static double left_piece(double z) {
  double x;
  if (z < 1 / CUT) {
    do {
      double excess;
      do excess = exponential();
      while (square(excess) > 2 * exponential() / CUT);
      x = CUT / square(1 + CUT * excess);
    } while (!accepts(-square(z) * x / 2));
    return x;
  }
  double mean = 1 / z;
  do {
    double half = mean * square(normal()) / 2;
    x = mean / (1 + half + sqrt(half * (2 + half)));
    if (uniform() > mean / (mean + x)) x = square(mean) / x;
  } while (x > CUT);
  return x;
}

/* Whether a uniform height lies under the density, as a share of the series' first term. */
static bool is_under_series(double x) {
  double height = uniform(), sum = 1, rate = x > CUT ? square(M_PI) * x / 2 : 2 / x;
  for (int n = 1;; n++) {
    double term = (2 * n + 1) * exp(-rate * n * (n + 1));
    sum += n % 2 ? -term : term;
    if (n % 2 && height <= sum) return true;
    if (!(n % 2) && height > sum) return false;
  }
}

double polya_gamma(double z) {
  if (!isfinite(z)) Rf_error("The log odds are no longer finite.");
  z = fabs(z) / 2;
  double rate = square(M_PI) / 8 + square(z) / 2, right_share = 0;
  /* From here on the right piece has less than 1e-40 of the mass, and its formula overflows. */
  if (z < 20) {
    double right = M_PI / (2 * rate) * exp(-rate * CUT), growth = exp(z);
    double left = 2 * (normal_cdf((CUT * z - 1) / sqrt(CUT)) / growth +
                       normal_cdf(-(CUT * z + 1) / sqrt(CUT)) * growth);
    right_share = right / (left + right);
  }
  while (true) {
    double x = uniform() < right_share ? CUT + exponential() / rate : left_piece(z);
    if (is_under_series(x)) return x / 4;
  }
}
