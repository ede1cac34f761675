/* The columns of a problem that is held as its rows, and their products with a state.

   A rule has one value in most rows, so only its other rows are visited. The state is therefore W
   times the residual in two parts: a vector, and a constant that stands for so many times the
   weights. The state's sum follows those. */
#include "sampler.h"

static const float *dense(const Problem *problem, int column) {
  return problem->x + (size_t)column * problem->n_rows;
}

/* `rows` stays NULL unless the column has at most two values. */
static Column summarised(const float *x, int n_rows) {
  float first = x[0], other = x[0];
  int n_other = 0;
  for (int row = 0; row < n_rows; row++) {
    if (x[row] == first) continue;
    if (n_other++ && x[row] != other) return (Column){0};
    other = x[row];
  }
  bool is_first_common = n_other <= n_rows / 2;
  float common = is_first_common ? first : other, rare = is_first_common ? other : first;
  Column column = {.common = common, .step = (double)rare - common};
  column.rows = zero_indices(1 + (is_first_common ? n_other : n_rows - n_other));
  for (int row = 0; row < n_rows; row++)
    if (x[row] != common) column.rows[column.size++] = row;
  return column;
}

void rows_read(Problem *problem) {
  problem->columns = (Column *)(void *)R_alloc(problem->n_coefficients, sizeof(Column));
  for (int column = 0; column < problem->n_coefficients; column++)
    problem->columns[column] = summarised(dense(problem, column), problem->n_rows);
}

static double sum_at(const Column *column, const double *values) {
  const int *rows = column->rows;
  double s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  int k = 0;
  for (; k + 4 <= column->size; k += 4) {
    s0 += values[rows[k]];
    s1 += values[rows[k + 1]];
    s2 += values[rows[k + 2]];
    s3 += values[rows[k + 3]];
  }
  for (; k < column->size; k++) s0 += values[rows[k]];
  return (s0 + s1) + (s2 + s3);
}

/* Takes up the present weights, and sets the state to that of coefficients that are all zero. */
void rows_reset(Problem *problem) {
  int n_rows = problem->n_rows;
  double *state = problem->state, *weight = problem->weight;
  state[n_rows] = state[n_rows + 1] = problem->total_weight = 0;
  for (int row = 0; row < n_rows; row++) {
    state[n_rows + 1] += state[row] = weight[row] * problem->response[row];
    problem->total_weight += weight[row];
  }
  for (int k = 0; k < problem->n_coefficients; k++) {
    Column *column = problem->columns + k;
    if (column->rows) {
      double rare = sum_at(column, weight), common = problem->total_weight - rare;
      column->weighted_sum = column->common * problem->total_weight + column->step * rare;
      problem->plain_size[k] =
          common * square(column->common) + rare * square(column->common + column->step);
    } else {
      memset(problem->scratch, 0, n_rows * sizeof(double));
      add_product_single(problem->scratch, 1, dense(problem, k), weight, n_rows);
      column->weighted_sum = dot_single(dense(problem, k), weight, n_rows);
      problem->plain_size[k] = dot_single(dense(problem, k), problem->scratch, n_rows);
    }
  }
}

double rows_product(const Problem *problem, int k, const double *state) {
  const Column *column = problem->columns + k;
  double constant = state[problem->n_rows], sum = state[problem->n_rows + 1];
  double product = constant * column->weighted_sum;
  if (!column->rows) return product + dot_single(dense(problem, k), state, problem->n_rows);
  return product + column->common * (sum - constant * problem->total_weight) +
         column->step * sum_at(column, state);
}

void rows_add(const Problem *problem, double *restrict state, int k, double factor) {
  const Column *column = problem->columns + k;
  state[problem->n_rows] += factor * column->common;
  state[problem->n_rows + 1] += factor * column->weighted_sum;
  if (!column->rows)
    add_product_single(state, factor, dense(problem, k), problem->weight, problem->n_rows);
  const int *rows = column->rows;
  const double *weight = problem->weight, step = factor * column->step;
  for (int i = 0, size = column->size; i < size; i++) state[rows[i]] += step * weight[rows[i]];
}

/* The residual, or fitted value, behind a state. */
double rows_value(const Problem *problem, const double *state, int row) {
  return state[row] / problem->weight[row] + state[problem->n_rows];
}

/* Each cluster's weighted sums of ones, of the response and of the columns. */
void rows_sum_clusters(Problem *problem, const int *cluster) {
  size_t n_clusters = problem->n_clusters;
  const double *weight = problem->weight;
  memset(problem->cluster_weight, 0, n_clusters * sizeof(double));
  memset(problem->cluster_y, 0, n_clusters * sizeof(double));
  memset(problem->cluster_x, 0, n_clusters * problem->n_coefficients * sizeof(double));
  for (int row = 0; row < problem->n_rows; row++) {
    problem->cluster_weight[cluster[row]] += weight[row];
    problem->cluster_y[cluster[row]] += weight[row] * problem->response[row];
  }
  for (int k = 0; k < problem->n_coefficients; k++) {
    const Column *column = problem->columns + k;
    const float *x = dense(problem, k);
    double *sums = problem->cluster_x + k * n_clusters;
    add_scaled(sums, column->common, problem->cluster_weight, n_clusters);
    for (int i = 0; i < column->size; i++)
      sums[cluster[column->rows[i]]] += column->step * weight[column->rows[i]];
    for (int row = 0; !column->rows && row < problem->n_rows; row++)
      sums[cluster[row]] += x[row] * weight[row];
  }
}
