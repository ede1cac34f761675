"""The tuned constants of the default recipe, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Pooling. One rule set is too sure of its own rules, and beyond six little is gained.
    rule_sets: int = 6
    pooled_draws: int = 1500
    warmup: int = 40
    # Chains go on until the pooled draws agree and have this effective size, which is a Monte Carlo
    # error of 7% of a posterior SD. Each rule set's are doubled in length at most so many times.
    pooled_ess: int = 200
    most_doublings: int = 4

    # A global scale keeps so many terms of its kind plausible. The rule sets span this range.
    plausible_terms: tuple[float, float] = (5, 160)
    # With more plausible terms than the rows can bear, they would fit the noise.
    rows_per_plausible_term: int = 3
    rows_per_event: int = 3
    # In standard errors. Beyond this a kind with few terms would not be shrunk at all.
    widest_scale: float = 2
    # Half of HorseRule's penalties for rare and for long rules, since these trees stop early.
    mu: float = 0.5
    eta: float = 1
    # With Gaussian noise, the SD of the slab on a curve's term, in the outcome's SDs for its own.
    slab_sd: float = 1

    # Rules are grown on at most so many rows and cells. More would not change which are grown.
    most_rows: int = 40_000
    most_cells: int = 10_000_000
    # Each rule set screens its own subsample, so the pooled intervals carry the screen's doubt.
    screened_share: float = 0.8
    # How many false finds a screen may expect. The horseshoe has the last word.
    false_predictors: float = 0.3
    false_pairs: float = 0.25
    most_predictors: int = 30
    most_pairs: int = 10

    # Cuts at quantiles are not chosen by the outcome, so their intervals hold.
    # The steps are fine enough for some to lie close to any real threshold.
    steps: int = 20
    knots: int = 10
    # In a narrow table the other predictors get a few steps too, or an effect that is too weak to
    # pass the screen would have an interval that rules it out. In a clustered study, an
    # interaction needs units enough for as many.
    coarse_steps: int = 3
    most_in_narrow_table: int = 30
    # A predictor that is constant within clusters gets a cut for so many of them. With more, its
    # steps and hinges would fit the clusters' chance differences.
    clusters_per_cut: int = 25

    # Pairs of the strongest predictors get a product even if they did not pass the screen, or their
    # intervals would rule out a weak interaction.
    most_predictors_paired: int = 5
    # In a rule on several predictors, an edge rises over this share of the rows on either side.
    reach_of_an_edge: float = 0.15

    # The slope of an exposure's effect along a score or a bend is shrunk only if the rarer arm has
    # fewer units than this for each such slope.
    units_per_unshrunk_slope: int = 25
    # The global scale of subgroups' differences, in their standard errors. It is wide, since they
    # were asked for and their intervals must hold.
    scale_of_differences: float = 1.5

    # Trees add exact thresholds and deeper interactions. In the smoothest rule sets, they start
    # from polynomials of this degree.
    smoothest_degree: int = 3
    most_trees: int = 60
    tree_depth: int = 4
    learning_rate: float = 0.1
    # So many trees without a gain on the rows left out end the boosting.
    patience: int = 10
    least_rows_in_leaf: int = 5
    most_rows_per_tree: int = 5000
    bins: int = 256

    # Beyond the data the slope has the mean 0, and this SD in units of the slope within them. A
    # 95% interval then holds the straight continuation too.
    tail_slope_sd: float = 0.6

    # Effects that change between periods of follow-up. The ranges of their global scales are in
    # standard errors of a change. The others' floor is divided by their number of terms. A narrower
    # prior for the exposure shortens the intervals of early risks, which then miss a waning effect.
    scale_of_named_changes: tuple[float, float] = (1.0, 2.0)
    scale_of_other_changes: tuple[float, float] = (0.3, 1.0)
    most_changing_terms: int = 30
    events_per_changing_term: int = 8
    # A competing cause with fewer events keeps proportional hazards.
    least_events_for_changes: int = 60

    # The noise. By default a change in it must be clear, since needless weights cost precision.
    false_noise_predictors: float = 0.02
    # Priors for the change in log SD between two knots, and for its difference from the next.
    noise_change_sd: float = 0.6
    noise_bend_sd: float = 0.15
    noise_knot_spacing: float = 0.8
    rows_beyond_last_knot: int = 10
    # A row's weight is at most so many times the median, since the variances are only estimates.
    most_relative_precision: float = 10.0
    # Large residuals also come from misfit, and full inverse-variance weights would then give up
    # on the rows that are hardest to predict. The sandwich keeps intervals right at any power.
    power_of_precision: float = 0.5
    # The 2.5% quantile of fewer residuals is less accurate than the normal one.
    least_rows_for_shape: int = 200


TUNING = Tuning()
