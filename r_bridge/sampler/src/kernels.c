/* The loops that take nearly all of the time. On x86-64 with glibc each is compiled for several
   instruction sets, and the loader picks the widest that the machine has. */
#include "sampler.h"

#if defined(__x86_64__) && defined(__GLIBC__) && defined(__has_attribute)
#if __has_attribute(target_clones) && !defined(__clang__) && __GNUC__ >= 12
#define WIDEST __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif __has_attribute(target_clones) && !defined(__clang__)
#define WIDEST __attribute__((target_clones("avx512f", "avx2", "default")))
#endif
#endif
#ifndef WIDEST
#define WIDEST
#endif
#define INLINE static inline __attribute__((always_inline))

/* Four running sums keep the adder busy, where one would wait for its own last addition. */
#define DOT(a, b, size)                                          \
  int quarter = (size) / 32 * 8;                                 \
  double s0 = 0, s1 = 0, s2 = 0, s3 = 0;                         \
  _Pragma("omp simd reduction(+ : s0, s1, s2, s3)")              \
  for (int k = 0; k < quarter; k++) {                            \
    s0 += a[k] * b[k];                                           \
    s1 += a[k + quarter] * b[k + quarter];                       \
    s2 += a[k + 2 * quarter] * b[k + 2 * quarter];               \
    s3 += a[k + 3 * quarter] * b[k + 3 * quarter];               \
  }                                                              \
  for (int k = 4 * quarter; k < (size); k++) s0 += a[k] * b[k];  \
  return (s0 + s1) + (s2 + s3)

WIDEST double dot(const double *a, const double *b, int size) { DOT(a, b, size); }

WIDEST double dot_single(const float *a, const double *b, int size) { DOT(a, b, size); }

WIDEST void add_scaled(double *to, double factor, const double *a, int size) {
#pragma omp simd
  for (int k = 0; k < size; k++) to[k] += factor * a[k];
}

WIDEST void add_scaled_single(double *to, double factor, const float *a, int size) {
#pragma omp simd
  for (int k = 0; k < size; k++) to[k] += factor * a[k];
}

WIDEST void add_product(double *to, double factor, const double *a, const double *b, int size) {
#pragma omp simd
  for (int k = 0; k < size; k++) to[k] += factor * a[k] * b[k];
}

WIDEST void add_product_single(double *to, double factor, const float *a, const double *b,
                               int size) {
#pragma omp simd
  for (int k = 0; k < size; k++) to[k] += factor * a[k] * b[k];
}

/* Only the upper triangle is updated. */
WIDEST void add_outer(double *matrix, double factor, const double *vector, int size, int stride) {
  for (int i = 0; i < size; i++) {
    double *row = matrix + i * stride, scale = factor * vector[i];
    /* Starting a little early makes the length a multiple of the vector's. */
    int first = size - (size - i + 7) / 8 * 8;
#pragma omp simd
    for (int k = first > 0 ? first : 0; k < size; k++) row[k] += scale * vector[k];
  }
}

/* Subtracts a weighted sum of the rows of a matrix. */
WIDEST void subtract_rows(double *to, const double *factors, const double *rows, int n_rows,
                          int size, int stride) {
  int i = 0;
  for (; i + 4 <= n_rows; i += 4) {
    const double *row = rows + i * stride;
    double a = factors[i], b = factors[i + 1], c = factors[i + 2], d = factors[i + 3];
#pragma omp simd
    for (int k = 0; k < size; k++)
      to[k] -= a * row[k] + b * row[k + stride] + c * row[k + 2 * stride] + d * row[k + 3 * stride];
  }
  for (; i < n_rows; i++) {
    double factor = factors[i];
#pragma omp simd
    for (int k = 0; k < size; k++) to[k] -= factor * rows[i * stride + k];
  }
}

INLINE uint64_t bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

INLINE double from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* The C library's exp and log take one number at a time. These reduce the range by a power of
   two and sum a series, to a relative error below 1e-12. */

/* The argument is clipped to [-700, 700]. */
INLINE double series_exp(double x) {
  const double rounder = 0x1.8p52;
  x = x < -700 ? -700 : x;
  x = x > 700 ? 700 : x;
  double shifted = x * M_LOG2E + rounder, r = x - (shifted - rounder) * M_LN2;
  double sum = 1 / 5040.0 + r * (1 / 40320.0 + r * (1 / 362880.0 + r * (1 / 3628800.0)));
  sum = 1 / 6.0 + r * (1 / 24.0 + r * (1 / 120.0 + r * (1 / 720.0 + r * sum)));
  sum = 1 + r * (1 + r * (0.5 + r * sum));
  return from_bits(bits_of(sum) + (bits_of(shifted) << 52));
}

/* The argument is raised to at least 1e-300. */
INLINE double series_log(double x) {
  const uint64_t lowest = bits_of(M_SQRT1_2), mantissa = (1ULL << 52) - 1;
  uint64_t bits = bits_of(x < 1e-300 ? 1e-300 : x) + (bits_of(1) - lowest);
  double power = from_bits(bits >> 52 | bits_of(0x1p52)) - (0x1p52 + 1023);
  double m = from_bits((bits & mantissa) + lowest), s = (m - 1) / (m + 1), t = s * s;
  double sum = 1 / 9.0 + t * (1 / 11.0 + t * (1 / 13.0 + t * (1 / 15.0)));
  sum = 1 + t * (1 / 3.0 + t * (1 / 5.0 + t * (1 / 7.0 + t * sum)));
  return power * M_LN2 + 2 * s * sum;
}

WIDEST void exp_in_place(double *values, int size) {
#pragma omp simd
  for (int k = 0; k < size; k++) values[k] = series_exp(values[k]);
}

WIDEST void log_in_place(double *values, int size) {
#pragma omp simd
  for (int k = 0; k < size; k++) values[k] = series_log(values[k]);
}

/* log(1 + exp(value)), which cannot overflow. */
WIDEST void softplus_in_place(double *values, int size) {
#pragma omp simd
  for (int k = 0; k < size; k++)
    values[k] = (values[k] > 0 ? values[k] : 0) + series_log(1 + series_exp(-fabs(values[k])));
}
