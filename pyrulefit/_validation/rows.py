"""The rows that a model can use, and checks on which of them it has seen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from pyrulefit._data.arrays import Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.schema import as_frame, has_names
from pyrulefit._families.family import Point
from pyrulefit._families.sample import Sample
from pyrulefit._families.study import Study
from pyrulefit._families.study_inputs import study_of
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.rulefit import RuleFitModel, check_model, fitted_of, is_fitted
from pyrulefit._models.training_data import as_outcome, lacks_outcome, warn_if_reordered
from pyrulefit._terms.background import Background

_CHANCE_OF_FALSE_ALARM = 1e-6
_MOST_SHIFT_IN_SDS = 0.25
_MOST_LOSS_OF_LIKELIHOOD = 5.0


@dataclass(frozen=True)
class Rows:
    """Predictors and outcome of the usable rows, and why the others are not.

    ``kept`` says which they are of the rows that were given. Those with the weight 0 are not.
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    n_without_outcome: int = 0
    n_with_gaps: int = 0
    study: Study = field(default_factory=Study)
    kept: Mask | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.X.iloc[rows], self.y.iloc[rows], study=self.study.take(rows))

    def fit_arguments(self) -> dict[str, Any]:
        """The study as ``fit`` takes it, without the strata: a fold can leave one a single unit."""
        study = self.study
        # A survey's effects are averaged over the population, even if its weights are equal.
        equal = np.ones(len(self)) if study.is_survey else None
        return {
            "sample_weight": equal if study.weights is None else study.weights,
            "clusters": study.clusters if study.n_clusters > 1 else None,
            "offset": study.offset,
        }

    def coded(self, fitted: Fitted) -> Sample:
        """The rows as a fitted model codes them, with gaps filled as it fills a new row's."""
        ensemble, family = fitted.ensemble, fitted.family
        x = ensemble.rows(self.X).x
        return Sample(ensemble.schema, x, family.code(self.y), family, self.study)


def usable_rows(model: RuleFitModel, X: Any, y: Any, **design: Any) -> Rows:
    """The rows that the model's treatment of gaps keeps, with only a fitted model's columns.

    ``design`` has any of ``sample_weight``, ``clusters``, ``strata`` and ``offset``.
    """
    check_model(model)
    schema = fitted_of(model).ensemble.schema if is_fitted(model) else None
    frame = as_frame(X) if schema is None else schema.align(X)
    outcome = as_outcome(y, len(frame))
    warn_if_reordered(X, y=y, **design)
    if not has_names(X) and (schema is None or not schema.named):
        # Parameters such as unpenalized=[0] refer to the columns of a bare array by position.
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
    is_unknown = lacks_outcome(outcome)
    has_gaps = frame.isna().any(axis=1).to_numpy() & ~is_unknown & (model.missing == "drop")
    kept = ~(is_unknown | has_gaps)
    if not kept.any():
        raise InputError(f"None of the {len(frame):,} rows has both an outcome and its predictors.")
    outcome = outcome.set_axis(frame.index)
    study, kept = study_of(kept, **design)
    return Rows(frame[kept], outcome[kept], int(is_unknown.sum()), int(has_gaps.sum()), study, kept)


def require_study(model: RuleFitModel, rows: Rows) -> None:
    """Without the study that a model was fitted with, a validation would test another model."""
    if not is_fitted(model):
        return
    record, study = fitted_of(model).record.study, rows.study
    # Clusters of one row each leave units but no clusters, and so do strata alone.
    has_clusters = study.is_clustered or (study.units is not None and not study.is_stratified)
    for name, noun, was_given, is_given in (
        ("sample_weight", "weights", record.is_weighted, study.weights is not None),
        ("clusters", "clusters", record.n_clusters > 0, has_clusters),
        ("offset", "an offset", record.has_offset, study.offset is not None),
    ):
        if was_given and not is_given:
            problem = f"The model was fitted with {noun}, and these rows have none."
            raise InputError(problem, "Give " + parameter(name) + " here too.")


def was_fitted_on(model: RuleFitModel, rows: Rows) -> bool:
    """A model keeps no rows, but the mean of each of its terms identifies them."""
    if not is_fitted(model) or len(rows) != fitted_of(model).record.n_rows:
        return False
    fitted = fitted_of(model)
    sample, ensemble = rows.coded(fitted), fitted.ensemble
    means = Background.of(ensemble.terms, sample.x, rows.study.weights).means
    return bool(np.allclose(means, ensemble.background.means)) and _is_centred(fitted, sample)


def _is_centred(fitted: Fitted, sample: Sample) -> bool:
    """Whether the residuals average about zero, as they do for the outcome that was fitted.

    A residual here is the derivative of the row's log likelihood by its linear predictor.
    """
    family, parameters = sample.family, fitted.ensemble.auxiliary_estimates
    eta, null = fitted.linear_predictor(sample.x), sample.expand(family.null_fit(sample))
    has_intercepts = fitted.record.study.has_random_intercepts
    if has_intercepts:
        eta = eta * family.population_scales(eta, parameters)[0]
    at_fit = sample.expand(Point(eta + sample.offset, family.own_coefficients(parameters)))
    if not family.has_intercept:
        # Martingale residuals sum to zero for any outcome, but another's fits worse than none.
        return bool(at_fit.log_likelihood > null.log_likelihood - _MOST_LOSS_OF_LIKELIHOOD)
    shifts = [at_fit.score.mean(axis=1)]
    if has_intercepts and (clusters := sample.study.clusters) is not None:
        # Random intercepts weight the clusters somewhere between by size and equally.
        shifts.append(np.average(at_fit.score, 1, 1 / np.bincount(clusters)[clusters]))
    most = _MOST_SHIFT_IN_SDS * null.score.std(axis=1)
    return bool(((np.min(shifts, axis=0) <= most) & (np.max(shifts, axis=0) >= -most)).all())


def refuse_overlap(fitted: Fitted, train: Rows, test: Rows) -> None:
    """Coarse data repeat rows by chance, as often between the sets as within the training set."""
    seen, new = (
        pd.util.hash_pandas_object(
            pd.DataFrame(np.c_[fitted.ensemble.encode(rows.X), fitted.family.code(rows.y)]),
            index=False,
        )
        for rows in (train, test)
    )
    n_shared = int(new.isin(seen).sum())
    by_chance = (seen.duplicated(keep=False).sum() + 1) / (len(seen) + 1)
    is_same_set = len(new) == len(seen) and np.array_equal(np.sort(new), np.sort(seen))
    if is_same_set or binom.sf(n_shared - 1, len(new), by_chance) < _CHANCE_OF_FALSE_ALARM:
        raise InputError(
            f"{n_shared:,} of the {len(new):,} test rows are also training rows, so they would "
            "flatter the model.",
            "Give rows that it has not seen, or use cross-validation.",
        )
