"""What the regressor and the classifier have in common."""

import os
import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from importlib.metadata import version
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags, check_random_state

from pyrulefit._data.arrays import Floats
from pyrulefit._data.meanings import cell_meanings_of
from pyrulefit._data.messages import check_choice, check_integer, option_text
from pyrulefit._data.references import with_usual_references
from pyrulefit._families.family import Family
from pyrulefit._families.sample import Sample
from pyrulefit._models.diagnostics import Diagnostics
from pyrulefit._models.ensemble import Ensemble
from pyrulefit._models.export import export_fit
from pyrulefit._models.fitted import FitRecord, Fitted
from pyrulefit._models.fitting import Fitter
from pyrulefit._models.merging import profile_terms
from pyrulefit._models.recipe import RULE_SOURCES, SHRINKAGES, resolve
from pyrulefit._models.saving import write_model
from pyrulefit._models.selection import select_terms
from pyrulefit._models.summary import summary_table, tails, unpenalized_terms
from pyrulefit._models.training_data import training_data
from pyrulefit._shrinkage.shrinkage import SEED_LIMIT


class RuleFitModel(BaseEstimator, ABC):
    """The parameters and attributes are described under ``RuleFitRegressor``."""

    def __init__(
        self,
        *,
        rules: Any = "auto",
        shrinkage: Any = "auto",
        linear_terms: bool = True,
        unpenalized: Any = None,
        winsorize: float | str = "auto",
        n_rule_sets: int | str = "auto",
        n_knots: int | str = "auto",
        missing: str = "raise",
        unseen_levels: str = "raise",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.rules = rules
        self.shrinkage = shrinkage
        self.linear_terms = linear_terms
        self.unpenalized = unpenalized
        self.winsorize = winsorize
        self.n_rule_sets = n_rule_sets
        self.n_knots = n_knots
        self.missing = missing
        self.unseen_levels = unseen_levels
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @abstractmethod
    def _family_of(self, outcome: pd.Series) -> Family:
        """The family that the parameters ask for, having checked that the outcome suits it."""

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the rules and fit their coefficients.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, predictors)
            Numeric, text, category and boolean columns are used as they are.
        y : array of shape (rows,)
        """
        self._check_settings()
        data = training_data(X, y, self.missing)
        family = self._family_of(data.outcome)
        sample = Sample(data.schema, data.x, family.code(data.outcome), family)
        recipe, seed = resolve(self.get_params(deep=False), sample), as_seed(self.random_state)
        if not recipe.is_textbook:
            sample = replace(sample, **with_usual_references(sample.schema, sample.x, X))
        pooled = Fitter(recipe, self.missing, seed, self.n_jobs, self.verbose).fit(sample)
        ensemble, x = (
            replace(pooled.ensembles[0], unseen_levels=self.unseen_levels),
            pooled.sample.x,
        )
        labels = getattr(y, "attrs", {}).get("labels", {})
        record = FitRecord(
            outcome=str(data.outcome.name),
            outcome_label=str(labels.get(data.outcome.name, data.outcome.name)),
            n_rows=len(sample),
            n_dropped=data.n_dropped,
            n_imputed=int(np.isnan(data.x).any(axis=1).sum()),
            seed=seed,
            rules=[option_text(source) for source in recipe.sources],
            shrinkage=option_text(recipe.shrinkage),
            unpenalized=[data.schema.names[place] for place in recipe.unpenalized],
            winsorize=float(recipe.winsorize),
            n_rule_sets=int(recipe.n_rule_sets),
            n_knots=int(recipe.n_knots),
            version=version("pyrulefit"),
            ranges=data.ranges(),
            reading=cell_meanings_of(X),
            methods={
                "rule_sources": [source._name for source in recipe.sources],
                "prior": recipe.shrinkage._name,
                "route": pooled.route,
            },
        )
        self._adopt(
            Fitted(ensemble, profile_terms(ensemble, x), pooled.diagnostics, record, family)
        )
        if not self.diagnostics().converged:
            warnings.warn(self.diagnostics().message, ConvergenceWarning, stacklevel=2)
        return self

    def _check_settings(self) -> None:
        check_choice("missing", self.missing, ("raise", "drop", "impute"))
        check_choice("unseen_levels", self.unseen_levels, ("raise", "impute"))
        if self.unseen_levels == "impute" and self.missing != "impute":
            raise ValueError(
                'unseen_levels="impute" treats such levels as gaps. Fit with missing="impute" too.'
            )
        check_choice("verbose", self.verbose, ("auto", True, False))
        if not (self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs)):
            raise ValueError(
                f"n_jobs must be a number of cores, or -1 for all of them, not {self.n_jobs!r}."
            )

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted = fitted
        ensemble, schema = fitted.ensemble, fitted.ensemble.schema
        self.terms_ = [term.text(schema) for term in ensemble.terms]
        self.rules_ = self.terms_[sum(term.kind != "rule" for term in ensemble.terms) :]
        self.coef_, self.intercept_ = ensemble.coef.copy(), ensemble.intercept
        self.n_dropped_, self.fit_kept_ = fitted.record.n_dropped, fitted.record.fit_kept
        self.n_features_in_ = len(schema)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @property
    def _state(self) -> Fitted:
        if not hasattr(self, "_fitted"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted

    @property
    def _ensemble(self) -> Ensemble:
        return self._state.ensemble

    @property
    def coef_draws_(self) -> Floats:
        """Posterior draws of ``coef_``, of shape (draws, terms)."""
        return self._ensemble.coef_draws()

    def summary(self, *, level: float = 0.95, max_terms: int | None = 20) -> pd.DataFrame:
        """The most important terms in words, with coefficients in original units.

        The default model spreads an effect over many overlapping terms, so each one's interval
        can hold zero even where the effect is clear. For a table to publish, :meth:`prune` first.

        Parameters
        ----------
        level : float, default=0.95
        max_terms : int or None, default=20
            None shows every term whose coefficient is not zero. Unpenalized terms come first.

        Returns
        -------
        DataFrame
            Indexed by place in ``terms_``. ``support`` is the share of rows for which a rule
            holds, and ``importance`` is the coefficient's size times the term's standard
            deviation. With several rule sets, near-equal terms are merged, their coefficients
            added, and ``stability`` is the share of rule sets that have one. A linear term is
            flat beyond ``clip_lower`` and ``clip_upper``. After a lasso fit ``lower`` and
            ``upper`` are NaN.
        """
        state = self._state
        forced = unpenalized_terms(state.ensemble, state.record.unpenalized)
        return summary_table(state.ensemble, state.profile, forced, level, max_terms)

    def diagnostics(self) -> Diagnostics:
        """R-hat and effective sample sizes of predictions and importances, with a verdict."""
        return self._state.diagnostics

    def prune(self, X: Any, *, max_terms: int = 10) -> Self:
        """A model of at most ``max_terms`` terms that best imitates this one on ``X``.

        Every posterior draw is projected onto the chosen terms, so the new model has intervals
        and is explained like any other. Its ``fit_kept_`` is the share of the variance of this
        model's predictions that it reproduces. No R is needed.
        """
        check_integer("max_terms", max_terms, 1)
        state, x = self._state, self._ensemble.rows(X).x
        if len(x) <= 2 * max_terms:
            raise ValueError(
                f"Choosing {max_terms} terms needs more than {2 * max_terms} rows, but X has "
                f"{len(x)}. Pass the training rows, or lower max_terms."
            )
        forced = unpenalized_terms(state.ensemble, state.record.unpenalized)
        ensemble, profile, kept = select_terms(state.ensemble, state.profile, x, max_terms, forced)
        record = replace(state.record, fit_kept=kept * state.record.fit_kept)
        return clone(self)._adopt(replace(state, ensemble=ensemble, profile=profile, record=record))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, whole or not at all. It holds no training row."""
        params = self.get_params(deep=False)
        if not isinstance(self.random_state, Integral | None):
            params["random_state"] = self._state.record.seed
        write_model(path, params, self._state)

    def export(self, X: Any, y: Any, folder: str | os.PathLike[str]) -> None:
        """Write the design matrix, co-data and draws as CSV files, to continue in R.

        The files are ``design``, ``outcome``, ``terms``, ``codata``, ``estimate`` and ``draws``.
        They take about 20 bytes for each term in each row and draw. Unlike a saved model, they
        hold participants' rows. No R is needed.

        Parameters
        ----------
        X, y
            What ``fit`` was given.
        folder : path
            It is made if need be. Files of an earlier export are replaced.
        """
        schema = self._ensemble.schema
        data = training_data(schema.align(X), y, self._ensemble.missing)
        family, x = self._state.family, schema.encode(data.schema.decode(data.x))
        sample = Sample(schema, x, family.code(data.outcome), family)
        export_fit(folder, self._state, self.get_params(deep=False), sample)

    def _predict(self, X: Any) -> Floats:
        rows = self._ensemble.rows(X)
        return rows.spread(self._ensemble.predict(rows.x))

    def _interval(self, X: Any, level: float, noise: Floats | float) -> tuple[pd.Series, pd.Series]:
        self._ensemble.require_draws()
        probabilities, rows = tails(level), self._ensemble.rows(X)
        chunks = self._ensemble.prediction_draws(rows.x)
        lower, upper = np.hstack([np.quantile(c + noise, probabilities, axis=1) for c in chunks])
        return (
            pd.Series(rows.spread(lower), rows.index, name="lower"),
            pd.Series(rows.spread(upper), rows.index, name="upper"),
        )

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``shrinkage__eta`` works on a named option, too."""
        for name, options in (("rules", RULE_SOURCES), ("shrinkage", SHRINKAGES)):
            value = params.get(name, getattr(self, name))
            if isinstance(value, str) and any(key.startswith(f"{name}__") for key in params):
                check_choice(f"To set its parameters, {name}", value, options)
                params[name] = options[value]()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags


def fitted_of(model: RuleFitModel) -> Fitted:
    """All that a fit left behind: the one way in which other layers read a model."""
    return model._state


def family_of(model: RuleFitModel, outcome: pd.Series) -> Family:
    """A fitted model's family, or the one that a fit to this outcome would have."""
    return fitted_of(model).family if hasattr(model, "coef_") else model._family_of(outcome)


def as_seed(random_state: Any) -> int:
    """A seed that R accepts, from a number, a generator or None."""
    if isinstance(random_state, Integral):
        check_integer("random_state", random_state, 0)
        return int(random_state) % SEED_LIMIT
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(SEED_LIMIT))
    return int(check_random_state(random_state).randint(SEED_LIMIT))
