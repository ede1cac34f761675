"""How each family's results are named and worded. No calculation depends on this module."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import parameter
from pyrulefit._data.schema import level_label
from pyrulefit._families.labels import label_position
from pyrulefit._families.outcomes import Target

_PLAIN_CLASSES = {("1", "0"), ("yes", "no"), ("y", "n"), ("true", "false")}
# Usual names of an outcome's column that a sentence cannot take as a noun.
_EVENT_NOUNS = {
    **dict.fromkeys(["dead", "died", "deceased"], "death"),
    **dict.fromkeys(["status", "event", "fustat"], "the event"),
    "case": "being a case",
}


def event_noun(outcome: str) -> str:
    """What the 1 of a yes/no outcome stands for, as in "the risk of death" for ``dead``."""
    return _EVENT_NOUNS.get(outcome.casefold(), outcome)


class Labelled(Protocol):
    """The labels of the outcome that a family was fitted to."""

    @property
    def classes(self) -> tuple[Any, ...]: ...

    @property
    def event(self) -> Any: ...

    def rows_by_class(self, y: Floats) -> dict[str, Mask]: ...


class Assumption(NamedTuple):
    """What a family assumes of every effect. ``fault`` completes "The effect of age ..."."""

    name: str
    fault: str
    cure: str


class Words:
    """The words for one fitted family. ``scale`` names the link scale, given the outcome's name.

    ``ratio`` is an exponentiated difference on that scale, and ``link`` the scale's short name.
    Both are None where it is the outcome's own. ``quantity`` is what an effect raises or lowers,
    and ``prediction`` one row's mean. ``short_mean`` is as in "risk difference", and ``direction``
    says what an effect is on, given the outcome's name. ``assumptions`` completes "The model
    assumes that ...", and ``assumption`` is the one of them that has a test.
    """

    outcome: ClassVar[str]
    regression: ClassVar[str]
    assumptions: ClassVar[str]
    assumption: ClassVar[Assumption | None] = None
    scale: ClassVar[str] = "{}"
    mean: ClassVar[str] = "prediction"
    ratio: ClassVar[str | None] = None
    link: ClassVar[str | None] = None
    quantity: ClassVar[str] = "prediction"
    quantity_is_plural: ClassVar[bool] = False
    prediction: ClassVar[str] = "prediction"
    short_mean: ClassVar[str] = "mean"
    direction: ClassVar[str] = "{}"

    def __init__(self, family: Labelled) -> None:
        self.family = family

    @property
    def ratio_column(self) -> str | None:
        """The name of a table's column of ratios, such as ``odds_ratio``."""
        return self.ratio and self.ratio.replace(" ", "_")

    @property
    def assumed(self) -> str:
        """The ``assumptions``, adapted to this model's periods of follow-up if it has any."""
        return self.assumptions

    def subject(self, outcome: str, output: Any = None) -> str:
        """What is modelled, given the outcome's name, as in "status = case"."""
        return outcome

    def scale_name(self, outcome: str, output: Any = None) -> str:
        """The name of the linear predictor's scale, as in "log odds of diabetes"."""
        return self.scale.format(self.subject(outcome, output))

    def mean_name(self, outcome: str, target: Target) -> str:
        """The name of the mean response, as in "probability of diabetes"."""
        return outcome

    def described(self, y: Floats, outcome: str) -> dict[str, Any]:
        """The outcome as a table of characteristics lists it: numbers or a Categorical, by name."""
        return {outcome: y}

    def outcome_groups(self, y: Floats, outcome: str) -> dict[str, Mask]:
        """Named sets of rows, such as the events. A level without any has an infinite effect."""
        return {f"{outcome} = {label}": has for label, has in self.family.rows_by_class(y).items()}

    def parameter_columns(self, parameters: Mapping[str, Floats], output: int) -> dict[str, Floats]:
        """The parameters that go with one output, as named columns with a row for each draw."""
        columns = {name: draws for name, draws in parameters.items() if draws.ndim == 1}
        for name in sorted(parameters.keys() - columns.keys()):
            columns |= {f"{name}_{k}": draws for k, draws in enumerate(parameters[name].T, start=1)}
        return columns


class GaussianWords(Words):
    outcome = "a numeric outcome"
    regression = "linear regression"
    assumptions = "the errors are roughly normal"


class LognormalWords(Words):
    outcome = "a lognormal outcome"
    regression = "linear regression of the logarithm"
    assumptions = "the errors of the logarithm are roughly normal"
    scale = "log of {}"
    ratio = "ratio of geometric means"
    link = "log"
    quantity = "geometric mean"

    def described(self, y: Floats, outcome: str) -> dict[str, Any]:
        return {outcome: np.exp(y)}


class PoissonWords(Words):
    outcome = "a count or rate"
    regression = "Poisson regression"
    assumptions = "its terms multiply the rate, but not that the variance equals the mean"
    scale = "log rate of {}"
    mean = short_mean = quantity = "rate"
    ratio = "rate ratio"
    link = "log rate"
    prediction = "predicted rate"

    def mean_name(self, outcome: str, target: Target) -> str:
        return f"rate of {outcome}"

    def outcome_groups(self, y: Floats, outcome: str) -> dict[str, Mask]:
        return {f"{outcome} above 0": y > 0}


class NegativeBinomialWords(PoissonWords):
    outcome = "a negative binomial count"
    regression = "negative binomial regression"
    assumptions = (
        "its terms multiply the rate, and that the counts are negative binomial with one "
        "dispersion for all rows"
    )


class _ClassWords(Words):
    scale = "log odds of {}"
    mean = short_mean = "probability"
    ratio = "odds ratio"
    link = "log odds"
    quantity = "odds"
    quantity_is_plural = True
    prediction = "predicted probability"

    def mean_name(self, outcome: str, target: Target) -> str:
        return f"probability of {outcome} = {level_label(self._label(target))}"

    def _label(self, target: Target) -> Any:
        return self.family.classes[label_position(target.output, self.family.classes, "class")]

    def described(self, y: Floats, outcome: str) -> dict[str, Any]:
        classes = self.family.rows_by_class(y)
        codes = np.argmax(list(classes.values()), axis=0)
        return {outcome: pd.Categorical.from_codes(codes, list(classes))}


class BinomialWords(_ClassWords):
    outcome = "a yes/no outcome"
    regression = "logistic regression"
    assumptions = "its terms add up on the scale of log odds"
    prediction = "predicted risk"
    short_mean = "risk"

    def subject(self, outcome: str, output: Any = None) -> str:
        """The outcome's name, with its event unless that is plainly a yes or a 1."""
        event = self.family.event
        labels = [event, *(label for label in self.family.classes if label != event)]
        is_plain = tuple(level_label(label).casefold() for label in labels) in _PLAIN_CLASSES
        return event_noun(outcome) if is_plain else f"{outcome} = {level_label(event)}"

    def mean_name(self, outcome: str, target: Target) -> str:
        if target.output is None or self._label(target) == self.family.event:
            return f"probability of {self.subject(outcome)}"
        return super().mean_name(outcome, target)


class MatchedWords(BinomialWords):
    outcome = "matched sets"
    regression = "conditional logistic regression"
    assumptions = (
        "its terms add up on the scale of log odds, and that each set's case and controls were "
        "drawn from people who are alike in what was matched on"
    )
    scale = "relative log odds of {}"
    prediction = "relative odds"


class OrdinalWords(_ClassWords):
    outcome = "an ordinal outcome"
    regression = "ordinal logistic regression"
    assumptions = "each odds ratio is the same at every cut between classes (proportional odds)"
    assumption = Assumption(
        "proportional odds",
        "differs between the lower and the higher classes",
        "Read its odds ratio as an average over the cut points, or use "
        + parameter("family", "multinomial")
        + ".",
    )
    scale = "log odds of a higher {}"
    quantity = "odds of a higher class"
    direction = "a higher {}"

    def outcome_groups(self, y: Floats, outcome: str) -> dict[str, Mask]:
        classes = self.family.classes
        return {
            f"{outcome} above {level_label(classes[0])}": y > 0,
            f"{outcome} below {level_label(classes[-1])}": y < len(classes) - 1,
        }


class MultinomialWords(_ClassWords):
    outcome = "a multinomial outcome"
    regression = "multinomial logistic regression"
    assumptions = "its terms add up in the log odds of each class against the first"

    def subject(self, outcome: str, output: Any = None) -> str:
        if output is None:
            return outcome
        return f"{outcome} = {level_label(output)} against {level_label(self.family.classes[0])}"
