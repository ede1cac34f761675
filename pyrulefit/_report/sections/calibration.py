"""Whether the held-out predictions match what was observed, and what acting on them would gain."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyrulefit._data.schema import level_label
from pyrulefit._drawing.text import percent, sentence
from pyrulefit._report.content import (
    Block,
    Figure,
    Gallery,
    Heading,
    Table,
    paragraph,
    sentences,
    warning,
)
from pyrulefit._report.drawing import on_axes
from pyrulefit._report.words import estimate, joined, percentages
from pyrulefit._validation.calibration import Calibration, Miscalibration
from pyrulefit._validation.comparison import (
    Comparison,
    calibrations_of,
    has_risks,
    kind_of_rows,
    model_titles,
)

_MOST_DECISION_CURVES = 4
_MOST_CLASSES_TOLD = 3
_TITLES = {
    "predicted": "Mean predicted",
    "observed": "Observed",
    "observed_over_expected": "Observed over expected",
    "intercept": "Calibration intercept",
    "slope": "Calibration slope",
}


def findings(comparison: Comparison) -> list[Block]:
    if not (every := calibrations_of(comparison)):
        return []
    rows = kind_of_rows(comparison)
    faults = [
        _fault(calibration, fault, rows) for calibration in every for fault in calibration.faults
    ]
    told: list[Block] = [paragraph(_summary(every[0], rows))] if len(every) == 1 else []
    if faults:
        return [*told, warning("Poor calibration.", " ".join(faults[: 3 * _MOST_CLASSES_TOLD]))]
    return told or [paragraph("No class's predicted probability is clearly miscalibrated.")]


def _summary(calibration: Calibration, rows: str) -> str:
    table = calibration.statistics.dropna()
    kind = f"{percent(calibration.level)} CI"
    parts = list[str]()
    names = {
        "slope": "the calibration slope",
        "intercept": "the intercept",
        "observed_over_expected": "observed over expected",
    }
    for measure, name in names.items():
        if measure in table.index:
            parts.append(f"{name} is {_statistic(calibration, measure, '' if parts else kind)}")
    return sentences(
        f"For the predicted {calibration.name} in {rows} rows, {joined(parts)}." if parts else "",
        "These rows do not determine a calibration slope." if "slope" not in table.index else "",
    )


def _fault(calibration: Calibration, fault: Miscalibration, rows: str) -> str:
    kind, numbers = f"{percent(calibration.level)} CI", (fault.estimate, fault.lower, fault.upper)
    if fault.kind == "slope":
        return (
            f"The predicted {calibration.name} is too "
            f"{'extreme' if fault.estimate < 1 else 'moderate'}: the calibration slope is "
            f"{estimate(*numbers, scale=1, kind=kind)}, where 1 is ideal."
        )
    where = f"Over all {rows} rows"
    if fault.group is not None:
        where = f"In group {fault.group + 1} of {len(calibration.groups)} by rising prediction"
    predicted = _mean(calibration, fault.expected, np.nan, np.nan)
    return (
        f"{where}, the predicted {calibration.name} is {predicted}, but "
        f"{_mean(calibration, *numbers, kind=kind)} was observed."
    )


def _mean(
    calibration: Calibration, value: float, lower: float, upper: float, *, kind: str = ""
) -> str:
    if calibration.is_risk:
        return percentages(value, lower, upper, kind=kind)
    predicted = calibration.groups["predicted"]
    scale = min(predicted.abs().max(), 10 * np.ptp(predicted) or np.inf)
    return estimate(value, lower, upper, scale=scale, kind=kind)


def _statistic(calibration: Calibration, measure: str, kind: str = "") -> str:
    numbers = calibration.statistics.loc[measure]
    if measure == "predicted":
        return _mean(calibration, numbers["estimate"], np.nan, np.nan)
    is_in_units = (
        measure == "intercept" and "observed_over_expected" not in calibration.statistics.index
    )
    if measure == "observed" or is_in_units:
        return _mean(calibration, *numbers, kind=kind)
    return estimate(*numbers, scale=1, kind=kind)


def blocks(comparison: Comparison) -> Iterator[Block]:
    every = calibrations_of(comparison)
    yield Heading("Calibration")
    yield _statistics(comparison)
    yield Figure(
        "Observed against predicted.",
        f"Points are groups of {kind_of_rows(comparison)} rows of about equal size, with "
        "confidence intervals. The smooth curve is a natural spline of the prediction.",
        (4.8, 4.9),
        on_axes(comparison.plot_calibration),
        "small",
    )
    if len(every) == 1:
        yield _groups(every[0])
    if has_risks(comparison) and len(every) <= _MOST_DECISION_CURVES:
        yield Heading("Decision curve")
        yield paragraph(
            "Net benefit is the share of all rows that are true positives, less the false "
            "positives weighted by the odds of the threshold. A model is of use at the thresholds "
            "where its curve lies above both treating all and treating none."
        )
        curves = [
            Figure(
                f"Net benefit of acting on the {calibration.name}.",
                "The band is the rule ensemble's pointwise confidence interval.",
                (5.2, 4.2),
                on_axes(comparison.plot_decision_curve, output=calibration.output),
                "small" if len(every) == 1 else "half",
            )
            for calibration in every
        ]
        yield curves[0] if len(curves) == 1 else Gallery(curves)


def _statistics(comparison: Comparison) -> Table:
    models = model_titles(comparison)
    by_model = [calibrations_of(comparison, model) for model in models]
    lines = [
        [
            "" if line or pair[0].output is None else level_label(pair[0].output),
            _TITLES[measure],
            *(_statistic(calibration, measure) for calibration in pair),
        ]
        for pair in zip(*by_model, strict=True)
        for line, measure in enumerate(pair[0].statistics.index)
    ]
    header = [f"{name} ({percent(comparison.level)} CI)" for name in models.values()]
    shown, first = pd.DataFrame(lines, columns=["Class", "Measure", *header]), by_model[0][0]
    name = first.name if first.output is None else "probability of each class"
    shown = shown.iloc[:, int(first.output is None) :]
    note = (
        "The ideal is an intercept of 0 and a slope of 1. An intercept above 0 means that the "
        "predictions are too low, and a slope below 1 that they are too extreme."
    )
    caption, data = f"Calibration of the predicted {name}.", comparison.calibration.reset_index()
    return Table("calibration_statistics", caption, shown, data, note, shown.shape[1] - len(models))


def _groups(calibration: Calibration) -> Table:
    data = calibration.groups
    shown = pd.DataFrame({"Group": [str(group + 1) for group in data.index]})
    for column in data.columns.intersection(["rows", "events"]):
        shown[sentence(column)] = data[column].map("{:,}".format)
    shown["Predicted"] = [_mean(calibration, value, np.nan, np.nan) for value in data["predicted"]]
    shown[f"Observed ({percent(calibration.level)} CI)"] = [
        _mean(calibration, *numbers) for numbers in data[["observed", "lower", "upper"]].to_numpy()
    ]
    note = sentences(
        "Rows and events are counted without their weights."
        if calibration.held.study.weights is not None
        else "",
        "Events are those seen by the horizon, and the observed risk is adjusted for censoring."
        if calibration.held.time is not None
        else "",
    )
    caption = (
        f"The rule ensemble's predicted and the observed {calibration.name}, by group of "
        "predictions."
    )
    return Table("calibration", caption, shown, data, note)
