"""The effect of one predictor, standardised over some rows: the numbers that a paper reports."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, InputWarning, parameter
from pyrulefit._data.messages import count, listed, warn
from pyrulefit._effects.estimation import estimated, over_times
from pyrulefit._effects.measures import Measure
from pyrulefit._effects.methods import training_sample, with_regressions
from pyrulefit._effects.overlap import Overlap, overlap_warning
from pyrulefit._effects.possible_rows import require_possible_rows, ties_of
from pyrulefit._effects.result import ContrastResult, Question
from pyrulefit._effects.standardisation import Population
from pyrulefit._effects.subgroups import subgroups_of
from pyrulefit._effects.values import decoded, default_values, estimable_values, given_values
from pyrulefit._estimators.base import RuleFitModel, fitted_of, recall_of
from pyrulefit._model.coded_rows import for_averaging
from pyrulefit._model.ensemble import Rows
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.summary import tails


def contrast(
    model: Any,
    X: Any,
    predictor: str,
    *,
    values: Any = None,
    by: str | Sequence[str] | None = None,
    y: Any = None,
    measure: str = "difference",
    time: float | Sequence[float] | None = None,
    given: float = 0,
    output: Any = None,
    weights: Any = None,
    person_time: Any = None,
    level: float = 0.95,
) -> ContrastResult:
    """The effect of setting one predictor to each of some values, averaged over the rows of ``X``.

    This is regression standardisation, or g-computation, in each posterior draw. It needs no R.
    The effect is shrunk towards none unless the model was fitted with that ``exposure``.

    Parameters
    ----------
    model : RuleFitRegressor, RuleFitClassifier or RuleFitSurvival
        Fitted, or loaded from a file.
    X : DataFrame or array of shape (rows, predictors)
        The population to average over, usually the training rows. Any offset is taken as 0, so a
        rate is for one unit of time.
    predictor : str
        The predictor that is set, such as the model's ``exposure``.
    values : sequence, optional
        The reference, and then the values to compare with it. By default they are a factor's
        levels, the two values of a 0/1 column, or the median and then a grid of percentiles.
        A level that only one cluster has is left out with a note, and refused if it is asked for.
    by : str or list of str, optional
        A predictor, or another column of ``X``, whose subgroups each get an estimate. A number with
        more than five values is cut into thirds. Several are crossed, and each ``subgroup`` is
        then a tuple of their labels.
    y : array of shape (rows,), or the result of ``Surv``, optional
        The outcome that the model was fitted to, with ``X`` its training table. The table then
        starts with a column ``method``, and has the "crude" and the "regression" estimates, with
        confidence intervals, before those of the "rule ensemble". It cannot go with ``by``.
    measure : {"difference", "ratio", "odds_ratio", "conditional", "restricted_mean"}
        The default is "difference". The first three compare the mean response over the rows.
        "conditional" is the mean difference on the link scale, given as an odds, rate or hazard
        ratio where it has one. "restricted_mean" is the difference in restricted mean survival
        time, the area between the survival curves up to ``time``. With competing causes it is the
        time saved from one cause: minus the difference in the restricted mean time lost to it.
    time : float or list of float, optional
        The horizon of a survival model's risks, which every measure but "conditional" needs. That
        one is the hazard ratio in the period that holds the time, or else its average. With
        a list, the tables start with a column ``time`` and have their rows for each.
    given : float, default=0
        Compare those who are still free of every cause at this time. Under each value, a row is
        weighted by its chance of being so. ``time`` still counts from the origin. The exposure
        affects who is left, so this is not a causal effect even in a trial.
    output : label, optional
        The class or the competing cause. It is needed for the probability of one of several
        classes, and for a multinomial model's odds ratio.
    weights : array of shape (rows,) or str, optional
        The rows' sampling weights, or their column. By default they are the model's own: the
        column that ``fit`` was told, or its values if ``X`` is the training table. A weighted
        model refuses other rows without them. Equal weights give the unweighted mean.
    person_time : array of shape (rows,) or str, optional
        The rows' times at risk, by which rates are averaged. The default is as for ``weights``.
    level : float, default=0.95

    Returns
    -------
    table : DataFrame
        An attribute of the result, like the next two. It has a row for each ``value`` after the
        ``reference`` and each ``subgroup``, with the posterior mean ``estimate`` (geometric for a
        ratio), ``lower``, ``upper`` and ``n_rows``. Unless the measure is conditional, ``mean``
        and ``reference_mean`` are the mean responses that were compared. A lasso has no bounds.
        With clusters, ``effect`` says whether rows were compared within them. For the model's
        exposure, ``extrapolated`` is the share of rows with few counterparts at one of the two
        values, by a propensity score. Above a tenth there is a note.
    between : DataFrame
        Each later subgroup against the first: a difference of differences, or a ratio of ratios.
        It is NaN, and so are the subgroups' own bounds, unless ``by`` is one of the model's
        ``modifiers`` or its tests support that interaction.
    notes : list of warnings
        What was withheld or is suspect, and the cure. Each is also issued as a warning.

    Raises
    ------
    ValueError
        If the predictor cannot change alone, since another column is a function of it, is what it
        was derived from, or exists only among the exposed.

    Examples
    --------
    >>> from pyrulefit import RuleFitRegressor, datasets
    >>> cohort = datasets.load_nhanes().dropna()[:300]
    >>> X, y = cohort[["age", "sex"]], cohort["chol"]
    >>> model = RuleFitRegressor(exposure="age", n_rule_sets=2, random_state=0).fit(X, y)
    >>> contrast(model, X, "age", values=[40, 50, 60]).table[["value", "reference"]]
       value  reference
    0   50.0       40.0
    1   60.0       40.0
    """
    if y is not None and by is not None:
        raise InputError(
            "The crude and the regression's estimates are for all rows, so "
            + parameter("y")
            + " cannot go with "
            + parameter("by")
            + ".",
            "Ask for the subgroups in a call of their own.",
        )
    result = quiet_contrast(
        model, X, predictor, values, by, measure, time, output, weights, level, person_time, given
    )
    if y is not None:
        sample = training_sample(
            getattr(model, "best_estimator_", model), X, y, weights, person_time
        )
        result = with_regressions(result, sample)
    for note in result.notes:
        warn(note.problem, note.cure)
    return result


def quiet_contrast(
    model: Any,
    X: Any,
    predictor: str,
    values: Any = None,
    by: Any = None,
    measure: str = "difference",
    time: Any = None,
    output: Any = None,
    weights: Any = None,
    level: float = 0.95,
    person_time: Any = None,
    given: float = 0,
) -> ContrastResult:
    """``contrast`` without its warnings, for a caller that shows ``notes`` itself."""
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, RuleFitModel):
        raise TypeError(f"contrast needs one of pyrulefit's models, not {type(model).__name__}.")
    fitted, notes = fitted_of(model), []
    tails(level)
    column = fitted.ensemble.schema.position(predictor, "contrast")
    times = _listed_times(time)
    asked = [Measure.of(fitted, X, measure, output, one, given) for one in times or [time]]
    rows, masses = _weighted_rows(model, X, weights, person_time)
    names, groups = subgroups_of(fitted, X, rows, column, by, masses)
    if n_gaps := int(np.sum(groups.codes < 0)):
        missing = " or ".join(map(repr, names))
        notes.append(
            InputWarning(f"{missing} is missing in {count(n_gaps, 'row')}, left out here.")
        )
    kept = (masses > 0) & (groups.codes >= 0)
    x, present = np.asfortranarray(rows.x[kept]), np.unique(groups.codes[kept])
    shares = (groups.codes[kept] == present[:, None]) * masses[kept]
    observed = rows.with_gaps
    # A filled value can lie between those that occur.
    known = known if (known := kept & ~np.isnan(observed[:, column])).any() else kept
    compared = _values(fitted, column, values, rows.x[known, column], masses[known])
    if values is None:
        compared, left_out = _without_lone_levels(fitted, column, compared)
        notes += left_out
    fitted.record.effects.require_estimable(fitted.ensemble.schema, predictor, compared)
    ties = ties_of(fitted, observed[kept], column)
    notes += require_possible_rows(fitted.ensemble.schema, ties, observed[kept], column, compared)
    measures = [replace(one, target=one.target.take(rows.usable).take(kept)) for one in asked]
    population = Population(x, shares / shares.sum(axis=1, keepdims=True))
    question = Question(
        fitted,
        population,
        column,
        compared,
        measures[0],
        names,
        [groups.labels[code] for code in present],
        level,
        Overlap.of(fitted, population, column, compared),
    )
    notes += _extrapolation(question) + _poor_overlap(question)
    results = [estimated(replace(question, measure=one), notes) for one in measures]
    return over_times(dict(zip(map(float, times), results, strict=True))) if times else results[0]


def _listed_times(time: Any) -> list[Any]:
    """The distinct times of a list, in its order. Empty if ``time`` is not a list."""
    if not pd.api.types.is_list_like(time):
        return []
    if np.ndim(times := list(time)) != 1 or not times or any(one is None for one in times):
        problem = parameter("time") + f" must be a number or a list of numbers, not {time!r}."
        raise InputError(problem, "Give the horizons in the units of the outcome's times.")
    return list(dict.fromkeys(times))


def _weighted_rows(
    model: RuleFitModel, X: Any, weights: Any, person_time: Any
) -> tuple[Rows, Floats]:
    """The coded rows, and how much each usable one counts: its weight times any person-time."""
    recall = recall_of(model)
    rows, sampling = recall.weighted_rows(X, weights, "weights")
    masses = np.ones(len(rows.x)) if sampling is None else sampling
    if (times := recall.person_time(X, rows.usable, person_time)) is not None:
        masses = masses * times
    if not masses.any():
        raise InputError("These rows have no time at risk.", "Give some rows a positive time.")
    return for_averaging(fitted_of(model), rows, masses > 0), masses


def _values(fitted: Fitted, column: int, given: Any, observed: Floats, weights: Floats) -> Floats:
    about = fitted.ensemble.schema.columns[column]
    if given is not None:
        return given_values(about, given)
    values = default_values(about, observed, weights)
    if len(values) > 1:
        return values
    if fitted.record.ranges.get(about.name) == [0, 1] and values[0] in (0, 1):
        return np.array([0.0, 1.0])
    problem = f"{about.name!r} has one value in these rows, so there is no other to compare."
    raise InputError(problem, "Give " + parameter("values") + ".")


def _without_lone_levels(
    fitted: Fitted, column: int, codes: Floats
) -> tuple[Floats, list[InputWarning]]:
    """The levels that several clusters have, if there are two, and a note on any others."""
    about = fitted.ensemble.schema.columns[column]
    shared = estimable_values(fitted.record.effects, about.name, codes)
    if not 2 <= len(shared) < len(codes):
        return codes, []
    lone = listed(decoded(about, np.setdiff1d(codes, shared)))
    problem = (
        f"Only one cluster has {about.name!r} = {lone}, so that effect "
        "cannot be told from the chance differences between clusters, and is withheld."
    )
    return shared, [InputWarning(problem, "Merge that level with another.")]


def _extrapolation(question: Question) -> list[InputWarning]:
    name, values = question.predictor, question.values
    low, high = question.fitted.record.ranges.get(name, (-math.inf, math.inf))
    if not (beyond := values[(values < low) | (values > high)]).size:
        return []
    problem = (
        f"The model saw {name!r} from {low:g} to {high:g}, so its effect at {listed(beyond)} is "
        "an extrapolation, which rests on the model's form and not on the data."
    )
    return [InputWarning(problem, "Choose " + parameter("values") + " within that range.")]


def _poor_overlap(question: Question) -> list[InputWarning]:
    if question.overlap is None or not question.overlap.is_poor:
        return []
    subgroups = list(map(question.subgroup_name, question.subgroups)) if question.by else None
    return [overlap_warning(question.overlap, question.fitted, question.values, subgroups)]
