/* Factors and inverses of small matrices, for which a call to LAPACK costs more than the work. */
#include "sampler.h"

/* Leaves L, with L L' the matrix, in the lower triangle, and L' in the upper. A pivot that only
   rounding keeps from zero is raised, so that a singular matrix has a factor too. */
void cholesky(double *matrix, int size) {
  for (int i = 0; i < size; i++) {
    double *row = matrix + i * size, least = 1e-14 * row[i] + 1e-290;
    subtract_rows(row + i, row, matrix + i, i, size - i, size);
    bool is_singular = !(row[i] > least);
    row[i] = sqrt(is_singular ? fabs(least) : row[i]);
    double inverse = is_singular ? 0 : 1 / row[i];
    for (int j = i + 1; j < size; j++) matrix[j * size + i] = row[j] *= inverse;
  }
}

void solve_lower(const double *root, double *vector, int size) {
  for (int i = 0; i < size; i++) {
    vector[i] /= root[i * size + i];
    add_scaled(vector + i + 1, -vector[i], root + i * size + i + 1, size - i - 1);
  }
}

void solve_upper(const double *root, double *vector, int size) {
  for (int i = size - 1; i >= 0; i--) {
    vector[i] /= root[i * size + i];
    add_scaled(vector, -vector[i], root + i * size, i);
  }
}

/* The inverse of L L'. Row i of L' times the inverse is row i of the
   inverse of L, whose only entry from the diagonal on is 1 / L[i, i]. */
void invert_from_root(const double *root, double *inverse, int size) {
  for (int i = size - 1; i >= 0; i--) {
    const double *column = root + i * size + i;
    double *row = inverse + i * size + i, scale = 1 / column[0];
    int rest = size - i - 1;
    memset(row, 0, (rest + 1) * sizeof(double));
    if (rest) subtract_rows(row + 1, column + 1, row + size + 1, rest, rest, size);
    for (int j = 1; j <= rest; j++) row[j * size] = row[j] *= scale;
    row[0] = scale * (scale - dot(column + 1, row + 1, rest));
  }
}
