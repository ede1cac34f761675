"""What the estimators have in common."""

import os
import warnings
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from pyrulefit._checks.extrapolation import warn_of_extrapolation
from pyrulefit._checks.leaks import refuse_leaked_time
from pyrulefit._checks.run import checked
from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_choice, check_integer, warn
from pyrulefit._estimators.predicting import Predicting
from pyrulefit._families.family import Family
from pyrulefit._families.survival.mistakes import refuse_sampling_strata_alone
from pyrulefit._fit.assembly import fit_record, fitted_model, settled
from pyrulefit._fit.fitter import Fitter
from pyrulefit._fit.monitor import single_threaded_blas
from pyrulefit._fit.recalibration.new_rows import NewRows
from pyrulefit._fit.recalibration.updated_model import recalibrated
from pyrulefit._fit.recipe import RULE_SOURCES, SHRINKAGES
from pyrulefit._model.check import checks_table
from pyrulefit._model.diagnostics import Diagnostics
from pyrulefit._model.equation import Equation
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.pruning import pruned
from pyrulefit._model.recall import KeptValues, Recall
from pyrulefit._model.summary import recalibration_table, summary_table
from pyrulefit._model.writing_out import equation_of
from pyrulefit._shrinkage.shrinkage import SEED_LIMIT
from pyrulefit._storage.export import export_fit
from pyrulefit._storage.model_file import write_model
from pyrulefit._study.arguments import STUDY_ARGUMENTS
from pyrulefit._study.effect_labels import matched_on_sentence
from pyrulefit._study.offsets import refuse_unlogged_offset, require_rates
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._study.training_data import training_data

_INCIDENTAL = ("n_jobs", "verbose", "random_state", "unseen_levels")


class RuleFitModel(Predicting, BaseEstimator, ABC):
    """The parameters and attributes are described under ``RuleFitRegressor``."""

    exposure: Any
    unpenalized: Any
    shrinkage: Any
    effects: str
    missing: str
    unseen_levels: str
    n_jobs: int | None
    random_state: Any
    verbose: bool | str
    _study_family: Family | None = None

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's ``locals()`` unchanged, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    @abstractmethod
    def _family_of(self, outcome: Any) -> Family:
        """The family that the parameters ask for, having checked that the outcome suits it."""

    def _family_in_study(self, outcome: Any, x: Floats, study: Study) -> Family:
        """The same, where the study's design can call for a likelihood of its own."""
        return self._family_of(outcome)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        clusters: Any = None,
        strata: Any = None,
        offset: Any = None,
        person_time: Any = None,
    ) -> Self:
        """Grow the rules and fit their coefficients.

        Each study argument takes a value for each row, or the name of a column of ``X``. A named
        column is not a predictor. The model remembers the name, and later calls read that column
        from their own table. Values are kept in memory only, for later means over this same table.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, predictors)
            Numeric, text, category and boolean columns are used as they are.
        y : array of shape (rows,), or the result of ``Surv``
        sample_weight : array of shape (rows,) or str, optional
            Sampling or inverse-probability weights, not counts of equal rows. Only their ratios
            matter, and intervals are design-based. A row with the weight 0 is not fitted, but
            still counts in the design, as for a subpopulation. Equal weights are no weights.
        clusters : array of shape (rows,) or str, optional
            Each row's centre, family or person, or with weights or strata its sampling unit.
            The parameter ``effects`` says whether rows are compared within clusters. Clusters of a
            yes/no outcome that hold one case each are analysed as matched sets.
            For intervals of one person's follow-up, use ``Surv``'s ``id``.
        strata : array of shape (rows,) or str, optional
            A survey's strata. Clusters are taken to be numbered within them.
        offset : array of shape (rows,) or str, optional
            Added to the linear predictor.
        person_time : array of shape (rows,) or str, optional
            Each row's time at risk, for a Poisson or negative binomial count. Its log is the
            offset.
        """
        self._check_settings()
        given = {"sample_weight": sample_weight, "clusters": clusters, "strata": strata}
        given |= {"offset": offset, "person_time": person_time}
        data = training_data(X, y, self.missing, getattr(self, "event", None), **given)
        family = self._family_in_study(data.outcome, data.x, data.study)
        sample = Sample(data.schema, data.x, family.code(data.outcome), family, data.study)
        if person_time is None:
            refuse_unlogged_offset(sample)
        else:
            require_rates(family)
        refuse_leaked_time(sample)
        refuse_sampling_strata_alone(data.outcome, given)
        sample, recipe = settled(self.get_params(deep=False), sample, X)
        data, seed = data._replace(schema=sample.schema, x=sample.x), as_seed(self.random_state)
        fitter = Fitter(recipe, self.missing, seed, self.n_jobs, self.verbose, self._needs_verdict)
        pooled = fitter.fit(sample)
        record = fit_record(fitter, pooled, sample, data, X, y, given)
        fitted = fitted_model(recipe, pooled, record, self.unseen_levels)
        if self._needs_verdict:
            fitted = checked(fitted, sample, pooled.sample.x, data, X)
        self._adopt(fitted)._kept_values = KeptValues.of(data, X, given)
        if matched_on := matched_on_sentence(record.effects, {}):
            warn(matched_on)
        for check in fitted.checks or ():
            warn(check.problem, check.cure)
        if not self.diagnostics().converged:
            warnings.warn(self.diagnostics().message, ConvergenceWarning, stacklevel=2)
        return self

    def _check_settings(self) -> None:
        check_choice("missing", self.missing, ("raise", "drop", "impute"))
        check_choice("unseen_levels", self.unseen_levels, ("raise", "impute"))
        if self.unseen_levels == "impute" and self.missing != "impute":
            raise InputError(
                parameter("unseen_levels", "impute") + " treats such levels as gaps.",
                "Fit with " + parameter("missing", "impute") + " too.",
            )
        check_choice("verbose", self.verbose, ("auto", True, False))
        if not (self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs)):
            raise ValueError(
                f"n_jobs must be a number of cores, or -1 for all of them, not {self.n_jobs!r}."
            )

    def _settings(self) -> dict[str, str]:
        """The parameters that decide what is fitted, as text."""
        params = self.get_params(deep=False)
        return {name: repr(params[name]) for name in params if name not in _INCIDENTAL}

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted, self._settings_of_fit = fitted, self._settings()
        ensemble, schema = fitted.ensemble, fitted.ensemble.schema
        self.terms_ = [term.text(schema) for term in ensemble.terms]
        self.rules_ = self.terms_[sum(term.kind != "rule" for term in ensemble.terms) :]
        self.coef_ = ensemble.coef.copy()
        self.intercept_: Any = ensemble.intercept
        self.n_dropped_, self.fit_kept_ = fitted.record.n_dropped, fitted.record.fit_kept
        self.recalibration_ = recalibration_table(fitted)
        self.n_features_in_ = len(schema)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @property
    def coef_draws_(self) -> Floats:
        """Posterior draws of ``coef_``, of shape (draws, terms)."""
        return self._ensemble.coef_draws()

    def summary(self, *, level: float = 0.95, max_terms: int | None = 20) -> pd.DataFrame:
        """The most important terms in words, with coefficients in original units.

        The default model spreads an effect over many overlapping terms, so each one's interval
        can hold zero even where the effect is clear. For a table to publish, ``prune`` first.

        Parameters
        ----------
        level : float, default=0.95
        max_terms : int or None, default=20
            None shows every term whose coefficient is not zero. Unpenalized terms come first.

        Returns
        -------
        DataFrame
            Indexed by position in ``terms_``. ``support`` is the share of rows for which a rule
            holds, and ``importance`` is the coefficient's size times the term's standard
            deviation. With several rule sets, near-equal terms are merged, their coefficients
            added, and ``stability`` is the share of rule sets that have one. A linear term is
            flat beyond ``clip_lower`` and ``clip_upper``. After a lasso fit ``lower`` and
            ``upper`` are NaN. On a log or logit link there are columns for the ratios too, such as
            ``odds_ratio``. Several classes or causes follow one another, and ``output`` names them.
            With clusters, ``effect`` says whether a term compares rows within them.
        """
        return summary_table(self._state, level, max_terms)

    def diagnostics(self) -> Diagnostics:
        """R-hat and effective sample sizes of predictions and importances, with a verdict."""
        return self._state.diagnostics

    def checks(self) -> pd.DataFrame:
        """What is suspect in the training data or the model's assumptions, as ``fit`` warned.

        The checks look for codes for gaps and other doubtful codings, repeated rows, wild or leaked
        outcomes, separation, an unsuitable family, too few events or clusters, extreme weights,
        and hazards or odds that are not proportional.

        Returns
        -------
        DataFrame
            Empty for clean data. Each row has the name of a ``check`` that failed, the ``columns``
            and the first hundred ``rows`` at fault (counted from 1), the ``problem`` and its
            ``cure``.
        """
        if self._state.checks is None:
            warn(
                "This model holds no checks, so an empty table does not mean that its data were "
                "clean.",
                "Fit it again to check them.",
            )
        return checks_table(self._state.checks or ())

    def prune(self, X: Any, *, max_terms: int = 10, sample_weight: Any = None) -> Self:
        """A model of at most ``max_terms`` terms that best imitates this one on ``X``.

        Every posterior draw is projected onto the chosen terms, so the new model has intervals
        and is explained like any other. Its ``fit_kept_`` is the share of the variance of this
        model's predictions that it reproduces. Its predictions are those of its ``equation``, and
        its mean rate or risk over ``X`` is this model's. No R is needed.

        A rule on several predictors is kept only if the verdict on pairs finds each interaction
        in it. A named exposure keeps its adjusted effect, since it is shuffled among the rows.
        The rows are weighted by ``sample_weight``, which defaults to the model's own.
        """
        check_integer("max_terms", max_terms, 1)
        rows, weights = self._recall.weighted_intervals(X, sample_weight)
        return self._derived(pruned(self._state, rows.x, weights, max_terms))

    def _derived(self, fitted: Fitted) -> Self:
        """A new estimator for a model made from this one, which knows the same study."""
        model = clone(self)._adopt(fitted)
        model._kept_values = self._kept_values
        return model

    def equation(self, *, time: float | None = None) -> Equation:
        """All that a reader needs to compute a prediction by hand, with a worked example.

        It prints as an R script. A model with a posterior must be pruned first, unless its
        prediction is its linear predictor.

        Parameters
        ----------
        time : float, optional
            The horizon of a survival model's risk. By default it is a round time by which most
            of the training events had happened.
        """
        if not self._state.is_its_equation:
            raise InputError(
                "This model's predictions are means over its posterior, which no short equation "
                "gives.",
                "Use model.prune(X).equation().",
            )
        return equation_of(self._state, time)

    def recalibrate(
        self,
        X: Any,
        y: Any,
        *,
        slope: bool = False,
        sample_weight: Any = None,
        clusters: Any = None,
        strata: Any = None,
        offset: Any = None,
        person_time: Any = None,
    ) -> Self:
        """A new model, whose level is that of some new rows. No R is needed.

        It has new intercepts, cut points or baseline hazards, and any noise or dispersion is
        estimated again. Its intervals include the uncertainty of the update, and its
        ``recalibration_`` has the estimates. This model is left unchanged.

        Parameters
        ----------
        X, y
            The new rows. A survival outcome may have other baseline strata than the fit's.
        slope : bool, default=False
            Also multiply every coefficient by an estimated slope, one for each class or cause.
        sample_weight, clusters, strata, offset, person_time : array or str, optional
            As in ``validate``.
        """
        check_choice("slope", slope, (False, True))
        given = {"sample_weight": sample_weight, "clusters": clusters, "strata": strata}
        given |= {"offset": offset, "person_time": person_time}
        rows = NewRows.read(self._recall, X, y, given)
        warn_of_extrapolation(self._state, rows.with_gaps)
        with single_threaded_blas:
            return self._derived(recalibrated(self._state, rows, slope=bool(slope)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, whole or not at all. It holds no training row."""
        params = self.get_params(deep=False)
        if not isinstance(self.random_state, Integral | None):
            params["random_state"] = self._state.record.seed
        write_model(path, params, self._state)

    def export(self, X: Any, y: Any, folder: str | os.PathLike[str], **study: Any) -> None:
        """Write the design matrix, co-data and draws as CSV files, to continue in R.

        The files are ``design``, ``outcome``, ``terms``, ``codata``, ``estimate`` and ``draws``,
        and ``periods`` where effects change over time.
        They take about 20 bytes for each term in each row and draw. Unlike a saved model, they
        hold participants' rows. No R is needed.

        Parameters
        ----------
        X, y
            What ``fit`` was given.
        folder : path
            It is made if need be. Files of an earlier export are replaced.
        **study
            Any study arguments of ``fit`` that the model does not remember.
        """
        if unknown := study.keys() - set(STUDY_ARGUMENTS):
            raise TypeError(f"export got an unexpected keyword argument {min(unknown)!r}.")
        export_fit(folder, self._recall, self.get_params(deep=False), X, y, study)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name != "_kept_values"}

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
    """The fitted model as plain arrays. Other layers read an estimator only through this."""
    return model._state


def recall_of(model: RuleFitModel) -> Recall:
    """What a fitted model knows of its study, by which other layers weight a table's rows."""
    return model._recall


def is_fitted(model: RuleFitModel) -> bool:
    return hasattr(model, "_fitted")


def refuse_changed_settings(model: RuleFitModel) -> None:
    """Raise if a parameter changed after the fit, since a validation would refit with it."""
    before = model._settings_of_fit if is_fitted(model) else {}
    if changed := [name for name, text in before.items() if model._settings()[name] != text]:
        raise InputError(parameter(changed[0]) + " was changed after the fit.", "Fit again first.")


def check_model(model: Any, opening: str = "model must be", cure: str = "") -> None:
    """Raise unless it is one of pyrulefit's estimators. ``opening`` starts the message."""
    if not isinstance(model, RuleFitModel):
        raise TypeError(
            f"{opening} a RuleFitRegressor, RuleFitClassifier or RuleFitSurvival, not "
            f"{type(model).__name__}. {cure}".strip()
        )


def as_seed(random_state: Any) -> int:
    """A seed that R accepts, from a number, a generator or None."""
    if isinstance(random_state, Integral):
        check_integer("random_state", random_state, 0)
        return int(random_state) % SEED_LIMIT
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(SEED_LIMIT))
    return int(check_random_state(random_state).randint(SEED_LIMIT))
