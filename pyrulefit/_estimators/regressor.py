"""The rule ensemble for a numeric outcome."""

from typing import Any, ClassVar

import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_choice
from pyrulefit._estimators.base import RuleFitModel
from pyrulefit._families import FOR_NUMBERS, Family
from pyrulefit._families.family import Target
from pyrulefit._study.training_data import as_single


class RuleFitRegressor(RegressorMixin, RuleFitModel):
    """A regression on linear terms, hinges, rules and products, with a horseshoe or the lasso.

    The defaults give the recipe whose intervals measure best. Naming a rule source gives the
    textbook model: one rule set, no hinges, and winsorized linear terms.

    Parameters
    ----------
    rules : str, rule source or list of them, default="auto"
        ``ConditionalTrees`` ("conditional"), ``BoostedTrees`` ("boosted"),
        ``RandomForest`` ("forest"), ``SmoothingForest`` ("smoothing") or
        ``GivenRules``. A list, which may include "auto", gives their union.
    shrinkage : str or option object, default="auto"
        ``Lasso`` ("lasso"), ``Horseshoe`` ("horseshoe") or
        ``InformativeHorseshoe`` ("informative"). "auto" is a horseshoe with a global scale for each
        kind of term. The lasso gives no intervals, and with it ``rules="auto"`` is "conditional".
    family : {"gaussian", "lognormal", "poisson", "negative_binomial"}, default="gaussian"
        "lognormal" is for a positive, skewed outcome, and its effects are ratios of geometric
        means. "poisson" is for a count, rate or cost that is never negative: its effects are ratios
        of means, and its intervals hold whatever the variance. "negative_binomial" is for a count,
        and also bounds a new one.
    noise : {"auto", "constant", "varying"}, default="auto"
        Whether the residual SD of a Gaussian or lognormal outcome may change with the predictors.
        "auto" lets it where the data clearly show that, except in a textbook model.
    linear_terms : bool, default=True
        Whether each predictor gets a linear term or dummies. Unpenalized ones always do.
    unpenalized : list of str, optional
        Predictors whose linear terms are not shrunk, such as known confounders.
    exposure : str, optional
        The predictor that the study is about, named in advance. Its effect is not shrunk, is
        protected from the shrinkage of its confounders, and is judged on its own at the stated
        level. See ``contrast``.
    modifiers : list of str, optional
        Predictors by which the exposure's effect may differ. Those differences are not shrunk.
        Without an ``exposure``, any predictor's curve may differ between their levels, shrunk
        towards the shared curve: see ``by`` in ``Explanation``. They need the bundled sampler.
    effects : {"auto", "within", "population"}, default="auto"
        What an effect means in a study with ``clusters``. "within" compares rows of the same
        cluster, so that nothing which a cluster shares can confound it. "population" averages over
        the clusters, as estimating equations with independent rows do. "auto" is "population" with
        weights or strata. Otherwise an ``exposure`` that varies within clusters is compared within
        them, and the other predictors get random intercepts if the outcome is Gaussian, lognormal
        or yes/no, and "population" if not.
    winsorize : float or "auto", default="auto"
        The share of each tail at which linear terms are clipped. "auto" is 0.025 in a textbook
        model, and otherwise 0.
    n_rule_sets : int or "auto", default="auto"
        How many rule sets are grown and fitted separately. Pooling their draws lets the intervals
        carry the randomness of the rules. "auto" is 6, or 1 in a textbook model, or 8 with gaps.
    n_knots : int or "auto", default="auto"
        The most hinges, or changes of slope, for a predictor in one rule set. It gets no more
        than the rules have cuts on it. "auto" is 10, or 0 in a textbook model.
    missing : {"raise", "drop", "impute"}, default="raise"
        "impute" gives each rule set its own imputation. Rows without an outcome are dropped.
    unseen_levels : {"raise", "impute"}, default="raise"
        "impute" treats a level that no training row had as a gap, so that a rare level does not
        stop a cross-validation. It needs ``missing="impute"``.
    n_jobs : int, optional
        How many rule sets and chains run at once; -1 uses every core. It never changes a result.
    random_state : int, optional
        With an integer, each stage that R would randomise starts from ``set.seed`` of it.
    verbose : bool or "auto", default="auto"
        Progress bars; by default on a terminal or in a notebook.

    Attributes
    ----------
    terms_ : list of str
        R code for each term: linear terms, dummies, hinges, rules, gradual rules and products.
    rules_ : list of str
        The terms that are rules with sharp thresholds. Gradual rules and products are left out.
    coef_ : ndarray of shape (terms,)
        In original units. The linear predictor is ``intercept_`` plus each term times its
        coefficient.
    intercept_ : float
    coef_draws_ : ndarray of shape (draws, terms)
        Posterior draws of ``coef_``. A lasso has none.
    n_dropped_ : int
        The training rows left out for missing values.
    fit_kept_ : float
        1, or after ``prune`` the share of the full model's fit that is kept.
    recalibration_ : DataFrame or None
        After ``recalibrate``, any ``intercept`` and ``slope`` with 95% confidence intervals. The
        new linear predictor is that intercept plus that slope times the one before.

    Examples
    --------
    >>> from pyrulefit import RuleFitRegressor, datasets
    >>> cohort = datasets.load_nhanes().dropna()[:500]
    >>> X, y = cohort[["age", "sex"]], cohort["chol"]
    >>> model = RuleFitRegressor(random_state=1).fit(X, y)
    >>> lower, upper = model.predict_interval(X)
    >>> bool((lower < model.predict(X)).all())
    True
    """

    family: str

    def __init__(
        self,
        *,
        rules: Any = "auto",
        shrinkage: Any = "auto",
        family: str = "gaussian",
        noise: str = "auto",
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
        check_choice("family", self.family, FOR_NUMBERS)
        return FOR_NUMBERS[self.family].of(as_single(outcome))

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The posterior mean of each row's expected outcome.

        Columns match by name, and levels by label.
        An ``offset`` or ``person_time`` that ``fit`` was given by name is read from ``X``.
        Otherwise the ``offset`` is 0 by default, which for a count gives the rate per unit of time.
        """
        return self._means(X, [Target()], offset)[:, 0]

    # With metadata routing, a search that fits with these must score with them too.
    __metadata_request__score: ClassVar = {"offset": True, "person_time": True}

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        person_time: Any = None,
    ) -> float:
        """R², weighted as the fit was, of predictions that include each row's offset.

        The study arguments are as in ``fit``, and default to the model's own. Rows without an
        outcome or a prediction are left out.
        """
        X, y, study = self._scored_rows(
            X, y, sample_weight=sample_weight, offset=offset, person_time=person_time
        )
        return float(r2_score(y, self.predict(X, study.offset), sample_weight=study.weights))

    def predict_interval(
        self, X: Any, *, level: float = 0.95, kind: str = "mean", offset: Any = None
    ) -> tuple[pd.Series, pd.Series]:
        """Lower and upper credible bounds, with the index of ``X``.

        ``kind="mean"`` bounds the expected outcome, and ``"observation"`` a new person's own, in a
        new cluster if the model has clusters.
        """
        check_choice("kind", kind, ("mean", "observation"))
        if kind == "mean":
            return self._mean_interval(X, level, Target(), offset)
        return self._observation_interval(X, level, offset)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = any(
            family.link.lower == 0 for name, family in FOR_NUMBERS.items() if name == self.family
        )
        return tags
