/* Classes 0, 1, ... with P(class k or lower) = expit(cut[k] - eta). The cut points are the
   likelihood's own coefficients. With a and b the cuts above and below a row, less its eta, its
   probability is expit(a) * expit(-b) * (1 - exp(b - a)). */
#include "sampler.h"

typedef struct {
  int n_cuts, *classes;
  double *class_weights;
} Classes;

static void prepare(Outcome *outcome) {
  Classes *memo = outcome->memo = R_alloc(1, sizeof(Classes));
  memo->n_cuts = count_of(outcome->list, "n_own");
  memo->classes = indices(outcome->list, "y", outcome->n_rows, memo->n_cuts + 1);
  memo->class_weights = zeros(memo->n_cuts + 1);
  for (int row = 0; row < outcome->n_rows; row++)
    memo->class_weights[memo->classes[row]] += outcome->weight[row];
}

static double log_likelihood(const Outcome *outcome, const double *eta, const double *cuts) {
  const Classes *memo = outcome->memo;
  int n_rows = outcome->n_rows;
  double *above = outcome->scratch, *below = above + n_rows, sum = 0;
  for (int k = 1; k < memo->n_cuts; k++) {
    if (!(cuts[k] > cuts[k - 1])) return -INFINITY;
    sum += memo->class_weights[k] * log(-expm1(cuts[k - 1] - cuts[k]));
  }
  for (int row = 0; row < n_rows; row++) {
    int k = memo->classes[row];
    above[row] = k < memo->n_cuts ? eta[row] - cuts[k] : -INFINITY;
    below[row] = k > 0 ? cuts[k - 1] - eta[row] : -INFINITY;
  }
  softplus_in_place(above, 2 * n_rows);
  return sum - dot(outcome->weight, above, n_rows) - dot(outcome->weight, below, n_rows);
}

const Likelihood ordinal_likelihood = {
    .name = "ordinal", .prepare = prepare, .log_likelihood = log_likelihood};
