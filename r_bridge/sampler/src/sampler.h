/* The types and functions that the sampler's files share. R/sampler.R describes the model. */
#ifndef SAMPLER_H
#define SAMPLER_H

#define R_NO_REMAP
#include <R.h>
#include <Rinternals.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline double square(double value) { return value * value; }

/* arguments.c: the elements of R's lists, and memory that R frees when the call ends. */
SEXP element(SEXP list, const char *name);
bool has(SEXP list, const char *name);
int length_of(SEXP list, const char *name);
double number(SEXP list, const char *name);
int checked_size(double size, const char *name);
int count_of(SEXP list, const char *name);
const double *doubles(SEXP list, const char *name, size_t size);
const float *floats(SEXP list, const char *name, size_t size);
int *indices(SEXP list, const char *name, size_t size, int limit);
double *zeros(size_t size);
int *zero_indices(size_t size);
void copy(double *to, const double *from, size_t size);

/* random.c */
void seed_from_r(void);
double uniform(void);
double exponential(void);
double normal(void);
double half_cauchy(void);
double gamma_variate(double shape);
bool accepts(double log_ratio);
double slice(double (*log_density)(double, const void *), const void *context, double start,
             double width);

/* polya_gamma.c */
double polya_gamma(double z);

/* kernels.c */
double dot(const double *a, const double *b, int size);
double dot_single(const float *a, const double *b, int size);
void add_scaled(double *to, double factor, const double *a, int size);
void add_scaled_single(double *to, double factor, const float *a, int size);
void add_product(double *to, double factor, const double *a, const double *b, int size);
void add_product_single(double *to, double factor, const float *a, const double *b, int size);
void add_outer(double *matrix, double factor, const double *vector, int size, int stride);
void subtract_rows(double *to, const double *factors, const double *rows, int n_rows, int size,
                   int stride);
void exp_in_place(double *values, int size);
void log_in_place(double *values, int size);
void softplus_in_place(double *values, int size);

/* cholesky.c: square matrices by rows, of which only the upper triangle is read. */
void cholesky(double *matrix, int size);
void solve_lower(const double *root, double *vector, int size);
void solve_upper(const double *root, double *vector, int size);
void invert_from_root(const double *root, double *inverse, int size);

/* A column with two values is `common`, plus `step` in `size` of the `rows`. */
typedef struct {
  double common, step, weighted_sum;
  int size, *rows;
} Column;

/* problem.c: a weighted Gaussian regression, with any random intercepts integrated out. */
typedef struct {
  int n_coefficients, n_rows, n_clusters;
  double n_observations;
  const double *gram, *products;
  float *rounded_gram;
  double squares;
  const float *x;
  Column *columns;
  double *weight, *response, total_weight;
  /* X'W times the residual if there is a Gram matrix, else as rows.c describes. Each cluster's
     predicted intercept follows. */
  double *state;
  int state_size;
  /* The diagonal of X'WX, before and after the intercepts are integrated out. */
  double *plain_size, *size;
  double *cluster_x, *cluster_y, *cluster_weight;
  /* The intercepts' variance over the noise's, and each one's conditional variance in that unit. */
  double cluster_ratio, *cluster_variance;
  double *scratch;
} Problem;

void problem_read(Problem *problem, SEXP list, int n_coefficients);
void problem_reset(Problem *problem, const double *beta);
void problem_set_cluster_ratio(Problem *problem, double ratio);
double *problem_intercepts(const Problem *problem);
double problem_gradient(const Problem *problem, int column);
void problem_add_column(const Problem *problem, double *state, int column, double factor);
void problem_add_little(const Problem *problem, double *state, int column, double factor);
double problem_entry(const Problem *problem, int a, int b);
void problem_block(const Problem *problem, const int *columns, int size, double *block);
void problem_along(const Problem *problem, const double *direction, double *image, double *slope,
                   double *curvature);
double problem_misfit(const Problem *problem, const double *beta);

/* rows.c */
void rows_read(Problem *problem);
void rows_reset(Problem *problem);
double rows_product(const Problem *problem, int column, const double *state);
void rows_add(const Problem *problem, double *restrict state, int column, double factor);
double rows_value(const Problem *problem, const double *state, int row);
void rows_sum_clusters(Problem *problem, const int *cluster);

typedef struct Chain Chain;

/* The rows that a likelihood is evaluated on. The first coefficients belong to the columns of x,
   for one output after another, and any others are the likelihood's own. */
typedef struct {
  int n_rows, n_outputs;
  const double *y, *weight, *offset;
  SEXP list;
  double *scratch;
  void *memo;
} Outcome;

/* A likelihood is one file that defines one of these, listed in likelihoods.c. Any function may
   be NULL. `prepare` reads what else it needs. `update` draws what the Gaussian problem depends
   on, once in each sweep, unless the problem is only an expansion of `log_likelihood`. */
typedef struct {
  const char *name;
  void (*prepare)(Outcome *outcome);
  double (*log_likelihood)(const Outcome *outcome, const double *eta, const double *own);
  void (*update)(Chain *chain);
} Likelihood;

const Likelihood *likelihood_named(const char *name);

typedef struct {
  int n_weights, n_sources, *source;
  const double *values, *kappa_prior;
  double *gamma, *location, *mass, step;
  double *trial_gamma, *trial_location, *trial_mass, *trial_lambda, *matrix, *scratch;
} Codata;

typedef struct Ellipse Ellipse;

typedef struct {
  const float *x;
  int n_columns, n_blocks, n_slices;
  Ellipse *ellipse;
  double *eta, *trial_eta, *spare_eta, *spare_own, log_likelihood, log_quadratic;
  double *saved_beta, *saved_lambda, *saved_state;
  bool is_on;
} Correction;

typedef struct {
  double tried, accepted;
} Tally;

struct Chain {
  Problem problem;
  Outcome outcome;
  const Likelihood *likelihood;
  Codata *codata;
  Correction *correction;
  int n_coefficients, n_groups, n_penalized, *group;
  const double *slab, *tau_range, *tau_scale;
  double *beta, *lambda, *tau, sigma2;
  /* Follows each tau during the warm-up, to tell strong terms from weak whatever tau is now. */
  double *reference_scale;
  /* A term's strength is its prior variance over its sampling variance. The warm-up sets
     `joining_strength` so that about `wanted_leading` terms lead. */
  double joining_strength, wanted_leading, swapping_strength, *unit_strength;
  int n_leading, most_leading, *leading, n_pairs, *pairs;
  double *gram, *gradient, *block, *second_block, *vector, *direction, *image;
  Tally term_moves, joint_moves;
  long n_sweeps;
};

/* coefficients.c */
double prior_precision(const Chain *chain, int column);
void shift(Chain *chain, int column, double change);
void draw_terms(Chain *chain);

/* leading.c */
double joining_probability(const Chain *chain, int column, double lambda);
bool choose_leading(Chain *chain);
void gather_leading(Chain *chain);
void factor_leading(Chain *chain);
void draw_leading(Chain *chain);

/* swaps.c */
void swap_terms(Chain *chain);

/* scales.c */
double log_tau_prior(const Chain *chain, int group, double tau);
double local_energy(const Chain *chain, int column);
double lambda_prior(const Chain *chain, int column, double lambda);
double propose_lambda(const Chain *chain, int column);
double lambda_unit(const Chain *chain);
void draw_local_scales(Chain *chain);
void draw_global_scales(Chain *chain);
void rescale_weak_terms(Chain *chain);
void draw_cluster_ratio(Chain *chain);

/* codata.c */
Codata *codata_read(SEXP prior, SEXP start, int n_coefficients);
double propose_located_lambda(const Codata *codata, int column);
void draw_informed_scales(Chain *chain);

/* correction.c */
Correction *correction_read(Chain *chain, SEXP likelihood);
void correction_start(Chain *chain);
void begin_proposal(Chain *chain);
bool settle_proposal(Chain *chain);
bool can_move_exactly(const Chain *chain);
size_t eta_size(const Chain *chain);
void add_to_eta(const Chain *chain, double *eta, int coefficient, double change);
void keep_trial(Correction *correction, double log_likelihood);

/* ellipse.c */
Ellipse *ellipse_new(size_t size, size_t eta_size);
void slice_leading(Chain *chain);

/* stretch.c */
void stretch_leading(Chain *chain);

/* chain.c */
void chain_read(Chain *chain, SEXP problem, SEXP likelihood, SEXP prior, SEXP control, SEXP start);
void sweep(Chain *chain);
void adapt(Chain *chain);

#endif
