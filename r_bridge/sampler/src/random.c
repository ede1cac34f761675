/* Random variates. A sweep needs ten for each term, so they come from xoshiro256++ (Blackman and
   Vigna, 2021), seeded by R, and their logarithms are taken in vectorised batches. */
#include "sampler.h"

#define BATCH 256

static uint64_t words[4];
static double exponentials[BATCH], spare_normal;
static int n_exponentials;
static bool has_spare_normal;

static uint64_t rotated(uint64_t word, int bits) { return word << bits | word >> (64 - bits); }

void seed_from_r(void) {
  GetRNGstate();
  for (int k = 0; k < 8; k++) words[k / 2] = words[k / 2] << 32 | (uint64_t)(unif_rand() * 0x1p32);
  PutRNGstate();
  words[0] |= 1;
  n_exponentials = 0;
  has_spare_normal = false;
}

/* Never 0 or 1. */
double uniform(void) {
  uint64_t result = rotated(words[0] + words[3], 23) + words[0], shifted = words[1] << 17;
  words[2] ^= words[0];
  words[3] ^= words[1];
  words[1] ^= words[2];
  words[0] ^= words[3];
  words[2] ^= shifted;
  words[3] = rotated(words[3], 45);
  return ((double)(int64_t)(result >> 12) + 0.5) * 0x1p-52;
}

double exponential(void) {
  if (n_exponentials == 0) {
    for (int k = 0; k < BATCH; k++) exponentials[k] = uniform();
    log_in_place(exponentials, BATCH);
    n_exponentials = BATCH;
  }
  return -exponentials[--n_exponentials];
}

/* A uniform point of the unit disc gives a uniform angle without trigonometry. */
static double point_in_disc(double *a, double *b) {
  double radius2;
  do {
    *a = 2 * uniform() - 1;
    *b = 2 * uniform() - 1;
  } while ((radius2 = square(*a) + square(*b)) > 1);
  return radius2;
}

double normal(void) {
  has_spare_normal = !has_spare_normal;
  if (!has_spare_normal) return spare_normal;
  double a, b, radius2 = point_in_disc(&a, &b), scale = sqrt(2 * exponential() / radius2);
  spare_normal = b * scale;
  return a * scale;
}

double half_cauchy(void) {
  double a, b;
  point_in_disc(&a, &b);
  return fabs(a / b);
}

/* With rate 1 (Marsaglia and Tsang, 2000). */
double gamma_variate(double shape) {
  if (!(isfinite(shape) && shape >= 0)) Rf_error("A variance has the impossible shape %g.", shape);
  if (shape < 1) {
    double boosted = gamma_variate(shape + 1);
    return boosted * exp(-exponential() / shape);
  }
  double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
  while (true) {
    double z = normal(), root = 1 + c * z, v = root * root * root;
    if (v > 0 && accepts(square(z) / 2 + d * (1 - v + log(v)))) return d * v;
  }
}

/* Metropolis's rule. It refuses a ratio that is NaN. */
bool accepts(double log_ratio) { return -exponential() < log_ratio; }

/* One reversible slice step, by stepping out and shrinking (Neal, 2003). */
double slice(double (*log_density)(double, const void *), const void *context, double start,
             double width) {
  const int most_steps = 32, most_shrinks = 200;
  double height = log_density(start, context) - exponential();
  double left = start - width * uniform(), right = left + width;
  int n_left = (int)(most_steps * uniform()), n_right = most_steps - 1 - n_left;
  while (n_left-- > 0 && log_density(left, context) > height) left -= width;
  while (n_right-- > 0 && log_density(right, context) > height) right += width;
  for (int k = 0; k < most_shrinks; k++) {
    double point = left + (right - left) * uniform();
    if (log_density(point, context) > height) return point;
    *(point < start ? &left : &right) = point;
  }
  return start;
}
