"""The constants that decide how fast the sampler is. None changes an exact posterior."""

from typing import NamedTuple


class Sampling(NamedTuple):
    # Besides the unpenalized ones. A joint draw costs the cube of this.
    leading_terms: int = 64
    # A strong term may hand its effect to one of so many near copies in a single step.
    copies_per_term: int = 4
    least_copy_correlation: float = 0.7
    swapping_strength: float = 4.0
    # Up to here, accepting by the exact likelihood costs about as much as the rest of a sweep.
    most_rows_always_exact: int = 5000
    # With fewer events, too many of the expansion's proposals are refused.
    least_events_to_expand: int = 40
    newton_chain: tuple[tuple[str, int], ...] = (("warmup", 20), ("draws", 40), ("thin", 1))
    most_newton_steps: int = 8
    # The root mean square change in the linear predictor. An expansion's error is cubic in it.
    settled_step: float = 0.2
    # The same where the steps have no Monte Carlo error.
    exact_step: float = 0.02
    # A change of the linear predictor by this much changes a row's information by up to 65%.
    reach_of_expansion: float = 0.5
    # A few outlying rows are always uncertain, and no estimate that users read rests on them.
    most_rows_out_of_reach: int = 10
    draws_checked: int = 24
    most_log_ratio_sd: float = 0.25


SAMPLING = Sampling()
