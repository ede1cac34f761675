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
    """The periods, and the hazard ratios in each of what failed the check."""
    if not (cuts := analysis.family.cuts):
        return
    yield Heading("Hazard ratios over follow-up")
    yield paragraph(
        f"Follow-up was cut at time {joined(map(point, cuts), len(cuts))}, and hazard ratios could "
        f"differ between those {len(cuts) + 1} periods. Risks use each period's own. A hazard "
        "ratio or a test that names no period is about the average over follow-up.",
        f"The hazard ratios of {analysis.labels[exposure]} in each period are in its own section."
        if (exposure := analysis.record.exposure) in analysis.fitted.changing_predictors
        else "",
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
    yield Table("periods", "Hazard ratios in each period.", shown, data, note, shown.shape[1] - 1)


def _records(analysis: Analysis) -> Iterator[dict[str, Any]]:
    fitted, family = analysis.fitted, analysis.family
    changing = set(fitted.changing_predictors) - {analysis.record.exposure}
    names = [name for name in analysis.unsteady if name in changing]
    models = [fitted.during(period) for period in range(len(family.cuts) + 1)]
    for output, name in product(family.outputs, names):
        if (sample := analysis.comparable(name).sample) is None:
            continue
        asked = sample, analysis.schema.names.index(name), analysis.level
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
