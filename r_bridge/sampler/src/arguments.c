/* Reading R's lists. Every size is checked, so that a caller's mistake is an error, not a crash. */
#include "sampler.h"

#include <limits.h>
#include <stdlib.h>

SEXP element(SEXP list, const char *name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (int k = 0; k < Rf_length(names); k++)
    if (strcmp(CHAR(STRING_ELT(names, k)), name) == 0) return VECTOR_ELT(list, k);
  return R_NilValue;
}

bool has(SEXP list, const char *name) { return element(list, name) != R_NilValue; }

int length_of(SEXP list, const char *name) { return Rf_length(element(list, name)); }

double number(SEXP list, const char *name) { return doubles(list, name, 1)[0]; }

/* Sizes are computed as doubles. Once one has passed, any index below it is safe in an int. */
int checked_size(double size, const char *name) {
  if (!(size >= 0 && size < INT_MAX))
    Rf_error("The sampler cannot count to %g for '%s'. Use a smaller problem.", size, name);
  return (int)size;
}

int count_of(SEXP list, const char *name) { return checked_size(number(list, name), name); }

const double *doubles(SEXP list, const char *name, size_t size) {
  SEXP value = element(list, name);
  if (TYPEOF(value) != REALSXP || (size_t)XLENGTH(value) != size)
    Rf_error("The sampler needs %.0f numbers as '%s'.", (double)size, name);
  return REAL(value);
}

const float *floats(SEXP list, const char *name, size_t size) {
  SEXP value = element(list, name);
  if (TYPEOF(value) != RAWSXP || (size_t)XLENGTH(value) != size * sizeof(float))
    Rf_error("The sampler needs the bytes of %.0f floats as '%s'.", (double)size, name);
  return (const float *)(const void *)RAW(value);
}

/* Whole numbers from 0 to below `limit`. */
int *indices(SEXP list, const char *name, size_t size, int limit) {
  const double *values = doubles(list, name, size);
  int *result = zero_indices(size);
  for (size_t k = 0; k < size; k++) {
    if (!(values[k] >= 0 && values[k] < limit)) Rf_error("'%s' is out of range.", name);
    result[k] = (int)values[k];
  }
  return result;
}

#ifdef __SANITIZE_ADDRESS__
/* The sanitizer sees no overrun within R's pools or into padding. These blocks are never freed. */
double *zeros(size_t size) { return calloc(size, sizeof(double)); }
int *zero_indices(size_t size) { return calloc(size, sizeof(int)); }
#else
/* Aligned to a cache line, since a store that straddles two takes twice as long. */
double *zeros(size_t size) {
  char *memory = R_alloc(size + 9, sizeof(double));
  return memset(memory + (64 - (uintptr_t)memory % 64), 0, size * sizeof(double));
}

int *zero_indices(size_t size) {
  return memset(R_alloc(size + 1, sizeof(int)), 0, (size + 1) * sizeof(int));
}
#endif

void copy(double *to, const double *from, size_t size) {
  if (size) memcpy(to, from, size * sizeof(double));
}
