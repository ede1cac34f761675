/* One chain: its start, its sweep, and the tuning that the warm-up does. */
#include "sampler.h"

#define MOST_EXTRA_SLICES 12
#define SWEEPS_PER_RESET 200
#define PROPOSALS_PER_ADJUSTMENT 8

static void start_at(double *values, SEXP start, const char *name, int size) {
  if (has(start, name)) copy(values, doubles(start, name, size), size);
}

static void read_prior(Chain *chain, SEXP prior) {
  int size = chain->n_coefficients = length_of(prior, "group");
  chain->n_groups = length_of(prior, "tau_range") / 2;
  chain->tau_range = doubles(prior, "tau_range", 2 * chain->n_groups);
  if (has(prior, "tau_scale")) chain->tau_scale = doubles(prior, "tau_scale", chain->n_groups);
  chain->group = indices(prior, "group", size, chain->n_groups + 1);
  chain->slab = doubles(prior, "slab", size);
  for (int column = 0; column < size; column++) chain->n_penalized += chain->group[column] > 0;
}

static void read_outcome(Chain *chain, SEXP list) {
  Outcome *outcome = &chain->outcome;
  chain->likelihood = likelihood_named(CHAR(Rf_asChar(element(list, "name"))));
  outcome->list = list;
  if (has(list, "y")) {
    int n_rows = outcome->n_rows = length_of(list, "y");
    outcome->n_outputs = count_of(list, "n_outputs");
    outcome->y = doubles(list, "y", n_rows);
    outcome->weight = doubles(list, "weight", n_rows);
    outcome->offset = doubles(list, "offset", n_rows);
    outcome->scratch = zeros(checked_size(n_rows * (outcome->n_outputs + 2.0), "rows times outputs"));
    if (chain->likelihood->prepare) chain->likelihood->prepare(outcome);
  }
}

/* Chains start apart, so that R-hat can tell if they have met. */
static void start_chain(Chain *chain, SEXP start) {
  int size = chain->n_coefficients;
  chain->beta = zeros(size);
  chain->lambda = zeros(size);
  chain->tau = zeros(chain->n_groups + 1);
  chain->reference_scale = zeros(chain->n_groups + 1);
  for (int column = 0; column < size; column++) chain->lambda[column] = exp(normal());
  for (int group = 1; group <= chain->n_groups; group++) {
    const double *range = chain->tau_range + 2 * (group - 1);
    double tau = exp(-uniform()) / sqrt(size);
    chain->reference_scale[group] = chain->tau[group] = fmin(fmax(tau, range[0]), range[1]);
  }
  chain->sigma2 = 1;
  chain->problem.cluster_ratio = exp(normal() - 1);
  start_at(chain->beta, start, "beta", size);
  start_at(chain->lambda, start, "lambda", size);
  start_at(chain->tau + 1, start, "tau", chain->n_groups);
  start_at(&chain->sigma2, start, "sigma2", 1);
  start_at(&chain->problem.cluster_ratio, start, "cluster_ratio", 1);
  problem_reset(&chain->problem, chain->beta);
}

void chain_read(Chain *chain, SEXP problem, SEXP likelihood, SEXP prior, SEXP control, SEXP start) {
  *chain = (Chain){0};
  read_prior(chain, prior);
  int size = chain->n_coefficients;
  if (size == 0) Rf_error("The sampler needs at least one coefficient.");
  problem_read(&chain->problem, problem, size);
  read_outcome(chain, likelihood);
  chain->codata = chain->n_penalized ? codata_read(prior, start, size) : NULL;
  chain->correction = correction_read(chain, likelihood);
  chain->wanted_leading = count_of(control, "n_leading");
  size_t most = chain->most_leading = (int)fmin(size, 2 * chain->wanted_leading);
  checked_size(square(most), "pairs of leading terms");
  chain->joining_strength = 1;
  chain->swapping_strength = number(control, "swapping_strength");
  chain->n_pairs = length_of(control, "pairs") / 2;
  if (chain->n_pairs) chain->pairs = indices(control, "pairs", 2 * chain->n_pairs, size);
  chain->leading = zero_indices(size);
  chain->unit_strength = zeros(size);
  chain->direction = zeros(size);
  chain->image = zeros(chain->problem.state_size);
  chain->gram = zeros(most * most);
  chain->block = zeros(most * most);
  chain->second_block = zeros(most * most);
  chain->gradient = zeros(most);
  chain->vector = zeros(most);
  start_chain(chain, start);
}

void sweep(Chain *chain) {
  /* Rounding errors gather fastest in the long steps at the start. */
  long count = ++chain->n_sweeps;
  if (count % SWEEPS_PER_RESET == 0 || count == 2 || count == 16)
    problem_reset(&chain->problem, chain->beta);
  bool is_expansion = chain->problem.gram && chain->likelihood->log_likelihood;
  if (!is_expansion && chain->likelihood->update) chain->likelihood->update(chain);
  draw_cluster_ratio(chain);
  draw_terms(chain);
  /* It costs a second pass over the problem, and tau mixes well enough with half as many. */
  if (count % 2) rescale_weak_terms(chain);
  swap_terms(chain);
  draw_leading(chain);
  slice_leading(chain);
  stretch_leading(chain);
  if (chain->codata)
    draw_informed_scales(chain);
  else
    draw_local_scales(chain);
  draw_global_scales(chain);
}

/* The share accepted since the last adjustment, or NaN while there are too few to tell. */
static double recent_share(Tally *tally) {
  if (tally->tried < PROPOSALS_PER_ADJUSTMENT) return NAN;
  double share = tally->accepted / tally->tried;
  *tally = (Tally){0};
  return share;
}

/* The tuning constants follow the chain during the warm-up, and are fixed afterwards. */
void adapt(Chain *chain) {
  const double rate = 0.1;
  double unit = lambda_unit(chain);
  for (int group = 1; group <= chain->n_groups; group++)
    chain->reference_scale[group] *=
        pow(chain->tau[group] * unit / chain->reference_scale[group], rate);
  if (chain->codata) {
    double largest = 1;
    for (int k = 0; k < chain->codata->n_weights; k++)
      largest = fmax(largest, fabs(chain->codata->gamma[k]));
    chain->codata->step += rate * (largest - chain->codata->step);
  }
  /* The fewer terms a proposal moves, the closer the expansion is along it. */
  Correction *correction = chain->correction;
  if (recent_share(&chain->term_moves) < 0.6 && correction)
    correction->n_blocks = (int)fmin(2 * correction->n_blocks, chain->n_coefficients);
  double joint_share = recent_share(&chain->joint_moves);
  if (joint_share < 0.2) chain->wanted_leading *= 0.7;
  /* Slice steps make up for the joint proposals that are refused. */
  if (correction && !isnan(joint_share))
    correction->n_slices = 1 + (int)round(MOST_EXTRA_SLICES * square(1 - joint_share));
  double excess = (chain->n_leading + 1) / (chain->wanted_leading + 1);
  chain->joining_strength = fmin(1e12, fmax(0.01, chain->joining_strength * pow(excess, 0.5)));
}
