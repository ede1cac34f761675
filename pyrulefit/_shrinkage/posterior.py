"""The coefficients that one rule set's fit gives, in original units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._terms.design import Design


@dataclass(frozen=True)
class Posterior:
    """Estimates and draws, chain after chain. A lasso fit has no draws and no chains.

    ``auxiliary`` has the draws of the family's own parameters, such as the noise's ``sigma``.
    ``details`` holds what is particular to a shrinkage, on the standardised scale; an entry
    whose name ends in "_draws" has one row per draw.
    """

    intercept: float
    coef: Floats
    intercept_draws: Floats
    coef_draws: Floats
    auxiliary: Mapping[str, Floats] = field(default_factory=dict)
    n_chains: int = 0
    details: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def from_coded(
        cls,
        design: Design,
        draws: Floats,
        sigma2: Floats,
        *,
        estimate: Floats | None = None,
        n_chains: int = 0,
        details: Mapping[str, Floats],
    ) -> "Posterior":
        """From coefficients of the coded design, with the intercept first in each row."""
        estimate = draws.mean(axis=0) if estimate is None else estimate
        both = np.vstack([estimate, draws])
        if not np.isfinite(both).all():
            raise FloatingPointError("The fit in R gave coefficients that are not finite.")
        intercepts, coef = design.original_units(both[:, 0], both[:, 1:])
        auxiliary = {"sigma": design.y_sd * np.sqrt(sigma2)} if len(sigma2) else {}
        return cls(
            float(intercepts[0]), coef[0], intercepts[1:], coef[1:], auxiliary, n_chains, details
        )

    @classmethod
    def joined(cls, chains: Sequence["Posterior"]) -> "Posterior":
        if len(chains) == 1:
            return chains[0]
        return cls(
            float(np.mean([chain.intercept for chain in chains])),
            np.mean([chain.coef for chain in chains], axis=0),
            np.concatenate([chain.intercept_draws for chain in chains]),
            np.concatenate([chain.coef_draws for chain in chains]),
            joined_draws([chain.auxiliary for chain in chains]),
            len(chains),
            joined_draws([chain.details for chain in chains]),
        )


def joined_draws(parts: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
