"""Score tests of a family's own assumption, such as proportional hazards, for each predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import pinvh
from scipy.special import chdtrc, fdtrc

from pyrulefit._checks.training import Training
from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import either, parameter
from pyrulefit._data.messages import listed
from pyrulefit._families.family import Departure, Feature, Point
from pyrulefit._model.check import Check
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample, WorkingModel
from pyrulefit._study.study import Study
from pyrulefit._study.units import covariance_of_totals
from pyrulefit._verdict.bases import predictor_basis

FAMILY_WISE_ERROR = 0.01
_BORNE_OUT = 0.05
_MOST_ROWS = 50_000
_MOST_COLUMNS = 60
_EVENTS_PER_COLUMN = 4
_TOLERANCE = 1e-9


class ScoreTest(NamedTuple):
    """``statistic`` is the model-based chi-squared, and ``design_effect`` what divides it."""

    statistic: float
    freedom: int
    design_effect: float

    def p_value(self, study: Study, n_rows: int) -> float:
        """The p-value with Rao and Scott's correction, which also limits influential rows."""
        if not self.freedom:
            return 1.0
        corrected = self.statistic / max(1.0, self.design_effect)
        if study.is_simple:
            return float(chdtrc(self.freedom, corrected))
        return float(
            fdtrc(self.freedom, study.degrees_of_freedom(n_rows), corrected / self.freedom)
        )


def broken_assumption(training: Training) -> Check | None:
    if (assumption := training.sample.family.words.assumption) is None:
        return None
    family, adjusted = training.sample.family, adjusted_p_values(training)
    sentences, columns = [], []
    for output, p_values in zip(family.outputs, adjusted, strict=True):
        if names := [name for name, p in p_values.items() if p < FAMILY_WISE_ERROR]:
            subject = listed(names) if len(names) == 1 else f"each of {listed(names)}"
            if family.n_outputs > 1:
                subject += f" on {family.words.subject(training.outcome, output)}"
            least = min(p_values.values())
            shown = "< 0.001" if least < 0.001 else f"= {least:.3f}"
            against = "" if family.cuts else f", against the assumption of {assumption.name}"
            sentences.append(
                f"The effect of {subject} {assumption.fault}{against} (p {shown}, adjusted for the "
                "number of predictors)."
            )
            columns += [name for name in names if name not in columns]
    if not sentences:
        return None
    cure = assumption.cure
    if family.cuts:
        sentence, cure = _what_periods_do(columns, training)
        sentences.append(sentence)
    return Check(assumption.name, " ".join(sentences), cure, tuple(columns))


def _what_periods_do(names: list[str], training: Training) -> tuple[str, str]:
    """What a model with periods does about these changing effects, and what is left to the user."""
    if constant := [name for name in names if name not in training.changing]:
        return (
            f"The model keeps one hazard ratio for {listed(constant)}.",
            "To let it differ between the periods, name it in " + parameter("unpenalized") + ".",
        )
    return (
        f"The risks follow that over {len(training.sample.family.cuts) + 1} periods, but a hazard "
        "ratio without a time is an average over the follow-up.",
        either(
            "For the hazard ratio in a period, give time to contrast or explain.",
            "The report's Diagnostics have the hazard ratio in each period.",
        ),
    )


def adjusted_p_values(training: Training) -> list[dict[str, float]]:
    """Each output's p-values by predictor, with Bonferroni's correction for all of them.

    A large table is tested on a sample of its rows.
    """
    sample, at = replace(training.sample, x=training.filled, working=WorkingModel()), training.at
    if len(sample) > _MOST_ROWS:
        rows = sample.study.subsample(len(sample), _MOST_ROWS, np.random.default_rng(0))
        sample, at = sample.take(rows), Point(at.eta[:, rows], at.own)
    fit = at.eta - sample.offset
    fit = (fit - fit.mean(axis=1, keepdims=True)) / (fit.std(axis=1, keepdims=True) + _TOLERANCE)
    found = []
    for output, n_informative in enumerate(sample.family.informative_counts(sample.y)):
        bases = _bases(sample, fit[output], n_informative)
        p_values = _p_values(sample, at, list(bases.values()), fit, output) if bases else []
        found.append(dict(zip(bases, p_values, strict=True)))
    n_tests = sum(map(len, found))
    return [{name: min(1.0, n_tests * p) for name, p in own.items()} for own in found]


def _p_values(
    sample: Sample, at: Point, bases: list[Floats], fit: Floats, output: int
) -> list[float]:
    """Each basis's p-value at the fit. Under 0.05, that of a linear Cox model if it is smaller.

    Those at high risk leave early, so a curve fitted to the same rows absorbs part of a change over
    time. A linear fit absorbs none, but takes a real curve for such a change.
    """

    def tested(at: Point, fit: Floats) -> Floats:
        tests = score_tests(sample, at, bases, fit, output)
        return np.array([test.p_value(sample.study, len(sample)) for test in tests])

    found = tested(at, fit)
    if sample.family.supports(Feature.TIME) and found.min() < _BORNE_OUT:
        linear = tested(maximum_likelihood(sample, np.vstack(bases).T).at, fit[:0])
        found = np.where(found < _BORNE_OUT, np.fmin(found, linear), found)
    return found.tolist()


def _bases(sample: Sample, fit: Floats, n_informative: float) -> dict[str, Floats]:
    """Each predictor's trend or dummies; if too many, those that the fit follows most closely."""
    columns = zip(sample.schema.columns, sample.x.T, strict=True)
    bases = {c.name: predictor_basis(c, values, 1) for c, values in columns if np.ptp(values)}
    room = min(_MOST_COLUMNS, n_informative // _EVENTS_PER_COLUMN)
    chosen = set()
    for name in sorted(bases, key=lambda name: -np.abs(bases[name] @ fit).max()):
        if len(bases[name]) <= room:
            chosen.add(name)
            room -= len(bases[name])
    return {name: basis for name, basis in bases.items() if name in chosen}


def score_tests(
    sample: Sample, at: Point, bases: Sequence[Floats], fit: Floats, output: int = 0
) -> list[ScoreTest]:
    """One output's test for each basis, of shape (vectors, rows).

    Every basis and the ``fit`` itself are nuisance columns, so that shrinkage biases no test.
    """
    tested = np.vstack(bases).T
    teams = np.split(np.arange(tested.shape[1]), np.cumsum([len(b) for b in bases])[:-1])
    columns = np.column_stack([tested, fit.T])
    departure = sample.family.departure(sample.y, sample.weights, at, columns, output)
    return list(_efficient_tests(departure, sample.study, columns.shape[1], teams))


def _efficient_tests(
    departure: Departure, study: Study, n_columns: int, teams: Sequence[Ints]
) -> Iterator[ScoreTest]:
    scores, information = departure
    added, nuisance = slice(None, n_columns), slice(n_columns, None)
    slopes = pinvh(information[nuisance, nuisance], rtol=_TOLERANCE) @ information[nuisance, added]
    efficient = scores[:, added] - scores[:, nuisance] @ slopes
    implied = information[added, added] - information[added, nuisance] @ slopes
    total = efficient.sum(axis=0)
    found = covariance_of_totals(study, [(slice(None), efficient - total / len(efficient))])
    for team in teams:
        block, least = np.ix_(team, team), _TOLERANCE * information.diagonal().max()
        inverse, rank = pinvh(implied[block], atol=least, return_rank=True)
        effect = np.trace(inverse @ found[block]) / max(1, rank)
        yield ScoreTest(max(0.0, total[team] @ inverse @ total[team]), rank, effect)
