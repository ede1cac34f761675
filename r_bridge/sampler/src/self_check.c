/* A check of the compiled arithmetic, which R runs whenever it loads the sampler. */
#include "sampler.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

/* Enough numbers to pass through both the vectorised loop and its remainder. */
#define SIZE 35

static bool are_kernels_accurate(void) {
  double exps[SIZE], logs[SIZE];
  for (int k = 0; k < SIZE; k++) exps[k] = logs[k] = 0.3 * (k + 1);
  exp_in_place(exps, SIZE);
  log_in_place(logs, SIZE);
  for (int k = 0; k < SIZE; k++) {
    double x = 0.3 * (k + 1);
    if (!(fabs(exps[k] / exp(x) - 1) < 1e-10 && fabs(logs[k] - log(x)) < 1e-10)) return false;
  }
  return true;
}

attribute_visible void R_init_pyrulefitsampler(DllInfo *library) {
  (void)library;
  if (!are_kernels_accurate() || isfinite(R_NaN))
    Rf_error("The compiled sampler's arithmetic is wrong. Remove options such as -ffast-math "
             "from R's compiler settings, which are usually in ~/.R/Makevars.");
}
