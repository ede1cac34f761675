"""From a fit's tests to the verdict on the columns of an explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import InputError, either, joined, parameter
from pyrulefit._data.schema import Schema
from pyrulefit._verdict.evidence import Evidence, holm
from pyrulefit._verdict.nuisance import ROWS_PER_NUISANCE

# A column's direction is estimated from the same draws, which inflates its posterior probability.
_LEAST_POSTERIOR_TESTS = 50
# Why a verdict may not have its stated error, by the names in ``attrs["reasons"]``.
CAVEATS = {
    "no tests": (
        "This model holds none of the tests that give the verdict a known error, so it rests "
        "on posterior probabilities, and can name noise too often. Fit the model again."
    ),
    "grown rules": (
        "This model's rules were chosen on the outcomes that they were then fitted to, so its "
        "verdict can name noise more often than its level says."
        + either(
            ' For a verdict with a known error, use rules="auto".',
            " For a verdict with a known error, leave out " + parameter("rules") + ".",
        )
    ),
    "wide table": (
        f"With fewer than {ROWS_PER_NUISANCE} rows for each predictor, a test cannot adjust for "
        "all the others, so the verdict can name noise more often than its level says. Confirm its "
        "findings on other data, or fit fewer predictors, chosen without the outcome."
    ),
    "conditional approach": (
        "The verdict is about each predictor's own association with the outcome. Under a "
        "conditional approach a predictor also gets values for its correlates, and whether those "
        "are real is not judged."
    ),
}


@dataclass(frozen=True)
class Hypotheses:
    """``evidence`` has the tests of each output that the values depend on, if the model has any.

    ``exposure`` and ``modifiers`` are predictors' positions, and ``members`` has those of each
    player, by name. ``reasons`` are keys of ``CAVEATS``. ``selected_by`` names a predictor by
    which the explained rows, or their background, were chosen.
    """

    evidence: Sequence[Evidence] = ()
    reasons: Sequence[str] = ()
    exposure: int | None = None
    modifiers: Sequence[int] = ()
    members: Mapping[str, Sequence[int]] = field(default_factory=dict)
    selected_by: str | None = None

    def for_players(
        self, names: Sequence[str], owner: Ints, *, is_marginal: bool = True
    ) -> "Hypotheses":
        owned = (np.flatnonzero(owner == k).tolist() for k in range(len(names)))
        return replace(
            self,
            members=dict(zip(names, owned, strict=True)),
            reasons=self.reasons if is_marginal else [*self.reasons, "conditional approach"],
        )

    @property
    def caveat(self) -> str | None:
        return joined(" ", (CAVEATS[reason] for reason in self.reasons)) or None

    def by_tests(self, columns: pd.Index, level: float) -> pd.DataFrame:
        """The verdict on each column, from the tests. Bonferroni's rule joins the outputs."""
        smallest = np.min([self._p_values(evidence, columns) for evidence in self.evidence], axis=0)
        p_values = np.minimum(1, len(self.evidence) * smallest)
        is_named = np.array([self._is_named(column) for column in columns], dtype=bool)
        matters, limit = p_values <= 1 - level, 1 - level
        if not isinstance(columns, pd.MultiIndex) and not is_named.all():
            matters[~is_named], limit = holm(p_values[~is_named], level)
        return self._table(columns, matters, p_values, limit, columns[is_named].tolist())

    def require_whole_population(self) -> None:
        if (name := self.selected_by) is not None:
            raise InputError(
                f"These rows are a subgroup by {name!r}, and the verdict's tests are those of all "
                "training rows. A predictor that matters there may do nothing here.",
                f"Fit with modifiers=[{name!r}] and no exposure, explain all rows, and call "
                f"verdict(by={name!r}). A number must first be cut into groups.",
            )

    def subgroup_column(self, schema: Schema, by: Any) -> int:
        """The position of ``by``, between whose levels the model must let effects differ."""
        column = schema.position(by, parameter("by"))
        if self.exposure is not None or column not in self.modifiers:
            raise InputError(
                f"This model does not let every effect differ by {by!r}, so it cannot tell what "
                "matters in each subgroup.",
                "Fit with "
                + parameter("modifiers", [by])
                + " and no "
                + parameter("exposure")
                + ", and do not prune the model.",
            )
        return column

    def by_subgroup(self, schema: Schema, column: int, level: float) -> pd.DataFrame:
        """The verdict in each level of a modifier. Effects and differences are two families."""
        cells = self.evidence[0].subgroups
        own = np.flatnonzero(cells[:, 0] == column)
        players = {name: list(m) for name, m in self.members.items() if list(m) != [column]}
        coded = np.zeros((len(own), len(schema)))
        coded[:, column] = cells[own, 1]
        labels = schema.decode(coded).iloc[:, column].tolist()
        index = pd.MultiIndex.from_product(
            [labels, players], names=[schema.names[column], "predictor"]
        )

        def tested(by_output: list[Floats], n_tests: int) -> tuple[np.ndarray, Floats, float]:
            """Holm's rejections, the p-values and the limit. ``n_tests`` rows are distinct."""
            smallest = len(by_output) * np.min(by_output, axis=0)[own]
            by_player = [len(m) * smallest[:, m].min(axis=1) for m in players.values()]
            p_values = np.minimum(1, np.transpose(by_player)).reshape(-1, n_tests).max(axis=0)
            rejected, limit = holm(p_values, level)
            return np.resize(rejected, len(index)), np.resize(p_values, len(index)), limit

        table = self._table(
            index, *tested([e.subgroup_p_values for e in self.evidence], len(index))
        )
        # Of two levels, each one's difference from the other is the same test.
        n_tests = len(players) if len(own) == 2 else len(index)
        differs, p_values, limit = tested([e.difference_p_values for e in self.evidence], n_tests)
        table["differs"], table["difference_evidence"] = differs, 1 - p_values
        table.attrs["needed_to_differ"] = round(1 - limit, 12)
        return table

    def _p_values(self, evidence: Evidence, columns: pd.Index) -> list[float]:
        if isinstance(columns, pd.MultiIndex):
            return [evidence.of_pair(*(self.members[name] for name in pair)) for pair in columns]
        return [evidence.of_group(self.members[name]) for name in columns]

    def _is_named(self, column: Any) -> bool:
        """Whether it is the exposure, or the exposure with a modifier, and is in no group."""
        if not isinstance(column, tuple):
            return list(self.members[column]) == [self.exposure]
        pair = {member for name in column for member in self.members[name]}
        return any(pair == {self.exposure, modifier} for modifier in self.modifiers)

    def by_posterior(
        self, columns: pd.Index, level: float, doubt: Floats, n_tests: int
    ) -> pd.DataFrame:
        """The verdict of a model without tests. ``doubt`` is the share of contrary draws."""
        limit = (1 - level) / max(_LEAST_POSTERIOR_TESTS, n_tests)
        return self._table(columns, np.round(doubt - limit, 12) <= 0, doubt, limit)

    def _table(
        self,
        columns: pd.Index,
        matters: np.ndarray,
        doubt: Floats,
        limit: float,
        named: Sequence[Any] = (),
    ) -> pd.DataFrame:
        table = pd.DataFrame({"matters": matters, "evidence": 1 - doubt}, columns)
        table.attrs = {
            "needed": round(1 - limit, 12),
            "named": list(named),
            "caveat": self.caveat and str(self.caveat),
            "reasons": list(self.reasons),
        }
        return table
