"""What a report says of matched sets."""

import numpy as np
import pandas as pd

from pyrulefit._data.messages import count
from pyrulefit._families.matched import Sets
from pyrulefit._model.summary import tails
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import sentences
from pyrulefit._report.output import Output
from pyrulefit._report.words import UNKNOWN, joined, ratio
from pyrulefit._study.effect_labels import matched_on_sentence, matching_sentences

NOT_ESTIMABLE = "It is constant within the matched sets, so its own effect is not estimable."
_MOST_SIZES_TOLD = 4


def design(analysis: Analysis) -> str:
    record = analysis.record
    return sentences(
        matching_sentences(record.effects, record.study.n_clusters),
        matched_on_sentence(record.effects, analysis.labels),
    )


def not_estimable(output: Output) -> list[str]:
    """What was matched on, other than what clearly modifies an effect."""
    analysis = output.analysis
    absorbed = analysis.record.effects.absorbed if analysis.sample.is_matched else []
    return [name for name in absorbed if name not in {*output.mattering, *output.interacting}]


def without_verdicts(output: Output, shown: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """The table of importances, in which what was matched on has no test of its own effect."""
    shown, names = shown.copy(), names[: len(shown)]
    shown.loc[names.isin(output.analysis.record.effects.absorbed), "Verdict"] = "clear modifier"
    shown.loc[names.isin(not_estimable(output)), ["p-value", "Verdict"]] = UNKNOWN, "not estimable"
    return shown


def importance_note(analysis: Analysis) -> str:
    if not (analysis.sample.is_matched and analysis.record.effects.absorbed):
        return ""
    return "The importance of what was matched on comes from its interactions alone."


def set_counts(analysis: Analysis) -> dict[str, int]:
    """The number of sets, and how many have each number of controls or inform nothing."""
    sets = Sets.of(analysis.sample.y)
    controls = np.bincount(sets.labels, sets.is_compared).astype(int)
    sizes, repeats = np.unique(controls[controls > 0], return_counts=True)
    by_size = {count(size, "control"): n for size, n in zip(sizes, repeats, strict=True)}
    if len(by_size) > _MOST_SIZES_TOLD:
        by_size = {f"{sizes[0]:,} to {sizes[-1]:,} controls": repeats.sum()}
    return {
        "Matched sets": len(controls),
        **{f"… with a case and {size}": int(n) for size, n in by_size.items()},
        "… without a case or without a control, which inform no estimate": int(
            np.sum(controls == 0)
        ),
    }


def methods(analysis: Analysis) -> str:
    absorbed = joined(analysis.labels[name] for name in analysis.record.effects.absorbed)
    return sentences(
        f"Rows were in {analysis.record.study.n_clusters:,} matched sets, which were taken as "
        "independent. The likelihood was conditional on each set's one case, so it adjusts for "
        "whatever the rows of a set share, and estimates no risk.",
        absorbed and f"What was constant within the sets entered only in interactions: {absorbed}.",
    )


def odds_within_set(analysis: Analysis, row: int) -> str:
    """A sentence on one row's odds against the others of its set."""
    labels = Sets.of(analysis.sample.y).labels
    others = np.setdiff1d(np.flatnonzero(labels == labels[row]), row)
    if not len(others):
        return "This row is alone in its matched set, so it has no odds ratio."
    x = np.asfortranarray(analysis.sample.x[np.r_[row, others]])
    eta = np.hstack([chunk for _, chunk in analysis.fitted.linear_predictor_draws(x)])[0]
    gaps = eta[0] - eta[1:].mean(axis=0)
    size = ratio(gaps.mean(), *np.quantile(gaps, tails(analysis.level)), kind=analysis.credible)
    return (
        f"Against the {count(len(others), 'other row')} of its matched set, this row's odds ratio "
        f"for {analysis.subject} is {size}. The figure starts from the average of all rows, and "
        "only its differences within a set have meaning."
    )
