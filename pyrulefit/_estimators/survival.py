"""The rule ensemble for a time to an event."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import check_choice
from pyrulefit._estimators.base import RuleFitModel
from pyrulefit._families import Cox, Family
from pyrulefit._families.survival.concordance import concordance
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.survival_function import SurvivalFunction
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.target import target_of


class RuleFitSurvival(RuleFitModel):
    """A rule ensemble for the log hazard of an event, whose effects may change over time.

    The outcome is made by ``Surv``, or is one of scikit-survival's arrays. Ties are handled as
    Efron does. Competing causes each get an ensemble of their own, and coefficients and
    explanations are those of ``event_``. It has the parameters and attributes of
    ``RuleFitRegressor``, other than ``family`` and ``noise``, and those below.

    Parameters
    ----------
    event : label, optional
        The cause of interest, where the outcome has several.
    periods : "auto", sequence of float or None, default="auto"
        The cut points between periods of follow-up whose hazard ratios may differ, or None for
        proportional hazards. The differences are shrunk towards none, except those of an exposure
        or an unpenalized predictor between given cut points. "auto" cuts at round times by the
        events; it makes no cut with under 60 events, a lasso, or only named rule sources.
        Results without a time, such as ``predict``, ``coef_`` and ``summary``, are those of
        proportional hazards: an average over follow-up, weighted by the events.

    Attributes
    ----------
    event_ : label
    periods_ : array
        The cut points. Each belongs to the period that it ends.
    unique_times_ : array
        The times of ``predict_survival_function``'s array. They are not the events' own.

    Examples
    --------
    >>> from pyrulefit import RuleFitSurvival, Surv
    >>> generator = np.random.default_rng(0)
    >>> X = pd.DataFrame({"age": generator.uniform(40, 80, 300)})
    >>> years = generator.exponential(np.exp(6 - 0.07 * X["age"]))
    >>> y = Surv(years.clip(max=10), years < 10)
    >>> model = RuleFitSurvival(n_rule_sets=2, random_state=0).fit(X, y)
    >>> model.predict_risk(pd.DataFrame({"age": [45, 75]}), [1, 5]).shape
    (2, 2)
    """

    event: Any

    def __init__(
        self,
        *,
        rules: Any = "auto",
        shrinkage: Any = "auto",
        event: Any = None,
        periods: Any = "auto",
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
        if not isinstance(outcome, pd.DataFrame):
            raise InputError(
                "A survival model needs times and events.", "Pass y=Surv(time, event)."
            )
        return Cox.of(outcome, self.event)

    def _adopt(self, fitted: Fitted) -> Self:
        self.event_, self.periods_ = fitted.family.event, np.array(fitted.family.cuts)
        return super()._adopt(fitted)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """Each row's log hazard ratio against the average training row, averaged over follow-up."""
        return self._linear_predictor(X, offset)[0]

    # With metadata routing, a search that fits with these must score with them too.
    __metadata_request__score: ClassVar = {"offset": True}

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """Harrell's concordance: how often the earlier of two events has the higher hazard.

        Rows are compared within their stratum and while both are at risk. A competing event
        censors. Rows without an outcome or a prediction are left out.
        """
        X, outcome, study = self._scored_rows(X, y, sample_weight=sample_weight, offset=offset)
        if not isinstance(outcome, pd.DataFrame):
            raise InputError("A concordance needs times and events.", "Pass y=Surv(time, event).")
        scores = self.predict(X, study.offset)
        weights = np.ones(len(scores)) if study.weights is None else study.weights
        return concordance(FollowUp.of(self._state.family.code(outcome)), scores, weights)[0]

    def predict_risk(
        self, X: Any, times: Any, *, given: float = 0, output: Any = None, offset: Any = None
    ) -> Floats:
        """The probability of the event by each time, of shape (rows, times).

        With competing causes this is the cumulative incidence of ``event_``, or of the cause that
        ``output`` names. If the outcome had strata, ``X`` needs that column too.

        The risk is among those who are still free of every cause at the time ``given``. The
        ``times`` count from the outcome's origin all the same.
        """
        if not np.size(times):
            raise InputError(
                "times is empty.", "Give one or more, in the units of the outcome's times."
            )
        target = target_of(self._state, X, output)._replace(given=given)
        return self._means(X, [target._replace(time=time) for time in np.ravel(times)], offset)

    def predict_interval(
        self,
        X: Any,
        *,
        level: float = 0.95,
        kind: str = "mean",
        time: float | None = None,
        given: float = 0,
        output: Any = None,
        offset: Any = None,
    ) -> tuple[pd.Series, pd.Series]:
        """Credible bounds on the risk by ``time``, or without one on the log hazard ratio.

        Those on a risk include the uncertainty of the baseline hazard. ``given`` is as in
        ``predict_risk``.
        """
        check_choice("For a survival outcome, kind", kind, ("mean",))
        if time is None:
            if given:
                raise InputError("given is for a risk, which needs a horizon.", "Give time too.")
            return self._link_interval(X, level, output, offset)
        target = target_of(self._state, X, output, time)._replace(given=given)
        return self._mean_interval(X, level, target, offset)

    def predict_survival_function(self, X: Any, *, return_array: bool = False) -> np.ndarray:
        """One less each row's risk over time, as scikit-survival gives it.

        Each row gets a function of time, with its times in ``x`` and its values there in ``y``.
        With ``return_array`` the result has the shape (rows, ``unique_times_``) instead. A curve is
        NaN after the follow-up of its stratum.
        """
        target, (rows, offsets) = target_of(self._state, X), self._new_rows(X, None)
        strata = np.zeros(len(rows.usable), dtype=int) if target.strata is None else target.strata
        functions = np.empty(len(strata), dtype=object)
        for stratum in np.unique(strata):
            times, members = self._cox.curve_times(stratum), strata == stratum
            risks, used = np.full((members.sum(), len(times)), np.nan), members[rows.usable]
            if used.any():
                own = target.take(members & rows.usable)
                targets = [own._replace(time=time) for time in times]
                x = np.asfortranarray(rows.with_gaps[used])
                means = self._state.means(x, targets, offsets[used])
                risks[rows.usable[members]] = np.transpose(means)
            functions[members] = [SurvivalFunction(times, 1 - risk) for risk in risks]
        if not return_array:
            return functions
        times = self.unique_times_
        return np.array([function(times) for function in functions])

    @property
    def unique_times_(self) -> Floats:
        strata = range(len(self._cox.ends))
        return np.unique(np.concatenate([self._cox.curve_times(stratum) for stratum in strata]))

    @property
    def _cox(self) -> Cox:
        family = self._state.family
        assert isinstance(family, Cox)
        return family

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
