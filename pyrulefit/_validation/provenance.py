"""Whether some rows are those that a model was fitted on, or are new to it."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._estimators.base import RuleFitModel, fitted_of, is_fitted
from pyrulefit._families.family import Point
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.sample import Sample
from pyrulefit._terms.background import Background
from pyrulefit._validation.rows import Rows

_CHANCE_OF_FALSE_ALARM = 1e-6
_MOST_SHIFT_IN_SDS = 0.25
_MOST_LOSS_OF_LIKELIHOOD = 5.0


def require_study(model: RuleFitModel, rows: Rows) -> None:
    """Raise if the rows lack the weights, clusters or offset that the model was fitted with."""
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
    """Whether these are the model's training rows, as the means of its terms show."""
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
    """Raise if more test rows equal a training row than chance explains.

    Coarse data repeat rows by chance, as often between the sets as within the training set.
    """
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
