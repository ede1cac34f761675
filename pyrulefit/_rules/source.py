"""What every source of rules has in common, and the source that is a given list."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence, Set
from typing import ClassVar

from sklearn.base import BaseEstimator

from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.rule import Rule, evaluate
from pyrulefit._rules.text import parse_rule
from pyrulefit._study.sample import Sample


class RuleSource(BaseEstimator, ABC):
    """An option object that proposes rules for a sample."""

    _name: ClassVar[str]

    @abstractmethod
    def _check(self) -> None:
        """Raise if a parameter is out of range."""

    @abstractmethod
    def _propose(self, sample: Sample, seed: int) -> Iterator[list[Rule]]:
        """The rules of one tree after another."""

    def _admit(self, rules: list[Rule], seen: RuleFilter) -> list[Rule]:
        return seen.keep(rules)


class GivenRules(RuleSource):
    """Rules of your own, kept as given and in order, repeats included.

    Parameters
    ----------
    rules : sequence of str
        Conditions in R's syntax, joined by ``&``, as ``pre`` and ``horserule`` print them.
        Odd names go in backticks. The text is parsed and never evaluated.

    Examples
    --------
    >>> source = GivenRules(['age > 50 & eth %in% c("A", "B")', "`BMI kg/m2` <= 25"])
    """

    _name = "given"

    def __init__(self, rules: Sequence[str] = ()) -> None:
        self.rules = rules

    def _check(self) -> None:
        # A generator would be used up by this check, and a set has no order to keep.
        is_list = isinstance(self.rules, Collection) and not isinstance(self.rules, str | Set)
        if not (is_list and all(isinstance(text, str) for text in self.rules)):
            raise ValueError('GivenRules takes a list of texts, such as ["age > 50 & bmi <= 25"].')

    def _propose(self, sample: Sample, seed: int) -> Iterator[list[Rule]]:
        rules = [parse_rule(text, sample.schema) for text in self.rules]
        for text, rule in zip(self.rules, rules, strict=True):
            fired = evaluate([rule], sample.x)
            if fired.all() or not fired.any():
                raise ValueError(
                    f"The rule {text!r} holds for {'every' if fired.any() else 'no'} training "
                    "row, so it has no coefficient. Correct it or leave it out."
                )
        yield rules

    def _admit(self, rules: list[Rule], seen: RuleFilter) -> list[Rule]:
        seen.keep(rules)
        return rules
