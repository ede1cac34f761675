"""The horseshoe with HorseRule's structured penalty."""

from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.messages import check_choice
from pyrulefit._families.family import Feature
from pyrulefit._shrinkage.gibbs import BayesianShrinkage
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._shrinkage.reference import unsupported
from pyrulefit._shrinkage.shrinkage import Fit, Run
from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Design

# The floor under each kind's global scale keeps so many of its terms plausible. With fewer, the
# intervals of weak effects rule them out.
_PLAUSIBLE_TERMS = {"linear": 22, "hinge": 15, "rule": 15, "product": 12}


class AmountOfData(NamedTuple):
    """The information on a standardised coefficient, and the number of events or rows."""

    information: float
    n_informative: float


class GlobalScales(NamedTuple):
    """For each kind of term, the scale of its half-Cauchy prior and where that is truncated."""

    scale: Floats
    lower: Floats
    upper: Floats


def _amounts_of_data(sample: Sample) -> list[AmountOfData]:
    """One for each competing cause, since each has its own likelihood. Classes share theirs."""
    family = sample.family
    information = sample.expand(family.null_fit(sample)).information.sum(axis=1)
    if not family.supports(Feature.TIME):
        return [AmountOfData(information.mean(), family.n_informative(sample.y))]
    return list(map(AmountOfData, information, family.informative_counts(sample.y)))


class Horseshoe(BayesianShrinkage):
    """HorseRule (Nalenz and Villani, 2018): a horseshoe prior that favours simple rules.

    Parameters
    ----------
    mu : float or None, default=1
        How much harder rules that hold for very few, or nearly all, rows are shrunk.
    eta : float or None, default=2
        How much harder rules on several predictors are shrunk. With ``mu`` and ``eta`` both
        None, rules stay 0/1 and are not standardised.
    global_scale : {"shared", "kind"}, default="shared"
        One global scale, or one each for linear terms, hinges, rules and products, with
        floors that keep weak effects inside their intervals.
    draws : int, default=1000
        The draws kept from each chain.
    warmup : int, default=250
        The draws thrown away at the start of each chain.
    thin : int, default=1
        The sweeps of the sampler for each draw. Raise it to cure poor mixing without making the
        model larger.
    chains : int, default=4
    engine : {"bundled", "reference"}, default="bundled"
        "reference" calls the R package ``horseshoe``, which you must install yourself.

    Examples
    --------
    >>> shrinkage = Horseshoe(eta=4, draws=2000)
    """

    _name = "horseshoe"

    def __init__(
        self,
        *,
        mu: float | None = 1,
        eta: float | None = 2,
        global_scale: str = "shared",
        draws: int = 1000,
        warmup: int = 250,
        thin: int = 1,
        chains: int = 4,
        engine: str = "bundled",
    ) -> None:
        self.mu = mu
        self.eta = eta
        self.global_scale = global_scale
        self.draws = draws
        self.warmup = warmup
        self.thin = thin
        self.chains = chains
        self.engine = engine

    def _check(self, sample: Sample) -> None:
        super()._check(sample)
        check_choice("global_scale", self.global_scale, ("shared", "kind"))
        if self.engine == "reference" and self.global_scale != "shared":
            raise unsupported(f'global_scale="{self.global_scale}"')

    def _fit(self, design: Design, run: Run) -> Fit:
        problem = Problem(design, has_ones=self._samples_intercept(design))
        if self.engine == "reference":
            return self._sample_by_package("reference_horseshoe", problem, run)
        penalized, column_kinds = design.penalized_columns()
        ones = (int(problem.has_ones), 0)
        if self.global_scale == "shared" or not penalized.any():
            group = problem.for_all(np.pad(penalized.astype(int), ones))
            tau_range = np.array([1 / max(2, penalized.sum()), 1])[: 2 * group.max(initial=0)]
            return self._sample(problem, run, group, np.zeros(2), tau_range=tau_range)
        kinds, positions = np.unique(column_kinds, return_inverse=True)
        group = penalized.astype(int)
        group[penalized] += positions
        group, sizes = problem.for_all(np.pad(group, ones)), np.bincount(positions)
        amounts = _amounts_of_data(design.sample)
        if len(amounts) > 1:
            group += (group > 0) * len(kinds) * (np.arange(len(group)) // problem.width)
        scale, *ends = np.hstack([self._global_scales(design, kinds, sizes, a) for a in amounts])
        prior = {"tau_scale": scale, "tau_range": np.column_stack(ends).ravel()}
        return self._sample(problem, run, group, np.zeros(2), **prior)

    def _samples_intercept(self, design: Design) -> bool:
        """Whether the intercept is a column of the problem.

        HorseRule centres it out, and keeps its degree of freedom for the noise's variance.
        """
        sample = design.sample
        is_horserule = (
            self.global_scale == "shared"
            and sample.family.supports(Feature.GAUSSIAN_NOISE)
            and sample.study.is_simple
            and not sample.working.needs_sandwich
            and not design.is_unpenalized.all()
        )
        return (sample.family.has_intercept or not len(design)) and not is_horserule

    def _global_scales(
        self, design: Design, kinds: np.ndarray, sizes: Ints, amount: AmountOfData
    ) -> GlobalScales:
        """Lower bounds in the manner of Piironen and Vehtari (2017).

        Left alone, a scale collapses when its terms' effects are all weak, and their intervals then
        rule those effects out. The bound keeps so many terms of each kind plausible.
        """
        plausible = np.array(list(map(_PLAUSIBLE_TERMS.get, kinds, sizes)))
        lower = np.minimum(np.minimum(plausible / sizes, 2) / np.sqrt(amount.information), 0.5)
        return GlobalScales(np.ones(len(kinds)), lower, np.ones(len(kinds)))
