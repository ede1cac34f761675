/* Cox's partial likelihood with Efron's ties. A slot is one event time of one stratum and cause,
   and a cell is one row of one output. A cell is at risk from the slot `entry` to before `exit`.
   `events` are cells, each with its slot, the fraction of its ties that has left the risk set, and
   the mean weight of those ties. Where no cell is at risk on both sides of a slot's start, as between
   strata, the running sum starts afresh: the hazards on one side may dwarf those on the other. */
#include "sampler.h"

typedef struct {
  int n_slots, n_events, *entry, *exit, *events, *slots, *spanning;
  const double *fractions, *tie_weights;
  double *present, *tied, *totals;
} RiskSets;

/* Counts the cells at risk both in each slot and in the one before. An entry where there are none
   needs no subtraction, and becomes 0, as do both ends of a cell that is never at risk. */
static void find_breaks(RiskSets *sets, int n_cells) {
  int *entry = sets->entry, *exit = sets->exit, *spanning = sets->spanning;
  for (int cell = 0; cell < n_cells; cell++) {
    if (entry[cell] >= exit[cell]) {
      entry[cell] = exit[cell] = 0;
      continue;
    }
    spanning[entry[cell] + 1]++;
    spanning[exit[cell]]--;
  }
  for (int slot = 1; slot <= sets->n_slots; slot++) spanning[slot] += spanning[slot - 1];
  for (int cell = 0; cell < n_cells; cell++)
    if (!spanning[entry[cell]]) entry[cell] = 0;
}

static void prepare(Outcome *outcome) {
  SEXP list = outcome->list;
  int n_cells = outcome->n_rows * outcome->n_outputs;
  int n_slots = count_of(list, "n_slots"), n_events = length_of(list, "events");
  RiskSets *sets = outcome->memo = R_alloc(1, sizeof(RiskSets));
  *sets = (RiskSets){
      .n_slots = n_slots,
      .n_events = n_events,
      .entry = indices(list, "entry", n_cells, n_slots + 1),
      .exit = indices(list, "exit", n_cells, n_slots + 1),
      .events = indices(list, "events", n_events, n_cells),
      .slots = indices(list, "slots", n_events, n_slots),
      .spanning = zero_indices(n_slots + 1),
      .fractions = doubles(list, "fractions", n_events),
      .tie_weights = doubles(list, "tie_weights", n_events),
      .present = zeros(n_slots + 1),
      .tied = zeros(n_slots),
      .totals = zeros(n_events),
  };
  find_breaks(sets, n_cells);
}

static double log_likelihood(const Outcome *outcome, const double *eta, const double *own) {
  (void)own;
  const RiskSets *sets = outcome->memo;
  int n_rows = outcome->n_rows, n_cells = n_rows * outcome->n_outputs;
  double *risk = outcome->scratch, *present = sets->present, sum = 0;
  copy(risk, eta, n_cells);
  exp_in_place(risk, n_cells);
  memset(present, 0, (sets->n_slots + 1) * sizeof(double));
  memset(sets->tied, 0, sets->n_slots * sizeof(double));
  for (int cell = 0; cell < n_cells;)
    for (int row = 0; row < n_rows; row++, cell++) {
      risk[cell] *= outcome->weight[row];
      present[sets->exit[cell]] += risk[cell];
      if (sets->entry[cell]) present[sets->entry[cell]] -= risk[cell];
    }
  for (int slot = sets->n_slots - 1; slot > 0; slot--)
    if (sets->spanning[slot]) present[slot] += present[slot + 1];
  for (int k = 0; k < sets->n_events; k++) {
    sets->tied[sets->slots[k]] += risk[sets->events[k]];
    sum += outcome->weight[sets->events[k] % n_rows] * eta[sets->events[k]];
  }
  for (int k = 0; k < sets->n_events; k++) {
    /* Rounding must not take a risk set below the events that are in it. */
    double tied = sets->tied[sets->slots[k]], whole = present[sets->slots[k] + 1];
    sets->totals[k] = (whole > tied ? whole : tied) - sets->fractions[k] * tied;
  }
  log_in_place(sets->totals, sets->n_events);
  return sum - dot(sets->tie_weights, sets->totals, sets->n_events);
}

const Likelihood cox_likelihood = {
    .name = "cox", .prepare = prepare, .log_likelihood = log_likelihood};
