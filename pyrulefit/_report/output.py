"""The results of the library that a report shows of one linear predictor, each asked for once."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._effects.contrast import quiet_contrast
from pyrulefit._effects.groups import Groups, judge_groups
from pyrulefit._effects.partial_dependence import Contrast, contrasts, in_groups
from pyrulefit._effects.regressions import regression_contrast
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, Heading
from pyrulefit._shapley.explain import explain
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._shapley.interactions import Interactions, explain_interactions
from pyrulefit._validation.rivals import linear_explanation

MOST_PAIRS = 8
_MOST_DIFFERENCES = 30
_MOST_SHAPES, _MOST_SHAPES_WITHOUT_VERDICT, _LEAST_SHAPES = 30, 12, 4


class Output:
    """The only linear predictor, or that of one class or cause, whose ``label`` is then given."""

    def __init__(self, analysis: Analysis, position: int) -> None:
        self.analysis, self.position, family = analysis, position, analysis.family
        self.label = family.outputs[position] if analysis.has_outputs else None
        self.subject = family.words.subject(analysis.outcome, self.label)
        self.scale = family.words.scale_name(analysis.outcome, self.label)
        self._weights = analysis.sample.weights[analysis.explained]
        self._X, self._regressions = analysis.X.iloc[analysis.explained], dict[str, Contrast]()

    @property
    def heading(self) -> list[Block]:
        return [Heading(self.subject)] if self.analysis.has_outputs else []

    def named(self, table: str) -> str:
        """The name of a table of which each output has its own."""
        return f"{table}_{self.position + 1}" if self.analysis.has_outputs else table

    def captioned(self, caption: str) -> str:
        """A caption that can be read apart from its heading."""
        return f"{caption}, for {self.subject}." if self.analysis.has_outputs else f"{caption}."

    @cached_property
    def explanation(self) -> Explanation:
        return self._explained(explain, self._X, sample_weight=self._weights)

    @cached_property
    def interactions(self) -> Interactions:
        return self._explained(explain_interactions, self._X, sample_weight=self._weights)

    def explain_row(self, row: int) -> Explanation:
        return self._explained(explain, self.analysis.X.iloc[[row]])

    def _explained(self, explainer: Any, X: pd.DataFrame, **options: Any) -> Any:
        result = explainer(self.analysis.model, X, output=self.label, **options)
        result.data.attrs["labels"] = self.analysis.data.attrs["labels"]
        result.outcome = self.scale
        return result

    @cached_property
    def linear(self) -> pd.DataFrame:
        """The Shapley values of the family's ordinary regression."""
        analysis = self.analysis
        values = linear_explanation(analysis.model, analysis.rows, output=self.label).values
        return values.iloc[analysis.explained].set_axis(self.explanation.values.index)

    @cached_property
    def strongest_pairs(self) -> Interactions:
        return self.interactions._select(self.judged_pairs[:MOST_PAIRS])

    @property
    def judged_pairs(self) -> list[int]:
        """The pairs' positions, but for those of a grouping column, which has tests of its own."""
        pairs, apart = self.interactions.values.columns, set(self.analysis.group_columns)
        return [position for position, pair in enumerate(pairs) if apart.isdisjoint(pair)]

    @cached_property
    def verdicts_by_group(self) -> dict[str, pd.DataFrame]:
        """By grouping column. Whether two of those interact is judged only under the first."""
        verdicts = dict[str, pd.DataFrame]()
        for by in self.analysis.group_columns:
            table = self.explanation._verdict_by(by, self.analysis.level)
            is_judged = table.index.isin(list(verdicts), level=1)
            table.loc[is_judged, "differs"] = False
            table.loc[is_judged, "difference_evidence"] = np.nan
            verdicts[by] = table
        return verdicts

    def _by_group(self, answer: str) -> list[tuple[str, str]]:
        """Each predictor that "matters" or "differs" in a group, with that grouping column."""
        return [
            (name, by)
            for by, table in self.verdicts_by_group.items()
            for name in table.index[table[answer]].unique(level=1)
        ]

    @cached_property
    def importance(self) -> pd.DataFrame:
        """The importances, largest first, with the verdict's columns and its ``attrs``."""
        return self._ranked(self.explanation)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        if self.strongest_pairs.values.columns.empty:
            return pd.DataFrame({"mean_abs": [], "matters": np.zeros(0, dtype=bool)})
        return self._ranked(self.strongest_pairs)

    def _ranked(self, result: Explanation | Interactions) -> pd.DataFrame:
        table = result.importance(self.analysis.level)
        verdict = pd.DataFrame({"matters": table["mean_abs"] > 0})
        if result.has_intervals:
            verdict = result._verdict(self.analysis.level)
        table = table.dropna(axis=1, how="all").join(verdict)
        table = table.sort_values("mean_abs", ascending=False, kind="stable")
        table.attrs = verdict.attrs
        return table

    @cached_property
    def mattering(self) -> list[str]:
        """The predictors that matter, largest first. For a lasso, those that it kept."""
        return self.importance.index[self.importance["matters"]].tolist()

    @property
    def clear_pairs(self) -> list[tuple[str, str]]:
        return self.pairs.index[self.pairs["matters"]].tolist()

    def partners(self, name: str) -> list[str]:
        """The predictors with which this one clearly interacts, strongest first."""
        pairs = [*self.clear_pairs, *self._by_group("differs")]
        return [pair[pair[0] == name] for pair in pairs if name in pair]

    @cached_property
    def interacting(self) -> list[str]:
        """The predictors, other than any exposure, that are clear only in a pair or a group."""
        told = {*self.mattering, self.analysis.record.exposure}
        in_groups = {name for name, _ in self._by_group("matters")}
        others = (name for name in self.importance.index if name not in told)
        return [name for name in others if self.partners(name) or name in in_groups]

    def only_how(self, name: str) -> str:
        """The way in which one of the ``interacting`` is clear."""
        return "only in an interaction" if self.partners(name) else "only within a group"

    @cached_property
    def effects(self) -> dict[str, list[Contrast]]:
        """The contrasts of each predictor that is drawn: the clear and the unpenalized ones.

        An exposure has a section of its own.
        """
        analysis = self.analysis
        most = _MOST_SHAPES if analysis.has_intervals else _MOST_SHAPES_WITHOUT_VERDICT
        most = max(_LEAST_SHAPES, most // analysis.family.n_outputs)
        clear = [name for name in self.mattering if name != analysis.record.exposure]
        shown = dict.fromkeys([*[*clear, *self.interacting][:most], *analysis.record.unpenalized])
        shown.pop(str(analysis.record.exposure), None)
        return {name: self.contrasts(name, turns=name in self.mattering) for name in shown}

    @cached_property
    def differences(self) -> dict[str, list[Contrast]]:
        """The contrasts of the most important predictors, whether they are drawn or not.

        Only a clear predictor's curve is cut at its turning points, since another's would be noise.
        """
        names = self.importance.index[: _MOST_DIFFERENCES * self.analysis.has_intervals]
        return self.effects | {
            name: self.contrasts(name, turns=name in self.mattering)
            for name in names
            if name not in self.effects and name != self.analysis.record.exposure
        }

    def contrasts(self, name: str, *, turns: bool) -> list[Contrast]:
        analysis, column = self.analysis, self.analysis.schema.names.index(name)
        if (sample := analysis.comparable(name).sample) is None:
            return []
        return contrasts(
            analysis.fitted, sample, column, analysis.level, turns=turns, output=self.label
        )

    def _span(self, name: str) -> Contrast:
        """A contrast whose ends are those of a number, or the reference and the farthest level."""
        every = self.effects[name]
        if isinstance(every[0].start, str):
            return every[0]._replace(end=max(every, key=lambda found: abs(found.estimate)).end)
        return every[0]._replace(end=every[-1].end)

    def by_partner(self, name: str) -> dict[Any, Contrast]:
        """A predictor's contrast from end to end, in the groups of its strongest partner."""
        analysis, sample = self.analysis, self.analysis.comparable(name).sample
        column, other = map(analysis.schema.names.index, (name, self.partners(name)[0]))
        ensemble = analysis.fitted.ensembles[self.position]
        if sample is None:
            return {}
        return in_groups(ensemble, sample, column, self._span(name), other, analysis.level)

    def by_regression(self, name: str) -> Contrast:
        """The ordinary regression's contrast: from end to end, or of the farthest level."""
        if name in self._regressions:
            return self._regressions[name]
        analysis, (start, end, *_) = self.analysis, self._span(name)
        asked = quiet_contrast(
            analysis.model,
            analysis.X,
            name,
            [start, end],
            measure="conditional",
            output=self.label,
            level=analysis.level,
            **analysis.averaging,
        )
        numbers = regression_contrast(asked, analysis.sample, adjusted=True)[ESTIMATES].iloc[0]
        on_link_scale = np.log(numbers) if analysis.family.link.gives_ratios else numbers
        self._regressions[name] = Contrast(start, end, *on_link_scale)
        return self._regressions[name]

    @cached_property
    def groups(self) -> Groups | None:
        analysis = self.analysis
        if not analysis.has_intervals:
            return None
        is_judged = self.importance["matters"] | (self.importance.index == analysis.record.exposure)
        if analysis.group_columns:
            is_judged |= self.importance.index.isin(self.interacting)
        options = {"output": self.label, "weights": self._weights}
        return judge_groups(analysis.model, self._X, is_judged, analysis.level, **options)

    @property
    def clear_groups(self) -> list[list[str]]:
        return self.groups.clear if self.groups else []
