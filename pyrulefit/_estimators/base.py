"""What the estimators have in common."""

import os
import warnings
from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from importlib.metadata import version
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from pyrulefit._checks.extrapolation import tail_lengths, warn_of_extrapolation
from pyrulefit._checks.leaks import refuse_leaked_time
from pyrulefit._checks.run import checked
from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.frames import labels_of
from pyrulefit._data.messages import check_choice, check_integer, warn
from pyrulefit._data.reading_options import cell_meanings_of
from pyrulefit._data.references import with_usual_references
from pyrulefit._data.schema import Schema
from pyrulefit._estimators.predicting import Predicting
from pyrulefit._families.family import Family
from pyrulefit._families.survival.mistakes import refuse_sampling_strata_alone
from pyrulefit._fit.auto.mean_level import at_observed_mean
from pyrulefit._fit.fitter import Fitter
from pyrulefit._fit.monitor import single_threaded_blas
from pyrulefit._fit.periods import with_periods
from pyrulefit._fit.recalibration.new_rows import NewRows
from pyrulefit._fit.recalibration.updated_model import recalibrated
from pyrulefit._fit.recipe import RULE_SOURCES, SHRINKAGES, resolve
from pyrulefit._model.case_mix import case_mix_of
from pyrulefit._model.check import checks_table
from pyrulefit._model.diagnostics import Diagnostics
from pyrulefit._model.equation import Equation
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.provenance import require_training_rows
from pyrulefit._model.pruning import pruned
from pyrulefit._model.recall import KeptValues, Recall, table_digests
from pyrulefit._model.record import Assignment, FitRecord, PeopleRecord, StudyRecord
from pyrulefit._model.summary import recalibration_table, summary_table, unpenalized_terms
from pyrulefit._model.term_profile import profile_terms
from pyrulefit._model.writing_out import equation_of
from pyrulefit._shrinkage.shrinkage import SEED_LIMIT
from pyrulefit._storage.export import export_fit
from pyrulefit._storage.model_file import write_model
from pyrulefit._study.arguments import STUDY_ARGUMENTS, named_columns
from pyrulefit._study.digests import training_digests
from pyrulefit._study.effect_labels import matched_on_sentence
from pyrulefit._study.offsets import refuse_unlogged_offset, require_rates
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._study.training_data import outcome_name, training_data

_INCIDENTAL = ("n_jobs", "verbose", "random_state", "unseen_levels")


class RuleFitModel(Predicting, BaseEstimator, ABC):
    """The parameters and attributes are described under ``RuleFitRegressor``."""

    _study_family: Family | None = None

    def __init__(
        self,
        *,
        rules: Any = "auto",
        shrinkage: Any = "auto",
        linear_terms: bool = True,
        unpenalized: Any = None,
        exposure: Any = None,
        modifiers: Any = None,
        effects: str = "auto",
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
        self.exposure = exposure
        self.modifiers = modifiers
        self.effects = effects
        self.winsorize = winsorize
        self.n_rule_sets = n_rule_sets
        self.n_knots = n_knots
        self.missing = missing
        self.unseen_levels = unseen_levels
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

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
        recipe, seed = resolve(self.get_params(deep=False), sample), as_seed(self.random_state)
        sample = replace(sample, effects=recipe.effects)
        family, recipe = with_periods(getattr(self, "periods", None), recipe, sample)
        sample = replace(sample, family=family)
        if not recipe.is_textbook:
            sample = replace(sample, **with_usual_references(sample.schema, sample.x, X))
        data = data._replace(schema=sample.schema, x=sample.x)
        fitter = Fitter(recipe, self.missing, seed, self.n_jobs, self.verbose, self._needs_verdict)
        pooled = fitter.fit(sample)
        first, *others = (replace(e, unseen_levels=self.unseen_levels) for e in pooled.ensembles)
        name = outcome_name(data.outcome)
        record = FitRecord(
            outcome=name,
            outcome_label=str(labels_of(y, X).get(name) or name),
            n_rows=len(sample),
            n_dropped=data.n_dropped,
            n_imputed=int(np.isnan(data.x).any(axis=1).sum()),
            seed=seed,
            version=version("pyrulefit"),
            ranges=data.ranges(),
            tails=tail_lengths(data.schema, data.x),
            reading=cell_meanings_of(X),
            study=replace(
                StudyRecord.of(pooled.sample),
                columns=named_columns(given),
                is_subpopulation=data.is_subpopulation,
                has_person_time=person_time is not None,
            ),
            digests=training_digests(sample.x, family.code(data.outcome), data.study)
            | table_digests(data, X),
            people=PeopleRecord.of(data),
            case_mix=case_mix_of(sample, name),
            **pooled.recipe.as_record(sample.schema, pooled.route),
        )
        if record.exposure is not None and self._needs_verdict:
            assignment = Assignment.of(sample, pooled.sample.x, record.exposure)
            record = replace(record, assignment=assignment)
        profile = profile_terms(
            pooled.ensembles, pooled.sample.x, sample.study.weights, recipe.unpenalized
        )
        fitted = Fitted(
            first, profile, pooled.diagnostics, record, family, tuple(others), pooled.noise
        )
        fitted = replace(fitted, sources=pooled.sources, changes=tuple(pooled.changes))
        if not recipe.is_textbook:
            fitted = at_observed_mean(fitted, pooled.sample.completed(0))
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
        state, (rows, weights) = self._state, self._recall.weighted_intervals(X, sample_weight)
        weights = np.ones(len(rows.x)) if weights is None else weights
        x, weights = rows.x[weights > 0], weights[weights > 0]
        if len(x) <= 2 * max_terms:
            raise ValueError(
                f"Choosing {max_terms} terms needs more than {2 * max_terms} rows, but X has "
                f"{len(x)}. Pass the training rows, or lower max_terms."
            )
        forced = unpenalized_terms(state.ensemble, state.record.unpenalized)
        model = clone(self)._adopt(pruned(state, x, weights, max_terms, forced))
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
            model = clone(self)._adopt(recalibrated(self._state, rows, slope=bool(slope)))
        model._kept_values = self._kept_values
        return model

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
        fitted, schema = self._state, self._ensemble.schema
        rows = self._recall.selection(X, y, dict.fromkeys(STUDY_ARGUMENTS) | study)
        x, y = schema.encode(schema.align(X)[rows.kept]), fitted.family.code(rows.outcome)
        require_training_rows(fitted, x, y, rows.study, "Give export just what fit was given.")
        sample = Sample(schema, x, y, fitted.family, rows.study)
        export_fit(folder, fitted, self.get_params(deep=False), sample)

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
    """All that a fit left behind: the one way in which other layers read a model."""
    return model._state


def recall_of(model: RuleFitModel) -> Recall:
    """What a fitted model knows of its study, by which other layers weight a table's rows."""
    return model._recall


def is_fitted(model: RuleFitModel) -> bool:
    return hasattr(model, "_fitted")


def refuse_changed_settings(model: RuleFitModel) -> None:
    """Raise if a fitted model would now be fitted in another way, as its validation would be."""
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


def for_prediction_only(model: RuleFitModel) -> RuleFitModel:
    """The same model, marked so that its fit skips the verdict's tests and the checks."""
    model._needs_verdict = False
    return model


def family_of(model: RuleFitModel, X: pd.DataFrame, outcome: pd.Series, study: Study) -> Family:
    """A fitted model's family, or the one that a fit to these rows would have."""
    if is_fitted(model):
        return fitted_of(model).family
    if not study.is_clustered:
        return model._family_of(outcome)
    return model._family_in_study(outcome, Schema.infer(X).encode(X), study)


def in_family(model: RuleFitModel, family: Family | None) -> RuleFitModel:
    """A copy whose fits to some of a study's rows have the design that all its rows showed."""
    marked = copy(model)
    marked._kept_values, marked._study_family = model._kept_values, family
    return marked


def study_family_of(model: RuleFitModel) -> Family | None:
    """The family that ``in_family`` gave the model, if any."""
    return model._study_family


def as_seed(random_state: Any) -> int:
    """A seed that R accepts, from a number, a generator or None."""
    if isinstance(random_state, Integral):
        check_integer("random_state", random_state, 0)
        return int(random_state) % SEED_LIMIT
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(SEED_LIMIT))
    return int(check_random_state(random_state).randint(SEED_LIMIT))
