"""The methods paragraph, which follows what the fit did, with its sources and the versions."""

import platform
from contextlib import suppress
from importlib.metadata import version

import r_bridge
from pyrulefit._data.messages import count
from pyrulefit._report._analysis import Analysis
from pyrulefit._report._findings import needed_evidence
from pyrulefit._report._measures import MEASURE_WORDS
from pyrulefit._report._words import joined
from pyrulefit._validation.comparison import Comparison
from pyrulefit.plots._text import percent

_SOURCES = {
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
    "imputation": "Burgette LF, Reiter JP. Multiple imputation for missing data via sequential "
    "regression trees. American Journal of Epidemiology 2010;172(9):1070–1076.",
    "shapley": "Lundberg SM, Lee S-I. A unified approach to interpreting model predictions. "
    "Advances in Neural Information Processing Systems 2017;30.",
    "thesis": "Spadaccini G. Informative horseshoe Bayesian prior and Shapley values to "
    "facilitate RuleFit interpretability. Master's thesis, Leiden University, 2023.",
    "selection": "Hahn PR, Carvalho CM. Decoupling shrinkage and selection in Bayesian linear "
    "models: a posterior summary perspective. Journal of the American Statistical Association "
    "2015;110(509):435–448.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more "
    "correlated receiver operating characteristic curves: a nonparametric approach. Biometrics "
    "1988;44(3):837–845.",
}
_RULE_SOURCES = {
    "auto": (
        "cut points at quantiles of single predictors and of pairs, and from boosted trees with "
        "early stopping. Forward selection with a liberal threshold, in a random 80% of the rows, "
        "chose the pairs and the predictors that were cut most finely",
    ),
    "conditional": ("boosted conditional inference trees", "ctree", "pre"),
    "boosted": ("gradient-boosted trees",),
    "forest": ("a random forest",),
    "smoothing": ("a forest grown on a smoothed outcome",),
    "given": ("a list given by the analyst",),
}
_PRIORS = {
    "horseshoe": ("a horseshoe prior", "horseshoe", "horserule"),
    "informative": ("an informative horseshoe prior", "informative", "thesis"),
}
_ROUTES = {
    "gibbs": ("Gibbs sampling",),
    "variational": ("variational Bayes",),
    "augmentation": ("Gibbs sampling with Pólya–Gamma variables", "polya"),
    "expansion": ("Gibbs sampling, with the log likelihood replaced by its quadratic expansion",),
    "metropolis": (
        "Metropolis-within-Gibbs sampling, with proposals from a quadratic expansion of the log "
        "likelihood that were accepted or rejected by the exact likelihood",
    ),
}
_R_PACKAGES = {"glmnet": ["glmnet"]}
_PACKAGES = ("numpy", "pandas", "scipy", "scikit-learn", "matplotlib")


class Methods:
    """``paragraphs`` cite ``references`` by number, in the order of their first use."""

    def __init__(self, a: Analysis, comparison: Comparison | None) -> None:
        self._a, self._record, self._cited = a, a.record, list[str]()
        parts = [
            [self._model(), self._shrinkage(), self._gaps()],
            [self._shapley(), self._short_model()],
            [self._validation(comparison), f"We used pyrulefit {a.record.version}."],
        ]
        self.paragraphs = [" ".join(filter(None, sentences)) for sentences in parts]
        self.references = [_SOURCES[key] for key in self._cited]

    def _cite(self, *keys: str) -> str:
        self._cited += [key for key in keys if key not in self._cited]
        return f" [{', '.join(str(self._cited.index(key) + 1) for key in keys)}]" if keys else ""

    def _citing(self, text: str, *keys: str) -> str:
        return text + self._cite(*keys)

    def _model(self) -> str:
        a, record = self._a, self._record
        kinds = {term.prior_group for term in a.ensemble.terms}
        words = {"linear": "linear terms", "hinge": "changes of slope", "rule": "decision rules"}
        terms = joined(text for kind, text in words.items() if kind in kinds) or "no terms"
        scale = f"the {a.scale}" if a.words.link else a.scale
        text = (
            f"We modelled {scale} in {count(len(a.y), 'row')} as a function "
            f"of {count(len(a.labels), 'predictor')} with a rule ensemble{self._cite('rulefit')}: "
            f"a regression on {terms}. Rows were taken as independent, and were not weighted."
        )
        named = (_RULE_SOURCES[source] for source in record.methods["rule_sources"])
        if sources := joined(self._citing(*source) for source in named):
            text += f" Candidate rules came from {sources}."
        if record.winsorize and "linear" in kinds:
            text += f" Linear terms were winsorized at {percent(record.winsorize)} in each tail."
        return text

    def _shrinkage(self) -> str:
        a, record = self._a, self._record
        if not a.has_intervals:
            text = f"Terms were selected by the cross-validated lasso{self._cite('glmnet')}."
        else:
            prior = self._citing(*_PRIORS[record.methods["prior"]])
            method = self._citing(*_ROUTES[record.methods["route"]])
            text = (
                f"Coefficients had {prior}, and {a.ensemble.n_draws:,} posterior draws were "
                f"obtained by {method}."
            )
        if record.unpenalized:
            names = joined((a.labels[name] for name in record.unpenalized), len(a.labels))
            text += f" The linear terms of {names} were not shrunk."
        if record.n_rule_sets > 1:
            pooling = "posterior draws were pooled" if a.has_intervals else "fits were averaged"
            text += (
                f" To allow for the choice of rules, rule generation and fitting were repeated "
                f"{record.n_rule_sets} times with different random seeds, and the {pooling}."
            )
        if record.fit_kept < 1:
            text += f" The model was then reduced to {count(len(a.model.terms_), 'term')}."
        return text

    def _gaps(self) -> str:
        record, text = self._record, []
        if n_out := self._a.n_excluded:
            what = "outcome or predictor" if self._a.model.missing == "drop" else "outcome"
            text.append(f"We excluded {count(n_out, 'row')} with a missing {what}.")
        if record.n_imputed:
            text.append(
                f"Missing predictors in {count(record.n_imputed, 'row')} were imputed "
                f"{record.n_rule_sets} times, once for each repetition, by chained equations with "
                f"regression trees{self._cite('imputation')} that included the outcome. This "
                "assumes that they are missing at random. For prediction and explanation, a gap "
                "was filled once, from the row's other predictors."
            )
        return " ".join(text)

    def _shapley(self) -> str:
        a = self._a
        text = (
            f"Predictions were attributed to the predictors by exact marginal Shapley values"
            f"{self._cite('shapley', 'thesis')}, with the analysed rows as the background."
        )
        if len(a.explained) < len(a.y):
            text += f" They were computed for a random {len(a.explained):,} of the rows."
        if a.has_intervals:
            text += (
                f" Their {percent(a.level)} credible intervals (CrI) are posterior quantiles. The "
                "evidence for a predictor is the posterior probability that its Shapley values, "
                "taken together, point the way that they were estimated to. We called an "
                f"association clear if that reached {needed_evidence(a)}, which allows for the "
                "number of predictors."
            )
        if a.groups:
            text += (
                " Predictors that were not clear singly were also judged in groups, formed by "
                "average linkage at an absolute Spearman correlation of at least "
                f"{a.groups.correlation:g}."
            )
        return text + (
            " Adjusted differences compare the mean prediction with a predictor set to two "
            "values, and the other predictors as observed. For a numeric predictor these values "
            "are its 5th and 95th percentiles (its minimum and maximum if it has at most five "
            "distinct values, or if those percentiles coincide), and any turning point of the "
            "fitted curve between them."
            + " Turning points were chosen from the data, which their intervals do not allow for."
            * a.has_intervals
        )

    def _short_model(self) -> str:
        if self._a.short_model is self._a.model:
            return ""
        return f"The table of terms is a projection of the full model{self._cite('selection')}."

    def _validation(self, comparison: Comparison | None) -> str:
        if comparison is None:
            return "Predictive performance was not assessed."
        measures = (MEASURE_WORDS[name] for name in self._a.family.measures)
        special = "".join(
            f", by {words.method[0]} for the {words.title}{self._cite(words.method[1])}"
            for words in measures
            if words.method
        )
        return (
            f"Performance was assessed in {comparison.design}. No step of the fit, rule growing "
            f"included, saw the rows that it was tested on. We compared it with "
            f"{self._a.words.regression} on the same rows, without interactions, both "
            "plain and with a natural cubic spline of up to four knots for each numeric "
            "predictor. Confidence intervals (CI) of the scores and of their paired differences "
            f"allow for the sampling of the held-out rows{special}."
        )


def provenance(a: Analysis) -> dict[str, str]:
    """What it takes to get the same numbers again."""
    record = a.record
    software = [f"pyrulefit {version('pyrulefit')}", f"Python {platform.python_version()}"]
    software += [*_r_versions(a), *(f"{name} {version(name)}" for name in _PACKAGES)]
    return {
        "Seed": str(record.seed),
        "Rules": _rules_text(a),
        "Shrinkage": _shrinkage_text(a),
        "Rule sets": f"{record.n_rule_sets}, with {count(len(a.model.terms_), 'term')} in all",
        "Fitted by": f"pyrulefit {record.version}",
        "Report written with": ", ".join(software),
    }


def _rules_text(a: Analysis) -> str:
    """What "auto" stands for has no public name."""
    record = a.record
    sources = zip(record.methods["rule_sources"], record.rules, strict=True)
    names = (source if source == "auto" else text for source, text in sources)
    settings = f"n_knots={record.n_knots}, winsorize={record.winsorize:g}"
    return f"{'; '.join(names) or 'none'}, with {settings}"


def _shrinkage_text(a: Analysis) -> str:
    if a.model.shrinkage != "auto":
        return a.record.shrinkage
    prior, route = a.record.methods["prior"], _ROUTES[a.record.methods["route"]][0]
    return f"auto: a {prior}, with {a.ensemble.n_draws:,} draws by {route}"


def _r_versions(a: Analysis) -> list[str]:
    """A saved model can be reported on where there is no R."""
    packages = _R_PACKAGES.get(a.record.methods["route"], [])
    found = []
    with suppress(r_bridge.RNotFoundError, r_bridge.RError, r_bridge.RCrashError, KeyError):
        found.append(f"R {r_bridge.call('doctor_session', {})['version'].item()}")
        for name in packages:
            about = r_bridge.call("doctor_package", {"package": name})
            found.append(f"{name} {about['version'].item()}")
    return found
