"""From a fit's tests to the verdict on the columns of an explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import either, parameter
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.verdict.evidence import Evidence, holm

# The way that a column points is read from the same draws, which flatters a posterior probability.
_LEAST_POSTERIOR_TESTS = 50
_CONDITIONAL = (
    "The verdict is about each predictor's own association with the outcome. Under a conditional "
    "approach a predictor also gets values for its correlates, and whether those are real is not "
    "judged."
)


def caveat_of(fitted: Fitted) -> str | None:
    """Why a model's verdict does not have its stated error, if it does not."""
    sources = set(fitted.record.methods.get("rule_sources", ()))
    if fitted.ensemble.evidence is None:
        return (
            "This model was saved without the tests that give the verdict a known error, so it "
            "rests on posterior probabilities, and can name noise too often. Fit the model again."
        )
    if sources - {"auto", "given"}:
        return (
            "This model's rules were chosen on the outcomes that they were then fitted to, so its "
            "verdict can name noise more often than its level says. For a verdict with a known "
            "error, " + either('use rules="auto".', "leave out " + parameter("rules") + ".")
        )
    return None


@dataclass(frozen=True)
class Judge:
    """``members`` has the predictors' positions for each player, by name."""

    evidence: Evidence | None
    members: Mapping[str, Sequence[int]]
    caveat: str | None = None

    @classmethod
    def of(
        cls,
        evidence: Evidence | None,
        names: Sequence[str],
        owner: np.ndarray,
        caveat: str | None,
        *,
        is_marginal: bool = True,
    ) -> "Judge":
        members = {name: np.flatnonzero(owner == k).tolist() for k, name in enumerate(names)}
        return cls(evidence, members, caveat or (None if is_marginal else _CONDITIONAL))

    def by_tests(self, columns: pd.Index, level: float) -> pd.DataFrame:
        assert self.evidence is not None
        if isinstance(columns, pd.MultiIndex):
            pairs = ([self.members[name] for name in pair] for pair in columns)
            p_values, limit = np.array([self.evidence.of_pair(*pair) for pair in pairs]), 1 - level
            matters = p_values <= limit
        else:
            p_values = np.array([self.evidence.of_group(self.members[name]) for name in columns])
            matters, limit = holm(p_values, level)
        return self._table(columns, matters, p_values, limit)

    def by_posterior(
        self, columns: pd.Index, level: float, doubt: Floats, n_tests: int
    ) -> pd.DataFrame:
        """For a model without tests: ``doubt`` is the share of draws that point the other way."""
        limit = (1 - level) / max(_LEAST_POSTERIOR_TESTS, n_tests)
        return self._table(columns, np.round(doubt - limit, 12) <= 0, doubt, limit)

    def _table(
        self, columns: pd.Index, matters: np.ndarray, doubt: Floats, limit: float
    ) -> pd.DataFrame:
        table = pd.DataFrame({"matters": matters, "evidence": 1 - doubt}, columns)
        table.attrs = {"needed": round(1 - limit, 12), "caveat": self.caveat and str(self.caveat)}
        return table
