/* A weighted Gaussian regression, held as its Gram matrix or as its rows.

   Random intercepts are integrated out by Woodbury's identity. With S the clusters' weighted sums
   of the columns and K the intercepts' conditional variances, the Gram matrix is X'WX - S'KS. */
#include "sampler.h"

static int base_size(const Problem *problem) { return problem->state_size - problem->n_clusters; }

static const double *sums_of(const Problem *problem, int column) {
  return problem->cluster_x + (size_t)column * problem->n_clusters;
}

static double *copied(SEXP list, const char *name, size_t size) {
  double *values = zeros(size);
  if (has(list, name)) copy(values, doubles(list, name, size), size);
  return values;
}

void problem_read(Problem *problem, SEXP list, int n_coefficients) {
  size_t width = n_coefficients;
  int n_clusters = length_of(list, "cluster_weight");
  *problem = (Problem){.n_coefficients = n_coefficients, .n_clusters = n_clusters};
  problem->n_observations = number(list, "n");
  if (has(list, "gram")) {
    problem->gram = doubles(list, "gram", width * width);
    problem->products = doubles(list, "products", width);
    problem->squares = number(list, "squares");
    problem->rounded_gram = (float *)(void *)R_alloc(width * width, sizeof(float));
    for (size_t k = 0; k < width * width; k++) problem->rounded_gram[k] = (float)problem->gram[k];
  } else {
    int n_rows = problem->n_rows = length_of(list, "response");
    problem->x = floats(list, "x", width * n_rows);
    problem->response = copied(list, "response", n_rows);
    problem->weight = zeros(n_rows);
    for (int row = 0; row < n_rows; row++) problem->weight[row] = 1;
    rows_read(problem);
  }
  double base = problem->gram ? n_coefficients : problem->n_rows + 2.0;
  problem->state_size = checked_size(base + n_clusters, "rows and clusters");
  problem->state = zeros(problem->state_size);
  problem->scratch = zeros(problem->state_size);
  problem->plain_size = zeros(width);
  problem->size = zeros(width);
  problem->cluster_x = copied(list, "cluster_x", width * n_clusters);
  problem->cluster_y = copied(list, "cluster_y", n_clusters);
  problem->cluster_weight = copied(list, "cluster_weight", n_clusters);
  problem->cluster_variance = zeros(n_clusters);
}

double *problem_intercepts(const Problem *problem) { return problem->state + base_size(problem); }

/* The column as the state holds it, in the scratch space. */
static double *image_of(const Problem *problem, int column) {
  memset(problem->scratch, 0, problem->state_size * sizeof(double));
  problem_add_column(problem, problem->scratch, column, 1);
  return problem->scratch;
}

/* Computes the state anew, after a change of weights or to clear its rounding errors. */
void problem_reset(Problem *problem, const double *beta) {
  double *intercepts = problem_intercepts(problem);
  if (problem->gram)
    copy(problem->state, problem->products, problem->n_coefficients);
  else
    rows_reset(problem);
  for (int c = 0; c < problem->n_clusters; c++) {
    problem->cluster_variance[c] = 1;
    intercepts[c] = problem->cluster_y[c];
  }
  for (int column = 0; column < problem->n_coefficients; column++) {
    problem_add_column(problem, problem->state, column, -beta[column]);
    if (problem->gram)
      problem->plain_size[column] = problem->gram[(size_t)column * problem->n_coefficients + column];
  }
  problem_set_cluster_ratio(problem, problem->cluster_ratio);
}

void problem_set_cluster_ratio(Problem *problem, double ratio) {
  int n_clusters = problem->n_clusters;
  double *intercepts = problem_intercepts(problem), *variance = problem->cluster_variance;
  problem->cluster_ratio = ratio;
  copy(problem->size, problem->plain_size, problem->n_coefficients);
  for (int c = 0; c < n_clusters; c++) {
    double before = variance[c];
    variance[c] = ratio / (1 + ratio * problem->cluster_weight[c]);
    intercepts[c] *= variance[c] / before;
  }
  for (int column = 0; n_clusters && column < problem->n_coefficients; column++) {
    const double *sums = sums_of(problem, column);
    memset(problem->scratch, 0, n_clusters * sizeof(double));
    add_product(problem->scratch, 1, sums, variance, n_clusters);
    problem->size[column] = fmax(0, problem->size[column] - dot(sums, problem->scratch, n_clusters));
  }
}

static double product_with(const Problem *problem, int column, const double *state) {
  double product = problem->gram ? state[column] : rows_product(problem, column, state);
  if (!problem->n_clusters) return product;
  return product - dot(sums_of(problem, column), state + base_size(problem), problem->n_clusters);
}

/* The derivative of the log likelihood in one coefficient, times the noise's variance. */
double problem_gradient(const Problem *problem, int column) {
  return product_with(problem, column, problem->state);
}

static void add_to_intercepts(const Problem *problem, double *state, int column, double factor) {
  if (problem->n_clusters)
    add_product(state + base_size(problem), factor, sums_of(problem, column),
                problem->cluster_variance, problem->n_clusters);
}

void problem_add_column(const Problem *problem, double *state, int column, double factor) {
  int size = base_size(problem);
  if (problem->gram)
    add_scaled(state, factor, problem->gram + (size_t)column * size, size);
  else
    rows_add(problem, state, column, factor);
  add_to_intercepts(problem, state, column, factor);
}

/* The same for a factor of about a standard error. Single precision then errs by 1e-7 of one,
   and halves the memory that a sweep reads. */
void problem_add_little(const Problem *problem, double *state, int column, double factor) {
  int size = base_size(problem);
  if (problem->gram)
    add_scaled_single(state, factor, problem->rounded_gram + (size_t)column * size, size);
  else
    rows_add(problem, state, column, factor);
  add_to_intercepts(problem, state, column, factor);
}

/* What `product_with` needs to give one column of the Gram matrix. */
static const double *gram_column(const Problem *problem, int column) {
  if (problem->gram && !problem->n_clusters)
    return problem->gram + (size_t)column * problem->n_coefficients;
  return image_of(problem, column);
}

double problem_entry(const Problem *problem, int a, int b) {
  return product_with(problem, b, gram_column(problem, a));
}

/* The upper triangle of the Gram matrix of some columns. */
void problem_block(const Problem *problem, const int *columns, int size, double *block) {
  for (int i = 0; i < size; i++) {
    const double *image = gram_column(problem, columns[i]);
    for (int j = i; j < size; j++) block[i * size + j] = product_with(problem, columns[j], image);
  }
}

/* The inner product of the fitted values, or residuals, behind two states: the part that comes
   from the rows and the clusters. */
static double inner_product(const Problem *problem, const double *a, const double *b) {
  double sum = 0;
  for (int row = 0; row < problem->n_rows; row++)
    sum += problem->weight[row] * rows_value(problem, a, row) * rows_value(problem, b, row);
  for (int c = 0, k = base_size(problem); c < problem->n_clusters; c++, k++)
    sum -= a[k] * b[k] / problem->cluster_variance[c];
  return sum;
}

/* The log likelihood along a short direction, and in `image` how a unit step lowers the state. */
void problem_along(const Problem *problem, const double *direction, double *image, double *slope,
                   double *curvature) {
  int size = problem->n_coefficients;
  memset(image, 0, problem->state_size * sizeof(double));
  for (int column = 0; column < size; column++)
    if (direction[column] != 0) problem_add_little(problem, image, column, direction[column]);
  *slope = inner_product(problem, image, problem->state);
  *curvature = inner_product(problem, image, image);
  if (problem->gram) {
    *slope += dot(direction, problem->state, size);
    *curvature += dot(direction, image, size);
  }
}

/* The weighted sum of squared residuals. */
double problem_misfit(const Problem *problem, const double *beta) {
  int size = problem->n_coefficients;
  double misfit = inner_product(problem, problem->state, problem->state);
  if (!problem->gram) return misfit;
  return misfit + problem->squares - dot(beta, problem->products, size) -
         dot(beta, problem->state, size);
}
