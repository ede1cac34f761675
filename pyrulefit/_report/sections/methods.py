"""Paragraphs that follow what this fit did, with their sources."""

from pyrulefit._data.messages import count
from pyrulefit._drawing.text import percent
from pyrulefit._families.family import Feature
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import (
    Block,
    Heading,
    Items,
    Paragraph,
    Section,
    emphasised,
    sentences,
)
from pyrulefit._report.output import Output
from pyrulefit._report.sections import exposure, matched, people, performance, subgroups
from pyrulefit._report.sections.sources import PRIORS, ROUTES, RULE_SOURCES, Citations
from pyrulefit._report.words import joined
from pyrulefit._validation.comparison import Comparison

_KINDS = {
    "linear": "linear terms",
    "hinge": "changes of slope",
    "product": "products of a slope with a subgroup or another slope",
    "rule": "decision rules",
    "gradual": "rules with gradual edges",
}


def section(outputs: list[Output], comparison: Comparison | None) -> Section:
    analysis, cite = outputs[0].analysis, Citations()
    parts = {
        "Model.": [_model(analysis, cite), _shrinkage(analysis, cite)],
        "Design and assumptions.": [
            _design(analysis, cite),
            _assumptions(analysis),
            _noise(analysis),
        ],
        "Missing values.": [_gaps(analysis, cite)],
        "Exposure.": [exposure.methods(analysis, cite)],
        "Groups.": [subgroups.methods(analysis, cite)],
        "Associations.": [_shapley(analysis, cite)],
        "Verdicts.": [_verdict(outputs, cite)],
        "Validation.": [performance.methods(analysis, comparison, cite)],
        "Software.": [f"We used pyrulefit {analysis.record.version}."],
    }
    blocks: list[Block] = [
        Paragraph(emphasised(title, *texts)) for title, texts in parts.items() if any(texts)
    ]
    references = Items([[reference] for reference in cite.references], is_numbered=True)
    return Section("methods", "Methods", [*blocks, Heading("References"), references])


def _model(analysis: Analysis, cite: Citations) -> str:
    record, family = analysis.record, analysis.family
    kinds = {term.kind.replace("level", "linear") for term in analysis.fitted.ensemble.terms}
    terms = joined(text for kind, text in _KINDS.items() if kind in kinds) or "no terms"
    outputs = family.outputs if analysis.has_outputs else [None]
    scales = joined(family.words.scale_name(analysis.outcome, output) for output in outputs)
    text = (
        f"We modelled {'the ' if analysis.words.link else ''}{scales} in "
        f"{analysis.size} as a function of "
        f"{count(len(analysis.labels), 'predictor')} with {cite('a rule ensemble', 'rulefit')}: "
        f"{analysis.words.regression} on {terms}."
    )
    if "gradual" in kinds:
        text += " A gradual edge is a straight line between two quantiles, in place of a step."
    if sources := joined(cite(*RULE_SOURCES[source]) for source in record.methods["rule_sources"]):
        text += f" Candidate rules came from {sources}."
    if record.winsorize and "linear" in kinds:
        text += f" Linear terms were winsorized at {percent(record.winsorize)} in each tail."
    return text


def _shrinkage(analysis: Analysis, cite: Citations) -> str:
    record = analysis.record
    if not analysis.has_intervals:
        text = cite("Terms were selected by the cross-validated lasso", "glmnet") + "."
    else:
        prior, route = cite(*PRIORS[record.methods["prior"]]), ROUTES[record.methods["route"]]
        text = (
            f"Coefficients had {prior}, and {analysis.fitted.ensemble.n_draws:,} posterior draws "
            f"were obtained by {cite(*route)}."
        )
    if record.unpenalized:
        names = joined((analysis.labels[name] for name in record.unpenalized), len(analysis.labels))
        text += f" The linear terms of {names} were not shrunk."
    if record.n_rule_sets > 1:
        pooling = "posterior draws were pooled" if analysis.has_intervals else "fits were averaged"
        text += (
            f" To account for the choice of rules, rule generation and fitting were repeated "
            f"{record.n_rule_sets} times with different random seeds, and the {pooling}."
        )
    if record.fit_kept < 1:
        text += f" The model was then reduced to {count(len(analysis.model.terms_), 'term')}."
    if analysis.short_model is not analysis.model:
        text += cite(" The table of terms is a projection of the full model", "selection") + "."
    return text


def _design(analysis: Analysis, cite: Citations) -> str:
    study, texts = analysis.record.study, []
    if study.is_weighted:
        texts.append(
            "The fit, the Shapley values' background, the importances, the table of "
            "characteristics, the table of terms, the scores and the ordinary regressions were all "
            "weighted."
        )
    if study.n_strata:
        texts.append(f"Rows were sampled within {study.n_strata:,} strata.")
    if analysis.record.people is not None:
        texts.append(people.methods(analysis))
    if analysis.sample.is_matched:
        texts.append(matched.methods(analysis))
    elif study.n_clusters:
        texts.append(_clusters(analysis, cite))
    elif analysis.study.people is not None:
        texts.append("" if study.is_weighted else "People were not weighted.")
    elif texts:
        texts.append("Rows were taken as independent.")
    else:
        texts.append("Rows were taken as independent, and were not weighted.")
    if study.has_sandwich:
        kind = "design-based" if study.is_weighted or study.n_strata else "robust"
        correction = cite(
            "the bias-reduced leverage correction "
            f"({'CR2' if analysis.study.is_clustered else 'HC2'}) and Satterthwaite degrees of "
            "freedom for each contrast",
            "sandwich",
        )
        texts.append(
            f"The posterior was rescaled to the {kind} (sandwich) variance, with {correction}."
        )
    if study.has_offset:
        texts.append("Each row had an offset, with a coefficient of 1.")
    if "person_time" in analysis.averaging:
        texts.append("Contrasts of rates were averaged by person-time.")
    return sentences(*texts)


def _clusters(analysis: Analysis, cite: Citations) -> str:
    study, within = analysis.record.study, analysis.record.effects.within
    texts = [f"Rows were in {study.n_clusters:,} clusters, which were taken as independent."]
    if study.has_random_intercepts:
        texts.append(
            "Each had a normal random intercept, assumed to be unrelated to the predictors"
            f"{' given those means' if within else ''}. Predictions are for a new cluster."
        )
    if within:
        names = joined(analysis.labels[name] for name in within)
        centring = f"The terms of {names} were centred within clusters"
        texts.insert(1, cite(f"{centring}, and adjusted for their cluster means", "mundlak") + ".")
    return sentences(*texts, analysis.effects(analysis.labels))


def _assumptions(analysis: Analysis) -> str:
    family = analysis.family
    return sentences(
        f"The model assumes that {analysis.words.assumed}.",
        family.strata_column and f"Each value of {family.strata_column} had its own baseline.",
        "Hazards are specific to each cause, and a risk is a cumulative incidence."
        if analysis.time is not None and analysis.has_outputs
        else "",
    )


def _noise(analysis: Analysis) -> str:
    study, family = analysis.record.study, analysis.family
    if family.supports(Feature.QUASI_LIKELIHOOD) and analysis.has_intervals:
        return f"The variance was estimated at {study.dispersion:.3g} times the mean."
    if not family.supports(Feature.GAUSSIAN_NOISE):
        return ""
    if study.has_varying_noise:
        return (
            "The size of the errors changed with the predictors, so it was modelled too, and rows "
            "with larger errors were given less weight."
        )
    if (noise := analysis.fitted.noise) is None:
        return "The errors' variance was taken as constant."
    if noise.terms:
        return (
            "The size of the errors changed with the predictors. Rows were not weighted by it, "
            "but intervals for a new observation include it."
        )
    return "The errors' variance was taken as constant, since the residuals showed no clear change."


def _gaps(analysis: Analysis, cite: Citations) -> str:
    record, texts = analysis.record, []
    if n_out := analysis.n_excluded:
        what = "outcome or predictor" if analysis.model.missing == "drop" else "outcome"
        texts.append(f"We excluded {count(n_out, 'row')} with a missing {what}.")
    if record.n_imputed:
        texts.append(
            f"Missing predictors in {count(record.n_imputed, 'row')} were imputed "
            f"{count(record.n_rule_sets, 'time')}, once for each repetition, by chained equations "
            f"with {cite('semiparametric regressions', 'imputation')} that included the outcome "
            "and the study's design. This assumes that they are missing at random. For prediction "
            "and explanation, a gap was filled from the row's other predictors."
        )
    return " ".join(texts)


def _shapley(analysis: Analysis, cite: Citations) -> str:
    return sentences(
        "Predictions were attributed to the predictors by exact marginal",
        cite("Shapley values", "shapley", "thesis") + f", with {analysis.whom} as the background.",
        f"They were computed for a random {len(analysis.explained):,} of the rows."
        if len(analysis.explained) < len(analysis.people)
        else "",
        f"The {percent(analysis.level)} credible intervals (CrI) are posterior quantiles."
        if analysis.has_intervals
        else "",
        "Adjusted differences compare the mean linear predictor with a predictor set to two "
        "values, and the other predictors as observed. For a numeric predictor these values are "
        "its 5th and 95th percentiles (its minimum and maximum if it has at most five distinct "
        "values, or if those percentiles coincide), and any turning point of the fitted curve "
        "between them.",
        "Where none of these differs clearly, a clear predictor gets its clearest contrast. "
        "Such points were chosen from the data, which their intervals do not account for."
        if analysis.has_intervals
        else "",
    )


def _verdict(outputs: list[Output], cite: Citations) -> str:
    analysis = outputs[0].analysis
    if not analysis.has_intervals:
        return ""
    error = percent(round(1 - analysis.level, 12))
    if analysis.has_tests:
        each = "In all groups together, each" if analysis.group_columns else "Each"
        method = (
            f"{each} predictor had a score test for an association of any smooth shape, given the "
            "others, that accounted for any weights, clusters and imputation. We called an "
            f"association clear by {cite('Holm’s procedure', 'holm')}, at a family-wise error of "
            f"{error}: the chance of naming any predictor wrongly. Pairs, and groups of correlated "
            f"predictors, each had a further {error}."
        )
    else:
        method = (
            "We called an association clear if its Shapley values, taken together, pointed the "
            "way that they were estimated to with a posterior probability of at least "
            f"{percent(outputs[0].importance.attrs['needed'])}."
        )
    correlations = [output.groups.correlation for output in outputs if output.groups]
    caveat = analysis.fitted.caveat
    return sentences(
        method,
        "These errors hold for each class or cause separately." if analysis.has_outputs else "",
        f"The exposure, and its pair with each modifier, were each tested alone at {error}."
        if analysis.record.exposure is not None
        else "",
        "Predictors that were not clear singly were also judged in groups, formed by average "
        f"linkage at an absolute Spearman correlation of at least {min(correlations, default=0):g}."
        if correlations
        else "",
        f"That error cannot be trusted here. {caveat}"
        if caveat
        else "The error is a large-sample one. It cannot be trusted with very few events or "
        "clusters, with dependence between rows that was not declared, or if the predictors were "
        "chosen by looking at the outcome.",
    )
