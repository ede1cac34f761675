"""Causal Shapley values (Heskes et al., 2020) and asymmetric ones (Frye et al., 2020)."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from pandas.api.types import is_bool, is_list_like

from pyrulefit._data.arrays import Ints, Mask
from pyrulefit._data.messages import check_choice, count, listed
from pyrulefit._shapley.approaches.approach import Approach, Conditional, Sampler, Setting, Stepwise
from pyrulefit._shapley.approaches.named import APPROACHES, approach_of


class Causal(Approach):
    """Values under interventions: fixing a predictor moves its effects, but not its causes.

    Parameters
    ----------
    ordering : sequence of sequences of str
        The components, causes first. Every predictor, or its group, stands in exactly one.
    confounded : bool or sequence of bool, default=False
        For each component, whether its members depend on each other through a common cause, so
        that fixing one does not move the others. Otherwise they influence one another.
    asymmetric : bool, default=False
        Average only over the orders in which causes join before their effects, which gives all
        of an indirect effect to its root cause.
    conditional : str or option object, default="auto"
        How the conditional distributions are estimated: "gaussian", "copula" or "ctree", or the
        object of that name. "auto" is "ctree" if there are factors, and otherwise "gaussian".
        Asymmetric values without confounding can use any conditional approach.

    Examples
    --------
    >>> approach = Causal(ordering=[["age", "sex"], ["bmi"]], confounded=[True, False])
    """

    def __init__(
        self,
        *,
        ordering: Sequence[Sequence[str]],
        confounded: bool | Sequence[bool] = False,
        asymmetric: bool = False,
        conditional: Any = "auto",
    ) -> None:
        self.ordering = ordering
        self.confounded = confounded
        self.asymmetric = asymmetric
        self.conditional = conditional

    @property
    def _name(self) -> str:  # type: ignore[override]
        return "asymmetric" if self.asymmetric else "causal"

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``conditional__n_samples`` works on a named approach, too."""
        value = params.get("conditional", self.conditional)
        if isinstance(value, str) and any(key.startswith("conditional__") for key in params):
            check_choice("To set its parameters, conditional", value, APPROACHES)
            params["conditional"] = APPROACHES[value]()
        return super().set_params(**params)

    def _check(self) -> None:
        is_sequence = isinstance(self.ordering, Sequence) and not isinstance(self.ordering, str)
        if not is_sequence or not all(
            is_list_like(component) and len(component) for component in self.ordering
        ):
            raise ValueError(
                'ordering must be a list of lists of names, causes first, as in [["age", "sex"], '
                f'["bmi"]], not {self.ordering!r}.'
            )
        flags = self._flags()
        if len(flags) != len(self.ordering) or not all(map(is_bool, flags)):
            raise ValueError(
                f"confounded must be True or False, or one of them for each of the ordering's "
                f"{count(len(self.ordering), 'component')}, not {self.confounded!r}."
            )
        check_choice("asymmetric", self.asymmetric, (False, True))

    def _flags(self) -> list[Any]:
        given: Any = self.confounded
        return list(given) if is_list_like(given) else [given] * len(self.ordering)

    def _components(self, setting: Setting) -> Ints:
        """The number of each predictor's component."""
        assigned = [
            (setting.schema.position(member, "ordering"), number)
            for number, component in enumerate(self.ordering)
            for name in component
            for member in setting.players.members.get(name, [name])
        ]
        uses = Counter(setting.schema.names[column] for column, _ in assigned)
        if repeated := [name for name, times in uses.items() if times > 1]:
            raise ValueError(f"ordering has {listed(repeated)} more than once. Keep one of each.")
        if absent := [name for name in setting.schema.names if name not in uses]:
            raise ValueError(
                f"ordering lacks {listed(absent)}. Put every predictor in a component."
            )
        return np.array([number for _, number in sorted(assigned)])

    def _stages(self, setting: Setting) -> list[Ints]:
        if not self.asymmetric:
            return super()._stages(setting)
        components, players = self._components(setting), setting.players
        stages = [np.unique(players.owner[components == k]) for k in range(len(self.ordering))]
        if (divided := np.flatnonzero(np.bincount(np.concatenate(stages)) > 1)).size:
            raise ValueError(
                f"The ordering divides the group {listed(players.names[k] for k in divided)}. For "
                "asymmetric values, keep each group within one component."
            )
        return stages

    def _sampler(self, setting: Setting) -> Sampler:
        automatic = "ctree" if setting.factors or setting.is_code.any() else "gaussian"
        option = approach_of(
            automatic if self.conditional == "auto" else self.conditional, "conditional"
        )
        components, flags = self._components(setting), self._flags()
        if self.asymmetric and not any(flags) and isinstance(option, Conditional):
            # All causes of a known predictor are known, so to intervene is to condition.
            return option._sampler(setting)
        if not isinstance(option, Stepwise):
            raise ValueError(
                f'Causal values need conditional="gaussian", "copula" or "ctree", not {option!r}.'
            )
        option._check_data(setting)
        return option._fit_steps(setting, partial(_causal_steps, components, flags))


def _causal_steps(components: Ints, confounded: list[bool], known: Mask) -> list[tuple[Mask, Mask]]:
    steps = []
    for number, is_confounded in enumerate(confounded):
        members, earlier = components == number, components < number
        if (members & ~known).any():
            steps.append(
                (earlier if is_confounded else earlier | (members & known), members & ~known)
            )
    return steps
