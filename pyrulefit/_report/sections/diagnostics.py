"""Whether the model fits its training rows, and whether its sampler converged."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from pyrulefit import plots
from pyrulefit._checks.assumptions import FAMILY_WISE_ERROR
from pyrulefit._drawing.text import percent, sentence
from pyrulefit._model.diagnostics import IMPORTANCE_OF
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import (
    Block,
    Figure,
    Gallery,
    Heading,
    Paragraph,
    Section,
    Table,
    paragraph,
    sentences,
)
from pyrulefit._report.drawing import on_axes
from pyrulefit._report.output import Output
from pyrulefit._report.sections import periods
from pyrulefit._validation.residuals import residuals
from pyrulefit.plots._residuals import draw_residuals


def section(outputs: list[Output], worded: Callable[[str], str]) -> Section:
    analysis, figures = outputs[0].analysis, [_residuals(output) for output in outputs]
    blocks = [
        Heading("Checks and residuals"),
        paragraph(_checks(analysis)),
        Gallery(figures) if analysis.has_outputs else figures[0],
        *periods.blocks(analysis),
        Heading("Convergence"),
        *_convergence(analysis, worded),
    ]
    return Section("diagnostics", "Diagnostics", blocks)


def _checks(analysis: Analysis) -> str:
    if (checks := analysis.fitted.checks) is None:
        return "This model was saved without checks of its data. Fit it again to run them."
    assumption = analysis.words.assumption
    tested = assumption and f"the assumption of {assumption.name}"
    if analysis.family.cuts:
        tested = "whether a hazard ratio changes over time"
    return sentences(
        "The fit looked for repeated rows, wild or leaked outcomes, separation, an unsuitable "
        "family, too few events or clusters, and extreme weights.",
        assumption
        and f"It also tests {tested}, if the data allow. That test has "
        f"a family-wise error of {FAMILY_WISE_ERROR:.0%}, so a small study can miss a departure.",
        "What it found stands in the Findings." if checks else "It found no fault.",
    )


def _residuals(output: Output) -> Figure:
    analysis = output.analysis
    found = residuals(analysis.fitted, analysis.sample, output.position, analysis.level)
    text = sentences(
        "Grey dots are the training rows." if found.values is not None else "",
        f"Blue points are the means of groups of rows, with {percent(analysis.level)} confidence "
        "intervals. They should lie about 0, though shrinkage leaves a slight upward slope.",
        "The model accounts for the uneven spread."
        if analysis.record.study.has_varying_noise
        else "",
    )
    draw = on_axes(draw_residuals, found, output.scale)
    caption = output.captioned("Residuals against fitted values")
    return Figure(caption, text, (5.6, 3.6), draw, "half" if analysis.has_outputs else "medium")


def _convergence(analysis: Analysis, worded: Callable[[str], str]) -> Iterator[Block]:
    found = analysis.fitted.diagnostics
    if found.table.empty:
        yield paragraph(found.message)
        return
    yield Paragraph([worded(found.message)], "good" if found.converged else "warning")
    data = found.table.rename_axis("quantity").reset_index()
    titles = {IMPORTANCE_OF + k: f"Importance of {v}" for k, v in analysis.labels.items()}
    titles |= {"noise SD": "Residual standard deviation", "predictions": "Predictions (the worst)"}
    shown = {
        "Quantity": [titles.get(name, sentence(name)) for name in data["quantity"]],
        "R-hat": data["r_hat"].map("{:.3f}".format),
        "Effective sample size": data["ess"].map("{:,.0f}".format),
    }
    note = (
        "R-hat is near 1 when the chains agree. The effective sample size is the number of "
        "independent draws that they are worth."
    )
    if analysis.record.n_rule_sets > 1:
        note += (
            " Both are those of the pooled draws. Chains are compared only within a rule set, "
            "which counts by its share of the pooled variance."
        )
    yield Table("diagnostics", "Convergence of the sampler.", pd.DataFrame(shown), data, note)
    if found.traces:
        draw = partial(plots.traces, analysis.model, max_predictors=2, labels=analysis.labels)
        yield Figure(
            "The draws in their order.",
            "Chains should overlap within a rule set. Rule sets may differ.",
            (7, 3.9),
            lambda canvas: draw(figure=canvas),
            "wide",
        )
