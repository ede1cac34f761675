"""The horseshoe with HorseRule's structured penalty."""

from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.messages import check_choice
from pyrulefit._families.family import Feature
from pyrulefit._families.sample import Sample
from pyrulefit._shrinkage.gibbs import BayesianShrinkage
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._shrinkage.reference import unsupported
from pyrulefit._shrinkage.shrinkage import Run
from pyrulefit._terms.design import Design

_PLAUSIBLE_TERMS = {"linear": 22, "hinge": 15, "rule": 15}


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
        One global scale, or one each for linear terms, hinges and rules, with floors that keep
        weak effects inside their intervals.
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

    def _check(self, binary: bool) -> None:
        super()._check(binary)
        check_choice("global_scale", self.global_scale, ("shared", "kind"))
        if self.engine == "reference" and self.global_scale != "shared":
            raise unsupported(f'global_scale="{self.global_scale}"')

    def _fit(self, design: Design, run: Run) -> Posterior:
        if self.engine == "reference":
            return self._sample_by_package("reference_horseshoe", design, run)
        return self._sample(design, run, **self._prior(design))

    def _prior(self, design: Design) -> dict[str, Any]:
        penalized = ~design.is_unpenalized
        group = penalized.astype(int)
        floors = np.array([1 / max(2, penalized.sum())])
        if self.global_scale == "kind" and penalized.any():
            families, places = np.unique(design.prior_groups[penalized], return_inverse=True)
            group[penalized] += places
            floors = _least_scales(families, np.bincount(places), design.sample)
        return {
            "group": np.r_[0, group]
            if design.sample.family.supports(Feature.AUGMENTATION) or not len(design)
            else group,
            "tau_range": np.column_stack([floors, np.ones(len(floors))]).ravel(),
            "sigma_prior": np.zeros(2),
        }


def _least_scales(families: np.ndarray, sizes: Ints, sample: Sample) -> Floats:
    """Floors under the global scales, in the manner of Piironen and Vehtari (2017).

    Left alone, a scale collapses when its terms' effects are all weak, and their intervals then
    rule those effects out. A floor keeps so many terms of each kind plausible.
    """
    noise_sd = 1 / sample.y.std() if sample.family.supports(Feature.AUGMENTATION) else 1
    standard_error = noise_sd / np.sqrt(len(sample))
    plausible = np.array([_PLAUSIBLE_TERMS[family] for family in families])
    return np.minimum(np.minimum(plausible / sizes, 2) * standard_error, 0.5)
