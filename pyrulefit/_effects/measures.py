"""The measures of an effect, each as a difference on a scale of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_choice
from pyrulefit._effects.at_risk import conditional_on
from pyrulefit._effects.standardisation import Population, link_differences, mean_responses
from pyrulefit._families.family import Feature, Target
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.target import checked_target, in_period, period_at

MEASURES = ("difference", "ratio", "odds_ratio", "conditional", "restricted_mean")


@dataclass(frozen=True)
class Measure:
    """``name`` is as in "risk difference", and ``subject`` as in "risk of death by time 5".

    ``subject_given`` words the subject under any label of the outcome. ``outputs`` are the
    positions of the linear predictors that it depends on. A conditional effect is that in one
    ``period`` of follow-up, or else the average over all.
    """

    kind: str
    name: str
    subject: str
    is_ratio: bool
    target: Target
    outputs: list[int]
    subject_given: Callable[[str], str]
    period: int | None = None

    @classmethod
    def of(
        cls, fitted: Fitted, X: Any, kind: str, output: Any, time: Any, given: Any = 0
    ) -> "Measure":
        check_choice("measure", kind, MEASURES)
        family, outcome, words = fitted.family, fitted.record.outcome_label, fitted.family.words
        if kind == "conditional":
            conditional_on(family, Target(), given)
            position, period = family.output_position(output), period_at(fitted, time)
            subject = partial(_subject_in, fitted, position, period)
            name = words.ratio or "difference"
            is_ratio = family.link.gives_ratios
            return cls(
                kind, name, subject(outcome), is_ratio, Target(), [position], subject, period
            )
        family.require_mean("Use " + parameter("measure", "conditional") + ".")
        if kind == "odds_ratio" and not family.link.mean_is_share:
            problem = f"There is no odds ratio for {words.outcome}."
            raise InputError(problem, "Use " + parameter("measure", "ratio") + ".")
        target = checked_target(fitted, X, output, time, parameter("measure", "conditional"))
        name = "marginal odds ratio" if kind == "odds_ratio" else f"{words.short_mean} {kind}"
        target = conditional_on(family, target, given)
        if kind == "restricted_mean":
            family.require(Feature.TIME, "Use " + parameter("measure", "difference") + ".")
            target, name = target._replace(is_restricted_mean=True), "restricted mean difference"
        subject = partial(family.words.mean_name, target=target)
        outputs = list(range(family.n_outputs))
        is_ratio = kind in ("ratio", "odds_ratio")
        return cls(kind, name, subject(outcome), is_ratio, target, outputs, subject)

    def draws(
        self, fitted: Fitted, population: Population, column: int, values: Floats
    ) -> tuple[Floats, Floats | None]:
        """Each later value's effect, as a logarithm if it is a ratio, and any mean responses.

        Both have the shape (subgroups, values, draws).
        """
        if self.kind == "conditional":
            model = fitted if self.period is None else fitted.during(self.period)
            ensemble = model.ensembles[self.outputs[0]]
            return link_differences(ensemble, population, column, values)[:, 1:], None
        means = scaled = mean_responses(fitted, population, column, values, self.target)
        if self.is_ratio:
            if means.min() <= 0:
                raise InputError(
                    f"The mean {self.subject} can be 0 or less, so a ratio has no meaning.",
                    "Use " + parameter("measure", "difference") + ".",
                )
            scaled = np.log(means) if self.kind == "ratio" else logit(means)
        return scaled[:, 1:] - scaled[:, :1], means

    def reported(self, differences: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(differences) if self.is_ratio else differences


def _subject_in(fitted: Fitted, output: int, period: int | None, outcome: str) -> str:
    family = fitted.family
    return in_period(family.words.subject(outcome, family.outputs[output]), fitted, period)
