"""The approaches that a string stands for."""

from typing import Any

from pyrulefit._data.messages import listed
from pyrulefit._shapley.approaches.approach import Approach
from pyrulefit._shapley.approaches.copula import Copula
from pyrulefit._shapley.approaches.ctree import CTree
from pyrulefit._shapley.approaches.empirical import Empirical
from pyrulefit._shapley.approaches.gaussian import Gaussian
from pyrulefit._shapley.approaches.marginal import Marginal
from pyrulefit._shapley.approaches.tree_path import TreePath
from pyrulefit._shapley.approaches.vaeac import VAEAC
from pyrulefit._shapley.approaches.vine import Vine

APPROACHES: dict[str, type[Approach]] = {
    option._name: option
    for option in (Marginal, Gaussian, Copula, Empirical, CTree, Vine, VAEAC, TreePath)
}


def approach_of(approach: Any, parameter: str = "approach") -> Approach:
    if isinstance(approach, str) and approach in APPROACHES:
        return APPROACHES[approach]()
    if not isinstance(approach, Approach):
        raise ValueError(
            f"{parameter} must be one of {listed(APPROACHES)}, or an option object such as "
            f"Gaussian(n_samples=4096) or Causal(ordering=...), not {approach!r}."
        )
    approach._check()
    return approach
