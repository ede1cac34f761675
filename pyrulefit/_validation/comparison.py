"""The result of a validation: scores, calibration and net benefit, with their plots."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_number
from pyrulefit._drawing.text import sentence
from pyrulefit._families.labels import label_position
from pyrulefit._study.training_data import UNNAMED_OUTCOME
from pyrulefit._validation.calibration import ByModel, Calibration
from pyrulefit._validation.held_out import LINEAR, OURS, SPLINES, TREAT_ALL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SPLINES_OVERFIT = (
    "The regression with splines has fewer than ten rows, or events, for each coefficient. It may "
    "overfit, so beating it shows little."
)
NO_CALIBRATION = "Matched sets give no risks, so there is no calibration or decision curve."
_HIGHEST_THRESHOLD_QUANTILE, _RARE_RISK = 0.99, 0.1


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Held-out performance of a model and its rivals, from ``compare_models`` or ``validate``.

    The model is "rule ensemble". The rivals of ``compare_models`` are "linear" and "splines". For
    an ordinal or multinomial outcome, the tables of calibration and net benefit have a first index
    level ``output``, for the class.

    Attributes
    ----------
    scores : DataFrame
        ``estimate``, ``lower`` and ``upper``, indexed by measure and model.
    differences : DataFrame
        The same for the rule ensemble's score minus each rival's.
    predictions : DataFrame
        For each held-out row: ``observed`` (or ``time`` and ``event``), any ``fold``, and each
        model's prediction. A yes/no outcome is 1 for the event, and a lognormal one is logged.
        With several classes, each model has a column for each, such as "linear: mild". Matched
        sets have their ``set``, and relative log odds as predictions.
    design : str
        How rows were held out, in words.
    notes : list of str
        What to bear in mind, such as separation in a logistic regression.
    level : float
    time : float or None
        The horizon of a survival outcome's risks.
    landmarks : DataFrame or None
        With several rows for each person, the other tables judge predictions from entry. This has
        the ``scores`` among those at risk at each later ``landmark``, predicted from what was
        known then, with ``n_at_risk``, their ``n_events`` by the horizon, and their mean
        ``predicted`` and ``observed`` risk.
    case_mix : DataFrame or None
        From ``validate``: how the new rows differ from the training rows, indexed by variable and
        level. It has the ``mean``, the ``sd`` and the share ``missing`` of each, after "training_"
        and "new_", their ``standardised_difference``, and the share of new rows ``outside_range``.
        A level's mean is its share.
    """

    scores: pd.DataFrame
    differences: pd.DataFrame
    predictions: pd.DataFrame
    design: str
    notes: list[str]
    level: float
    time: float | None = None
    landmarks: pd.DataFrame | None = None
    case_mix: pd.DataFrame | None = None
    _calibrations: list[ByModel] = field(default_factory=list)
    _notes_on_range: list[str] = field(default_factory=list)
    _used_test_set: bool = False
    _outcome: str = UNNAMED_OUTCOME
    _regression: str | None = None

    def __repr__(self) -> str:
        scores, differences = map(_as_text, (self.scores, self.differences))
        calibration = NO_CALIBRATION
        if self._calibrations:
            ours = _as_text(self.calibration.xs(OURS, level="model"))
            calibration = f"The rule ensemble's calibration:\n{ours}"
        rival = "regression" if has_regressions(self) else "rival"
        gains = f"The rule ensemble's score minus each {rival}'s:\n{differences}"
        horizon = "" if self.time is None else f" and the horizon {self.time:g}"
        return "\n\n".join(
            [
                f"Performance in {self.design}, with {100 * self.level:g}% intervals{horizon}:\n"
                + scores,
                *([] if self.differences.empty else [gains]),
                calibration,
                *self._landmarks_text(),
                *self.notes,
            ]
        )

    def _landmarks_text(self) -> list[str]:
        if self.landmarks is None:
            return []
        ours = self.landmarks.xs(OURS, level="model").to_string(float_format="{:.4f}".format)
        return [f"The rule ensemble's scores from later landmarks:\n{ours}"]

    @property
    def calibration(self) -> pd.DataFrame:
        """``estimate``, ``lower`` and ``upper``, indexed by measure and model.

        The measures are the mean "predicted" and "observed" outcome, "observed_over_expected" (of
        risks and rates), and the "intercept" and "slope" on the scale of log odds, of log rates or
        of the outcome. They are NaN where the held-out rows do not determine them.
        """

        def table(models: ByModel) -> pd.DataFrame:
            stacked = pd.concat(
                {name: calibration.statistics for name, calibration in models.items()}
            )
            return (
                stacked.rename_axis(["model", "measure"])
                .swaplevel()
                .loc[models[OURS].statistics.index]
            )

        return self._stacked(table)

    @property
    def calibration_groups(self) -> pd.DataFrame:
        """``predicted``, and ``observed`` with bounds, in tenths of each model's predictions."""
        return self._by_model("groups", "group")

    @property
    def calibration_curve(self) -> pd.DataFrame:
        """``predicted``, and ``observed`` with bounds, along each model's smooth curve."""
        return self._by_model("curve", "point")

    @property
    def decision_curve(self) -> pd.DataFrame:
        """The net benefit of each model and of "treat all", indexed by the threshold of risk."""
        return self._stacked(net_benefits)

    def net_benefit(self, thresholds: Any) -> pd.DataFrame:
        """The net benefit at some thresholds of risk, with intervals.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper``, indexed by threshold and model, with "treat all"
            as a model. The same after "difference_" are the rule ensemble's less that model's.
        """
        if not np.size(thresholds):
            raise InputError("thresholds is empty.", "Give one or more risks, such as 0.1.")
        for threshold in (listed := np.ravel(thresholds).tolist()):
            check_number("A threshold", threshold, 0, 1, ends="()")
        return self._stacked(lambda models: _net_benefit_intervals(models, listed))

    def plot_calibration(self, *, output: Any = None, ax: "Axes | None" = None) -> "Axes":
        """Observed against predicted outcomes, in up to ten groups and as a smooth curve.

        With several classes, ``output`` names one. By default all are drawn together.
        """
        from pyrulefit._validation.drawing import draw_calibration

        return draw_calibration(ax, self._chosen(output), _shown_rivals(self))

    def plot_decision_curve(self, *, output: Any = None, ax: "Axes | None" = None) -> "Axes":
        """The net benefit of acting on predicted risks, of the event or of the class ``output``."""
        from pyrulefit._validation.drawing import draw_decision_curve

        if len(chosen := self._chosen(output)) > 1:
            label_position(None, [models[OURS].output for models in chosen], "class")
        return draw_decision_curve(
            ax, net_benefits(chosen[0]), chosen[0][OURS], _shown_rivals(self)
        )

    def _chosen(self, output: Any) -> list[ByModel]:
        if not self._calibrations:
            raise InputError(NO_CALIBRATION, "Use the scores, which compare rows within sets.")
        if output is None:
            return self._calibrations
        if len(self._calibrations) == 1:
            raise InputError(
                "Only one mean was validated.", "Leave out " + parameter("output") + "."
            )
        labels = [calibration.output for calibration in calibrations_of(self)]
        return [self._calibrations[label_position(output, labels, "class")]]

    def _by_model(self, table: str, name: str) -> pd.DataFrame:
        return self._stacked(
            lambda models: pd.concat(
                {model: getattr(calibration, table) for model, calibration in models.items()},
                names=["model", name],
            )
        )

    def _stacked(self, table_of: Callable[[ByModel], pd.DataFrame]) -> pd.DataFrame:
        tables = {models[OURS].output: table_of(models) for models in self._chosen(None)}
        return tables[None] if None in tables else pd.concat(tables, names=["output"])


def _as_text(table: pd.DataFrame) -> str:
    return table.to_string(float_format="{:.4f}".format)


def measures_of(comparison: Comparison) -> tuple[str, ...]:
    return tuple(comparison.scores.index.unique("measure"))


def has_regressions(comparison: Comparison) -> bool:
    """Whether the rivals are the regressions of ``compare_models``, and not the user's own."""
    return comparison._regression is not None


def _shown_rivals(comparison: Comparison) -> dict[str, str]:
    """The labels of the rivals whose calibration is shown beside the rule ensemble's."""
    if comparison._regression is not None:
        return {LINEAR: comparison._regression}
    return {name: name for name in comparison.differences.index.unique("against")}


def model_titles(comparison: Comparison, *, with_splines: bool = False) -> dict[str, str]:
    """The models of a table, with their titles there."""
    titles = {OURS: sentence(OURS)} | _shown_rivals(comparison)
    if has_regressions(comparison):
        titles[LINEAR] = sentence(titles[LINEAR])
        titles |= {SPLINES: "… with splines"} if with_splines else {}
    return titles


def kind_of_rows(comparison: Comparison) -> str:
    """The adjective for the rows that were predicted."""
    return "held-out" if has_regressions(comparison) else "new"


def calibrations_of(comparison: Comparison, model: str = OURS) -> list[Calibration]:
    """One model's calibrations: a single one, or one for each class."""
    return [models[model] for models in comparison._calibrations]


def notes_on_range(comparison: Comparison) -> list[str]:
    """The comparison's notes about test rows beyond the training range."""
    return comparison._notes_on_range


def validated_outcome(comparison: Comparison) -> str:
    """The name of the outcome that was predicted."""
    return comparison._outcome


def used_test_set(comparison: Comparison) -> bool:
    """Whether the rows that were predicted are a separate set, and not training rows."""
    return comparison._used_test_set


def has_risks(comparison: Comparison) -> bool:
    """Whether the predictions are probabilities, and so have a decision curve."""
    return any(calibration.is_risk for calibration in calibrations_of(comparison))


def _net_benefit_intervals(models: ByModel, thresholds: list[float]) -> pd.DataFrame:
    ours, rows = _with_risks(models), {}
    study, level = ours.held.study, ours.level
    for threshold in thresholds:
        scores = {name: own.net_benefit_at(threshold) for name, own in models.items()}
        scores[TREAT_ALL] = ours.net_benefit_at(threshold, treats_all=True)
        for name, score in scores.items():
            gain = [np.nan] * 3 if name == OURS else scores[OURS].less(score).bounds(study, level)
            rows[threshold, name] = [*score.bounds(study, level), *gain]
    ends = ["estimate", "lower", "upper"]
    index = pd.MultiIndex.from_tuples(list(rows), names=["threshold", "model"])
    return pd.DataFrame(list(rows.values()), index, ends + [f"difference_{end}" for end in ends])


def _with_risks(models: ByModel) -> Calibration:
    if not models[OURS].is_risk:
        raise InputError("A decision curve needs predicted risks, and this outcome is a number.")
    return models[OURS]


def net_benefits(models: ByModel) -> pd.DataFrame:
    """Vickers and Elkin's (2006) decision curve, up to the highest risks that are predicted."""
    ours = _with_risks(models)
    highest = np.quantile(ours.means, _HIGHEST_THRESHOLD_QUANTILE)
    steps = 1000 if highest < _RARE_RISK else 100
    thresholds = np.arange(1, np.clip(np.ceil(highest * steps), 10, 99) + 1) / steps
    table = {name: calibration.net_benefit(thresholds) for name, calibration in models.items()}
    risk = ours.net_benefit(np.zeros(1))
    table[TREAT_ALL] = risk - (1 - risk) * thresholds / (1 - thresholds)
    return pd.DataFrame(table, pd.Index(thresholds, name="threshold"))
