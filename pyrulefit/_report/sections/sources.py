"""The works that the Methods cite, and the methods of a fit in words."""

SOURCES = {
    "rulefit": "Friedman JH, Popescu BE. Predictive learning via rule ensembles. Annals of "
    "Applied Statistics 2008;2(3):916–954.",
    "ctree": "Hothorn T, Hornik K, Zeileis A. Unbiased recursive partitioning: a conditional "
    "inference framework. Journal of Computational and Graphical Statistics 2006;15(3):651–674.",
    "pre": "Fokkema M. Fitting prediction rule ensembles with R package pre. Journal of "
    "Statistical Software 2020;92:1–30.",
    "glmnet": "Friedman J, Hastie T, Tibshirani R. Regularization paths for generalized linear "
    "models via coordinate descent. Journal of Statistical Software 2010;33(1):1–22.",
    "horseshoe": "Carvalho CM, Polson NG, Scott JG. The horseshoe estimator for sparse signals. "
    "Biometrika 2010;97(2):465–480.",
    "horserule": "Nalenz M, Villani M. Tree ensembles with rule structured horseshoe "
    "regularization. Annals of Applied Statistics 2018;12(4):2379–2408.",
    "informative": "Busatto C, van de Wiel M. Informative co-data learning for high-dimensional "
    "horseshoe regression. arXiv:2303.05898, 2023.",
    "polya": "Polson NG, Scott JG, Windle J. Bayesian inference for logistic models using "
    "Pólya–Gamma latent variables. Journal of the American Statistical Association "
    "2013;108(504):1339–1349.",
    "imputation": "Rathouz PJ, Gao L. Generalized linear models with unspecified reference "
    "distribution. Biostatistics 2009;10(2):205–218.",
    "shapley": "Lundberg SM, Lee S-I. A unified approach to interpreting model predictions. "
    "Advances in Neural Information Processing Systems 2017;30.",
    "thesis": "Spadaccini G. Informative horseshoe Bayesian prior and Shapley values to "
    "facilitate RuleFit interpretability. Master's thesis, Leiden University, 2023.",
    "selection": "Hahn PR, Carvalho CM. Decoupling shrinkage and selection in Bayesian linear "
    "models: a posterior summary perspective. Journal of the American Statistical Association "
    "2015;110(509):435–448.",
    "holm": "Holm S. A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics 1979;6(2):65–70.",
    "confounding": "Hahn PR, Carvalho CM, Puelz D, He J. Regularization and confounding in linear "
    "regression for treatment effect estimation. Bayesian Analysis 2018;13(1):163–182.",
    "sandwich": "Bell RM, McCaffrey DF. Bias reduction in standard errors for linear regression "
    "with multi-stage samples. Survey Methodology 2002;28(2):169–181.",
    "mundlak": "Mundlak Y. On the pooling of time series and cross section data. Econometrica "
    "1978;46(1):69–85.",
    "decision": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Medical Decision Making 2006;26(6):565–574.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more "
    "correlated receiver operating characteristic curves: a nonparametric approach. Biometrics "
    "1988;44(3):837–845.",
}
RULE_SOURCES = {
    "auto": (
        "cut points at quantiles of the predictors, and from boosted trees with "
        "early stopping. Forward selection with a liberal threshold, in a random 80% of the rows, "
        "chose the pairs and the predictors that were cut most finely",
    ),
    "conditional": ("boosted conditional inference trees", "ctree", "pre"),
    "boosted": ("gradient-boosted trees",),
    "forest": ("a random forest",),
    "smoothing": ("a forest grown on a smoothed outcome",),
    "given": ("a list given by the analyst",),
}
PRIORS = {
    "horseshoe": ("a horseshoe prior", "horseshoe", "horserule"),
    "informative": ("an informative horseshoe prior", "informative", "thesis"),
}
ROUTES = {
    "gibbs": ("Gibbs sampling",),
    "variational": ("variational Bayes",),
    "augmentation": ("Gibbs sampling with Pólya–Gamma variables", "polya"),
    "expansion": ("Gibbs sampling, with the log likelihood replaced by its quadratic expansion",),
    "metropolis": (
        "Metropolis-within-Gibbs sampling, with proposals from a quadratic expansion of the log "
        "likelihood that were accepted or rejected by the exact likelihood",
    ),
}


class Citations:
    """Numbers the sources in the order of their first use."""

    def __init__(self) -> None:
        self._keys: list[str] = []

    def __call__(self, text: str, *keys: str) -> str:
        self._keys += [key for key in keys if key not in self._keys]
        numbers = ", ".join(str(self._keys.index(key) + 1) for key in keys)
        return f"{text} [{numbers}]" if keys else text

    @property
    def references(self) -> list[str]:
        return [SOURCES[key] for key in self._keys]
