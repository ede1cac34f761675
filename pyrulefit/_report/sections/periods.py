"""Hazard ratios by period of follow-up, where the model lets them differ."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._effects.partial_dependence import contrasts
from pyrulefit._families.survival.periods import period_words
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, Heading, Table, paragraph
from pyrulefit._report.words import joined, level_words, point, ratio

_BOUNDED = ["hazard_ratio", "lower", "upper"]


def blocks(analysis: Analysis) -> Iterator[Block]:
    """The periods, and the hazard ratios of the exposure and of what failed the check in each."""
    if not (cuts := analysis.family.cuts):
        return
    yield Heading("Hazard ratios over follow-up")
    yield paragraph(
        f"Follow-up was cut at time {joined(map(point, cuts), len(cuts))}, and hazard ratios could "
        f"differ between those {len(cuts) + 1} periods. Risks use each period's own. A hazard "
        "ratio or a test that names no period is about the average over follow-up."
    )
    if not (records := list(_records(analysis))):
        return
    data = pd.DataFrame(records)
    shown = data.drop(columns=_BOUNDED).rename(columns=str.capitalize)
    shown[analysis.titled("Hazard ratio")] = [ratio(*logs) for logs in data[_BOUNDED].to_numpy()]
    data[_BOUNDED] = np.exp(data[_BOUNDED])
    note = (
        "A later period compares those who are still at risk in it, who may differ between the "
        "groups even in a randomised trial."
    )
    yield Table("periods", "Hazard ratios in each period", shown, data, note, shown.shape[1] - 1)


def _records(analysis: Analysis) -> Iterator[dict[str, Any]]:
    fitted, family, assumption = analysis.fitted, analysis.family, analysis.words.assumption
    failed = (c for c in fitted.checks or () if assumption and c.name == assumption.name)
    named = dict.fromkeys([analysis.record.exposure, *(n for c in failed for n in c.columns)])
    names = [name for name in named if name is not None and name in fitted.changing_predictors]
    models = [fitted.during(period) for period in range(len(family.cuts) + 1)]
    for output, name in product(family.outputs, names):
        asked = analysis.sample, analysis.schema.names.index(name), analysis.level
        by_period = [contrasts(model, *asked, turns=False, output=output) for model in models]
        cause = {"cause": analysis.words.subject(analysis.outcome, output)}
        for of_comparison in zip(*by_period, strict=True):
            for period, (start, end, *logs) in enumerate(of_comparison):
                values = (level_words(analysis.column(name), value) for value in (end, start))
                yield (cause if analysis.has_outputs else {}) | {
                    "predictor": analysis.labels[name],
                    "comparison": " against ".join(values),
                    "period": period_words(family.cuts, period),
                    **dict(zip(_BOUNDED, logs, strict=True)),
                }
