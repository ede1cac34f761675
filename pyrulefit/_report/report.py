"""One HTML file that tells a whole analysis."""

import os
from collections.abc import Hashable
from datetime import date
from typing import Any

import jinja2

from pyrulefit._data.atomic import atomic_path
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_level
from pyrulefit._models.rulefit import RuleFitModel, fitted_of
from pyrulefit._report import _cohort, _figures, _findings, _tables
from pyrulefit._report._analysis import PERSON_PERCENTILE, Analysis, row_of
from pyrulefit._report._measures import directions
from pyrulefit._report._methods import Methods, provenance
from pyrulefit._report._words import share, unbroken
from pyrulefit._validation.comparison import Comparison, has_risks, measures_of
from pyrulefit._validation.rows import check_model, usable_rows, was_fitted_on
from pyrulefit._validation.validating import compare_models
from pyrulefit.plots._text import percent

SUFFIXES = (".html", ".htm", ".docx")
FIGURE_FORMATS = ("pdf", "svg")


def write_report(
    model: RuleFitModel,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    validation: Any = "auto",
    title: str | None = None,
    person: Hashable = "auto",
    level: float = 0.95,
    sample_weight: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    time: float | None = None,
    figures: str | None = None,
) -> None:
    """Write the findings, tables, figures and methods of a fit as one HTML file.

    The file needs no network and no JavaScript, prints well, and holds each table as CSV too.

    Parameters
    ----------
    model : fitted RuleFitRegressor or RuleFitClassifier
    X, y
        The rows that the model was given, those with gaps included. ``X.attrs["labels"]`` maps
        the names of the predictors and the outcome to labels, as ``read_table`` sets it.
    path : str or path
        Ending in ``.html``, or in ``.docx`` for Word. It is written whole or not at all.
    validation : "auto", int, float, (X_test, y_test), Comparison or None, default="auto"
        As in ``compare_models``, or its result, or None to say nothing of performance.
        "auto" fits the model five more times, or once for more than 10,000 rows.
    title : str, optional
    person : label in the index of X, "auto" or None, default="auto"
        The row whose values are shown and explained. "auto" is one with a high prediction.
    level : float, default=0.95
    sample_weight, clusters, strata, offset : arrays of shape (rows,), optional
        What ``fit`` was given.
    time : float, optional
        The horizon by which a survival model's risks are told and validated.
    figures : {"pdf", "svg"}, optional
        Also save each figure in this format, in a folder named after the report:
        ``report-figures`` for ``report.docx``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pyrulefit import GivenRules, RuleFitRegressor, datasets
    >>> cohort = datasets.load_nhanes().dropna()[:300]
    >>> X, y = cohort[["age", "sex"]], cohort["chol"]
    >>> model = RuleFitRegressor(rules=GivenRules(["age > 60"]), shrinkage="lasso").fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(model, X, y, pathlib.Path(folder, "report.html"), validation=3)
    """
    check_model(model)
    check_level(level)
    if not os.fspath(path).lower().endswith(SUFFIXES):
        raise InputError(
            f"The name of a report must end in .html or .docx, unlike {os.fspath(path)!r}."
        )
    n_fitted, rows = fitted_of(model).record.n_rows, usable_rows(model, X, y)
    if not was_fitted_on(model, rows):
        raise InputError(
            f"These {len(rows):,} rows are not the {n_fitted:,} that the model was fitted on.",
            "A report needs the training rows; give test rows as validation=(X_test, y_test).",
        )
    is_auto = isinstance(person, str) and person == "auto"
    row = None if is_auto or person is None else row_of(person, rows)
    labels = {
        k: v for part in (y, X) for k, v in getattr(part, "attrs", {}).get("labels", {}).items()
    }
    # The block checks the path first, so that a wrong one does not waste the validation.
    with atomic_path(path) as temporary:
        if validation is not None and not isinstance(validation, Comparison):
            validation = compare_models(model, rows.X, rows.y, validation=validation, level=level)
        analysis = Analysis(model, rows, labels, level)
        _check_kind(analysis, validation)
        page = _template().render(
            a=analysis,
            comparison=validation,
            has_risks=validation is not None and has_risks(validation),
            title=title,
            row=analysis.typical_high_row() if is_auto else row,
            percentile=PERSON_PERCENTILE if is_auto else None,
            methods=Methods(analysis, validation),
            provenance=provenance(analysis),
            today=date.today().isoformat(),
        )
        temporary.write_text(page, encoding="utf-8")


def _check_kind(analysis: Analysis, comparison: Comparison | None) -> None:
    if comparison is not None and measures_of(comparison) != analysis.family.measures:
        raise InputError(
            parameter("validation")
            + " is the comparison of another kind of outcome than this model's.",
            "Give the result of compare_models for this model.",
        )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pyrulefit._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "directions": directions,
        "percent": percent,
        "share": share,
        "thousands": "{:,}".format,
        "unbroken": unbroken,
    }
    modules = {"cohort": _cohort, "figures": _figures, "findings": _findings, "tables": _tables}
    return environment.get_template("report.html", globals=modules)
