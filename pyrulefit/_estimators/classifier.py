"""The rule ensemble for an outcome with classes."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import check_choice
from pyrulefit._estimators.base import RuleFitModel
from pyrulefit._families import FOR_CLASSES, Family, usual_for_classes
from pyrulefit._families.family import Feature, Target
from pyrulefit._families.labels import sorted_labels
from pyrulefit._families.matched import Sets
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.quantiles import row_quantiles
from pyrulefit._study.matching import family_for_study
from pyrulefit._study.study import Study
from pyrulefit._study.training_data import as_single

_WITHOUT_RISKS = "Use decision_function, whose differences within a set are log odds ratios."


class RuleFitClassifier(ClassifierMixin, RuleFitModel):
    """A rule ensemble for the log odds of an event, of a higher class, or of each class.

    It has the parameters and attributes of ``RuleFitRegressor``, other than ``noise``, and those
    below. Coefficients and explanations are on the scale of log odds.

    If the ``clusters`` of a yes/no outcome hold one case each, they are matched sets, and are
    fitted by the conditional likelihood. Such a model gives odds ratios and no probabilities.

    Parameters
    ----------
    family : {"auto", "binomial", "ordinal", "multinomial"}, default="auto"
        "auto" is binomial for two classes. For more it is ordinal if ``y`` is an ordered
        categorical, and else multinomial. An ordinal model is a cumulative logit, in which a
        positive coefficient means a higher class. A multinomial one compares each class with the
        first, in a categorical's own order or else sorted, and ``coef_`` has a row for each.
    event : label, optional
        Of two classes, the one whose odds are modelled. By default it is the one that reads as an
        event, such as "case", "died" or "yes", and otherwise the last in sorted order, such as 1 or
        True. In matched sets with several controls it is the class that each set holds once.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels in sorted order.
    event_ : label
        None unless the family is binomial.

    Examples
    --------
    >>> from pyrulefit import RuleFitClassifier, datasets
    >>> cohort = datasets.load_nhanes().dropna()[:500]
    >>> status = cohort["diabetes"].eq("yes").map({True: "case", False: "control"})
    >>> model = RuleFitClassifier(event="case", rules="forest", shrinkage="lasso", random_state=1)
    >>> model.fit(cohort[["age", "bmi"]], status).event_
    'case'
    """

    family: str
    event: Any

    def __init__(
        self,
        *,
        rules: Any = "auto",
        shrinkage: Any = "auto",
        family: str = "auto",
        event: Any = None,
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
        self._store_parameters(locals())

    def _family_of(self, outcome: Any) -> Family:
        check_choice("family", self.family, ("auto", *FOR_CLASSES))
        labels = as_single(outcome)
        return (FOR_CLASSES.get(self.family) or usual_for_classes(labels)).of(labels, self.event)

    def _family_in_study(self, outcome: Any, x: Floats, study: Study) -> Family:
        family = self._family_of(outcome)
        if (whole := self._study_family) is not None:
            return whole if whole.supports(Feature.MATCHED_SETS) else family
        is_named = self.event is not None
        return family_for_study(family, outcome, x, study, self.effects, is_named=is_named)

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        self.classes_, self.event_ = sorted_labels(fitted.family.classes), fitted.family.event
        if fitted.others:
            self.coef_ = np.array([ensemble.coef for ensemble in fitted.ensembles])
            self.intercept_ = np.array([ensemble.intercept for ensemble in fitted.ensembles])
        return self

    @property
    def coef_draws_(self) -> Floats:
        """Posterior draws of ``coef_``, along a first axis."""
        draws = [ensemble.coef_draws() for ensemble in self._state.ensembles]
        return np.stack(draws, axis=1) if len(draws) > 1 else draws[0]

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """Scores as scikit-learn expects them.

        Of two classes, these are the log odds of ``predict_proba`` for ``classes_[1]``, whichever
        is the event. Of more, they are the log of each one's probability. With a posterior, the
        log odds of the mean probability are not the mean log odds that ``explain`` splits up.
        For matched sets they are relative log odds, which compare only rows of one set.
        """
        fitted = self._state
        has_risks = not fitted.family.supports(Feature.MATCHED_SETS)
        if fitted.family.event is None or (has_risks and self._ensemble.n_draws):
            return _scores(self.predict_proba(X, offset))
        rows, offsets = self._new_rows(X, offset)
        log_odds = fitted.linear_predictor(rows.x)[0] + offsets
        log_odds = log_odds if self.event_ == self.classes_[1] else -log_odds
        has_gaps = np.isnan(rows.with_gaps).any(axis=1)
        if has_risks and fitted.record.averages_over_gaps and has_gaps.any():
            targets = [Target(label) for label in self.classes_.tolist()]
            chances = fitted.means(rows.with_gaps[has_gaps], targets, offsets[has_gaps])
            log_odds[has_gaps] = _scores(chances.T)
        return rows.spread(log_odds)

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """The posterior mean probabilities, in the order of ``classes_``.

        With random intercepts they are averaged over the clusters, as suits a new one.
        """
        self._state.family.require_mean(_WITHOUT_RISKS)
        targets = [Target(label) for label in sorted_labels(self._state.family.classes).tolist()]
        return self._means(X, targets, offset)

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The likeliest label; None for a row with gaps under ``missing="drop"``."""
        chances = self.predict_proba(X, offset)
        labels, is_unknown = self.classes_[chances.argmax(axis=1)], np.isnan(chances[:, 0])
        if is_unknown.any():
            labels = labels.astype(object)
            labels[is_unknown] = None
        return labels

    # With metadata routing, a search that fits with these must score with them too.
    __metadata_request__score: ClassVar = {"offset": True, "clusters": True}

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, clusters: Any = None
    ) -> float:
        """The share of rows whose class is predicted rightly, weighted as the fit was.

        The study arguments are as in ``fit``, and default to the model's own. Rows without an
        outcome or a prediction are left out. For matched sets, which are the ``clusters``, it is
        the share of controls that rank below their own case.
        """
        if self._state.family.supports(Feature.MATCHED_SETS):
            given = {"sample_weight": sample_weight, "offset": offset, "clusters": clusters}
            return self._concordance_within_sets(*self._scored_rows(X, y, **given))
        X, y, study = self._scored_rows(X, y, sample_weight=sample_weight, offset=offset)
        labels = np.array(y.tolist())
        predicted = self.predict(X, study.offset)
        return float(accuracy_score(labels, predicted, sample_weight=study.weights))

    def _concordance_within_sets(self, X: pd.DataFrame, y: pd.Series, study: Study) -> float:
        family = self._state.family
        sets = Sets.of(family.in_clusters(family.code(y), study.clusters))
        if not sets.is_compared.any():
            raise InputError("No set has both a case and a control.", "Score whole sets.")
        placements = sets.placements(self._linear_predictor(X, study.offset)[0])
        return float(study.mean(placements) / study.mean(sets.is_compared.astype(float)))

    def predict_interval(
        self,
        X: Any,
        *,
        level: float = 0.95,
        kind: str = "mean",
        output: Any = None,
        offset: Any = None,
    ) -> tuple[pd.Series, pd.Series]:
        """Credible bounds on the probability of ``event_``, or of the class ``output``."""
        check_choice(f"For {self._state.family.words.outcome}, kind", kind, ("mean",))
        self._state.family.require_mean(_WITHOUT_RISKS)
        return self._mean_interval(X, level, Target(output), offset, _quantiles_by_log_odds)


def _scores(chances: Floats) -> Floats:
    """The logs of the classes' probabilities, or of two classes the second one's log odds."""
    logs = np.log(chances.clip(np.finfo(float).tiny))
    return logs if chances.shape[1] > 2 else logs[:, 1] - logs[:, 0]


def _quantiles_by_log_odds(chances: Floats, probabilities: list[float]) -> Floats:
    """Quantiles interpolated on the log odds, so that bounds on the two scales correspond."""
    limits = np.finfo(float)
    log_odds = logit(chances.clip(limits.tiny, 1 - limits.epsneg))
    return expit(row_quantiles(log_odds, probabilities))
