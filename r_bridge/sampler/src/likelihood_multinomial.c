/* Classes 0, 1, ..., where output k - 1 is the log odds of class k against class 0. */
#include "sampler.h"

static void prepare(Outcome *outcome) {
  outcome->memo = indices(outcome->list, "y", outcome->n_rows, outcome->n_outputs + 1);
}

static double log_likelihood(const Outcome *outcome, const double *eta, const double *own) {
  (void)own;
  const int *classes = outcome->memo;
  size_t n_rows = outcome->n_rows;
  double *loss = outcome->scratch, *odds = loss + n_rows;
  for (size_t row = 0; row < n_rows; row++) loss[row] = 1;
  for (int output = 0; output < outcome->n_outputs; output++) {
    copy(odds, eta + output * n_rows, n_rows);
    exp_in_place(odds, n_rows);
    add_scaled(loss, 1, odds, n_rows);
  }
  log_in_place(loss, n_rows);
  for (size_t row = 0; row < n_rows; row++)
    if (classes[row]) loss[row] -= eta[(classes[row] - 1) * n_rows + row];
  return -dot(outcome->weight, loss, n_rows);
}

const Likelihood multinomial_likelihood = {
    .name = "multinomial", .prepare = prepare, .log_likelihood = log_likelihood};
