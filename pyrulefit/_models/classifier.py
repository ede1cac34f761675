"""The rule ensemble for a yes/no outcome."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_choice
from pyrulefit._families import Binomial, Family
from pyrulefit._families.labels import label_array
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.rulefit import RuleFitModel


class RuleFitClassifier(ClassifierMixin, RuleFitModel):
    """A rule ensemble for the log odds of an event.

    It has the parameters and attributes of :class:`RuleFitRegressor`, and those below.
    Coefficients and explanations are on the log odds of ``event_``.

    Parameters
    ----------
    event : label, optional
        The class whose odds are modelled. By default it is the last in sorted order: 1, True,
        "yes", but also "control" against "case".

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels in sorted order.
    event_ : label

    Examples
    --------
    >>> from pyrulefit import RuleFitClassifier, datasets
    >>> cohort = datasets.load_nhanes().dropna()[:500]
    >>> status = cohort["diabetes"].eq("yes").map({True: "case", False: "control"})
    >>> model = RuleFitClassifier(event="case", rules="forest", shrinkage="lasso", random_state=1)
    >>> model.fit(cohort[["age", "bmi"]], status).event_
    'case'
    """

    def __init__(
        self,
        *,
        rules: Any = "auto",
        shrinkage: Any = "auto",
        event: Any = None,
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
        super().__init__(
            rules=rules,
            shrinkage=shrinkage,
            linear_terms=linear_terms,
            unpenalized=unpenalized,
            winsorize=winsorize,
            n_rule_sets=n_rule_sets,
            n_knots=n_knots,
            missing=missing,
            unseen_levels=unseen_levels,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.event = event

    def _family_of(self, outcome: pd.Series) -> Family:
        return Binomial.of(outcome, self.event)

    def _adopt(self, fitted: Fitted) -> Self:
        self.classes_, self.event_ = label_array(fitted.family.classes), fitted.family.event
        return super()._adopt(fitted)

    def decision_function(self, X: Any) -> Floats:
        """The log odds of ``classes_[1]``, as scikit-learn expects, whichever is the event."""
        log_odds = self._predict(X)
        return log_odds if self.event_ == self.classes_[1] else -log_odds

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities at the posterior mean log odds, in the order of ``classes_``."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: Any) -> np.ndarray:
        """The likelier label; None for a row with gaps under ``missing="drop"``."""
        log_odds = self.decision_function(X)
        labels = self.classes_[(log_odds > 0).astype(int)]
        if np.isnan(log_odds).any():
            labels = labels.astype(object)
            labels[np.isnan(log_odds)] = None
        return labels

    def predict_interval(
        self, X: Any, *, level: float = 0.95, kind: str = "mean"
    ) -> tuple[pd.Series, pd.Series]:
        """Lower and upper credible bounds on the probability of ``event_``."""
        check_choice("For a yes/no outcome, kind", kind, ("mean",))
        lower, upper = self._interval(X, level, 0.0)
        return expit(lower), expit(upper)

    def summary(self, *, level: float = 0.95, max_terms: int | None = 20) -> pd.DataFrame:
        """The table of :meth:`RuleFitRegressor.summary`, with the odds ratios of ``event_``."""
        table = super().summary(level=level, max_terms=max_terms)
        ratios = {
            "coefficient": "odds_ratio",
            "lower": "odds_ratio_lower",
            "upper": "odds_ratio_upper",
        }
        for place, (source, name) in enumerate(ratios.items(), start=6):
            with np.errstate(over="ignore"):
                table.insert(place, name, np.exp(table[source]))
        return table.rename_axis(columns=f"event: {self.event_}")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
