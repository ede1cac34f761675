"""The results of the library that a report shows for each level of one modifier."""

from functools import cached_property

import pandas as pd

from pyrulefit._data.schema import level_label
from pyrulefit._effects.between_groups import LevelContrast, in_levels
from pyrulefit._report.output import Output
from pyrulefit._report.words import level_words

_MOST_DRAWN, _LEAST_DRAWN = 12, 4


class Subgroups:
    """One linear predictor in the groups of ``by``. ``names`` has each group's name, by label."""

    def __init__(self, output: Output, by: str) -> None:
        self.output, self.analysis, self.by = output, output.analysis, by
        self.label, self.verdict = self.analysis.labels[by], output.verdicts_by_group[by]
        column = self.analysis.column(by)
        self.names = {
            label: level_words(column, label) for label in self.verdict.index.unique(level=0)
        }
        self.predictors = [name for name in output.importance.index if name != by]

    @cached_property
    def sizes(self) -> dict:
        observed = self.analysis.data[self.by].iloc[self.analysis.entries]
        return {label: int((observed == label).sum()) for label in self.names}

    @cached_property
    def table(self) -> pd.DataFrame:
        """The importances and the verdicts. A group with no explained row has no importance."""
        sizes = self.output.explanation.importance(self.analysis.level, by=self.by)
        labels = {level_label(label): label for label in self.names}
        sizes = sizes.rename(index=lambda label: labels[level_label(label)], level=0)
        index = self.verdict.index
        return self.verdict.join(sizes[["mean_abs", "lower", "upper"]].reindex(index))

    def clear_in(self, label: object) -> list[str]:
        """The predictors that matter in one group, largest first."""
        own = self.table.loc[label].sort_values("mean_abs", ascending=False, kind="stable")
        return own.index[own["matters"]].tolist()

    def where(self, name: str, answer: str) -> list:
        """The groups in which a predictor "matters", or "differs"."""
        own = self.verdict[answer].xs(name, level=1)
        return own.index[own].tolist()

    @cached_property
    def differing(self) -> list[str]:
        return [name for name in self.predictors if self.where(name, "differs")]

    @cached_property
    def notable(self) -> list[str]:
        """The predictors that differ, and then those that are clear anywhere or unpenalized."""
        output = self.output
        told = {*output.mattering, *output.interacting, *output.effects}
        others = (name for name in self.predictors if name in told)
        return list(dict.fromkeys([*self.differing, *others]))

    @property
    def drawn(self) -> list[str]:
        return self.notable[: max(_LEAST_DRAWN, _MOST_DRAWN // self.analysis.family.n_outputs)]

    @cached_property
    def contrasts(self) -> dict[str, list[dict[object, LevelContrast]]]:
        """Each comparison of the drawn predictors and of the most important others, by group."""
        analysis, output, found = self.analysis, self.output, {}
        ensemble, position = analysis.fitted.ensembles[output.position], analysis.schema.names.index
        codes = analysis.column(self.by).encode(pd.Series(list(self.names), dtype=object))
        for name in dict.fromkeys([*self.drawn, *output.differences]):
            spans = output.differences.get(name) or output.contrasts(name, turns=False)
            sample = analysis.comparable(name).sample
            if spans and sample is not None and name != self.by:
                every = in_levels(
                    ensemble,
                    sample,
                    position(name),
                    spans,
                    position(self.by),
                    codes,
                    analysis.level,
                )
                found[name] = [dict(zip(self.names, own, strict=True)) for own in every]
        return found
