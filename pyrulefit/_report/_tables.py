"""The report's tables: rounded text to read, and all digits to download."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from pyrulefit._data.files import csv_bytes
from pyrulefit._data.messages import count
from pyrulefit._data.schema import Schema
from pyrulefit._effects.contrasts import Contrast
from pyrulefit._models.rulefit import fitted_of
from pyrulefit._report._analysis import Analysis
from pyrulefit._report._findings import stops
from pyrulefit._report._measures import MEASURE_WORDS
from pyrulefit._report._words import estimate, evidence, point, ratio, round_step, share
from pyrulefit._rules.words import rounded
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._terms.term import Term
from pyrulefit._validation.comparison import Comparison, calibrations_of
from pyrulefit._validation.scores import LINEAR, OURS, SPLINES
from pyrulefit.plots._text import number_text, percent, sentence, value_text

_MOST_PREDICTORS = 20
_MOST_CONTRASTS = 12
_MOST_PERSONAL_TERMS = 8
_BOUNDS = ["estimate", "lower", "upper"]


@dataclass(frozen=True)
class Table:
    """``name`` names the CSV file of ``data``. The first ``n_text`` columns are set flush left."""

    name: str
    shown: pd.DataFrame
    data: pd.DataFrame
    n_text: int = 1
    n_hidden: int = 0

    @property
    def uri(self) -> str:
        return f"data:text/csv;base64,{b64encode(csv_bytes(self.data, index=False)).decode()}"


def _with_interval(a: Analysis, title: str) -> str:
    return f"{title} ({percent(a.level)} CrI)" if a.has_intervals else title


def _cells(table: pd.DataFrame, text: Callable[..., str], **options: float) -> Iterator[str]:
    return (text(*row, **options) for row in table.itertuples(index=False))


def performance(a: Analysis, comparison: Comparison) -> Table:
    name, interval = a.words.regression, f"({percent(comparison.level)} CI)"
    models = {OURS: "Rule ensemble", LINEAR: name.capitalize(), SPLINES: "… with splines"}
    gains = comparison.differences.rename_axis(["measure", "model"]).add_prefix("difference_")
    data, lines = comparison.scores.join(gains).reset_index(), []
    for measure, model, *numbers in data.itertuples(index=False):
        words = MEASURE_WORDS[measure]
        scale = words.size or numbers[0]
        # A difference is small beside a score in the outcome's units, and needs one more digit.
        gain = "" if model == OURS else estimate(*numbers[3:], scale=words.size or scale / 10)
        title = words.title if model == OURS else ""
        lines.append([title, models[model], estimate(*numbers[:3], scale=scale), gain])
    header = ["Measure", "Model", f"Score {interval}", f"Ensemble minus this model {interval}"]
    return Table("performance", pd.DataFrame(lines, columns=header), data, n_text=2)


def calibration(comparison: Comparison) -> Table:
    data = calibrations_of(comparison)[0].groups
    shown = {
        "Group": [str(group + 1) for group in data.index],
        "Events / rows": [f"{g.events:,} / {g.rows:,}" for g in data.itertuples()],
        "Predicted": data["predicted"].map(share),
        f"Observed ({percent(comparison.level)} CI)": [
            f"{share(g.observed)} ({share(g.lower)} to {share(g.upper)})" for g in data.itertuples()
        ],
    }
    return Table("calibration", pd.DataFrame(shown), data)


def importance(a: Analysis) -> Table:
    data = a.importance.rename_axis("predictor").reset_index()
    data.insert(1, "label", data["predictor"].map(a.labels))
    return _ranking(a, "importance", "Predictor", data["label"], data)


def interactions(a: Analysis) -> Table:
    data = a.pairs.reset_index()
    names = data["first"].map(a.labels) + " × " + data["second"].map(a.labels)
    return _ranking(a, "interactions", "Pair", names, data)


def _ranking(a: Analysis, name: str, title: str, names: pd.Series, data: pd.DataFrame) -> Table:
    sizes = data.reindex(columns=["mean_abs", "lower", "upper"])
    shown = pd.DataFrame({title: names})
    shown[_with_interval(a, "Mean size")] = list(_cells(sizes, estimate, scale=sizes.max().max()))
    if a.has_intervals:
        needed = (
            (a.explanation if name == "importance" else a.interactions)
            ._verdict(a.level)
            .attrs["needed"]
        )
        header = "Evidence" + f" (clear from {percent(needed)})" * (name == "importance")
        # Pairs can need more evidence than predictors, and one cell must not get both verdicts.
        needed = max([needed, *(data["evidence"][~data["matters"]] + 0.0001).round(4)])
        shown[header] = [evidence(value, needed) for value in data["evidence"]]
        shown["Verdict"] = data["matters"].map({True: "clear", False: "not clear"})
    else:
        data = data.drop(columns="matters")
    return Table(
        name, shown[:_MOST_PREDICTORS], data, n_hidden=max(0, len(data) - _MOST_PREDICTORS)
    )


def differences(a: Analysis) -> Table:
    text = ratio if a.words.ratio else estimate
    lines = []
    for name, contrasts in a.differences.items():
        label = a.labels[name] + " (not clear)" * (a.has_intervals and name not in a.mattering)
        compared = _comparisons(a, name, contrasts)[:_MOST_CONTRASTS]
        for line, (words, c) in enumerate(zip(compared, contrasts, strict=False)):
            lines.append(["" if line else label, words, text(*c[2:])])
    title = _with_interval(a, sentence(a.words.ratio or "difference"))
    data = pd.DataFrame(
        [[name, a.labels[name], *c] for name, legs in a.differences.items() for c in legs],
        columns=["predictor", "label", "reference", "value", *_BOUNDS],
    )
    if a.words.ratio:
        stem = a.words.ratio.replace(" ", "_")
        data[[stem, f"{stem}_lower", f"{stem}_upper"]] = np.exp(data[_BOUNDS].astype(float))
    shown = pd.DataFrame(lines, columns=["Predictor", "Comparison", title])
    return Table("differences", shown, data, n_text=2, n_hidden=len(data) - len(shown))


def _comparisons(a: Analysis, name: str, contrasts: list[Contrast]) -> list[str]:
    if not contrasts or isinstance(contrasts[0].start, str):
        return [f"{c.end} against {c.start}" for c in contrasts]
    return [f"{end} against {start}" for start, end in pairwise(stops(a, name, contrasts))]


def _step(a: Analysis, term: Term) -> float:
    return round_step(a.x[:, term.ramp.column]) if term.is_ramp else 1.0


def _words_per_step(a: Analysis, term: Term) -> str:
    """One unit can be far more than a predictor's whole range, or a trifle."""
    if not term.is_ramp:
        return _labelled_words(a, term)
    name = a.ensemble.schema.names[term.ramp.column]
    words = f"{a.labels[name]}, per {point(_step(a, term))} increase"
    if term.kind == "linear":
        return words
    if np.isfinite(term.ramp.lower):
        return f"{words} above {rounded(term.ramp.lower)} (extra slope)"
    return f"{words} up to {rounded(term.ramp.upper)} (extra slope)"


def _labelled_words(a: Analysis, term: Term) -> str:
    columns = (replace(c, name=a.labels[c.name]) for c in a.ensemble.schema.columns)
    return term.words(Schema(tuple(columns)))


def terms(a: Analysis) -> Table:
    model = a.short_model
    model_terms = fitted_of(model).ensemble.terms
    data = model.summary(level=a.level, max_terms=None).rename_axis(columns=None)
    words = [
        _words_per_step(a, model_terms[row.Index]) + _clipping(row.clip_lower, row.clip_upper)
        for row in data.itertuples()
    ]
    shown = pd.DataFrame({"Term": words}, data.index)
    shown["Rows"] = ["" if np.isnan(support) else share(support) for support in data["support"]]
    title = _with_interval(a, sentence(a.words.ratio or "coefficient"))
    data["step_shown"] = [_step(a, model_terms[term]) for term in data.index]
    per_step = data[["coefficient", "lower", "upper"]].mul(data["step_shown"], axis=0)
    shown[title] = list(_cells(per_step, ratio if a.words.ratio else estimate))
    data["r_code"] = [model.terms_[term] for term in data.index]
    intercept = pd.DataFrame({"term": ["intercept"], "coefficient": [model.intercept_]})
    return Table("terms", shown, pd.concat([data, intercept]))


def _clipping(lower: float, upper: float) -> str:
    ends = {"below": lower, "above": upper}
    flat = [f"{side} {value_text(end)}" for side, end in ends.items() if not np.isnan(end)]
    return f" (flat {' and '.join(flat)})" if flat else ""


def person(a: Analysis, explanation: Explanation) -> Table:
    data = explanation.by_term(explanation.values.index[0])
    top, rest = data[1 : 1 + _MOST_PERSONAL_TERMS], data[1 + _MOST_PERSONAL_TERMS :]
    by_words = {term.words(a.ensemble.schema): term for term in a.ensemble.terms}
    lines = [("Baseline", "", explanation.baseline)]
    for term, kind, value, _, contribution in top.itertuples(index=False):
        holds = "" if kind in ("linear", "hinge") else "yes" if value else "no"
        lines.append((_labelled_words(a, by_words[term]), holds, contribution))
    if len(rest):
        lines.append((count(len(rest), "smaller term"), "", rest["contribution"].sum()))
    lines.append(("Prediction", "", data["contribution"].sum()))
    shown, scale = pd.DataFrame(lines), max(abs(line[2]) for line in lines[1:-1] or lines)
    shown[2] = [number_text(value, scale) for value in shown[2]]
    title = f"Contribution to the {a.words.link}" if a.words.link else "Contribution"
    return Table("person", shown.set_axis(["Term", "Holds", title], axis=1), data)


def diagnostics(a: Analysis) -> Table:
    data = a.model.diagnostics().table.rename_axis("quantity").reset_index()
    titles = {f"importance of {name}": f"Importance of {label}" for name, label in a.labels.items()}
    titles |= {"noise SD": "Residual standard deviation", "predictions": "Predictions (the worst)"}
    shown = {
        "Quantity": [titles.get(name, name) for name in data["quantity"]],
        "R-hat": data["r_hat"].map("{:.3f}".format),
        "Effective sample size": data["ess"].map("{:,.0f}".format),
    }
    return Table("diagnostics", pd.DataFrame(shown), data)
