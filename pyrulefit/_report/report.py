"""One HTML or Word file that tells a whole analysis."""

import os
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

from pyrulefit._data.atomic import atomic_path
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.frames import labels_of
from pyrulefit._data.messages import check_choice, check_level
from pyrulefit._effects.possible_rows import require_free_exposure
from pyrulefit._estimators.base import RuleFitModel, check_model, fitted_of, refuse_changed_settings
from pyrulefit._report import drawing
from pyrulefit._report.analysis import Analysis, row_of
from pyrulefit._report.content import Document, Figure
from pyrulefit._report.document import document_of
from pyrulefit._study.training_data import UNNAMED_OUTCOME, outcome_name
from pyrulefit._validation.comparison import (
    Comparison,
    has_regressions,
    measures_of,
    validated_outcome,
)
from pyrulefit._validation.provenance import require_fitted_on
from pyrulefit._validation.rows import Rows, usable_rows
from pyrulefit._validation.validating import compare_rows

SUFFIXES = (".html", ".htm", ".docx")
FIGURE_FORMATS = ("pdf", "svg")
# How the library's advice names parameters. The command line sets this, to name its flags instead.
WORDING = ContextVar[Callable[[str], str]]("wording", default=str)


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
    person_time: Any = None,
    time: float | Sequence[float] | None = None,
    figures: str | None = None,
) -> None:
    """Write the findings, tables, figures and methods of a fit as one HTML or Word file.

    The HTML file needs no network and no JavaScript, prints well, and holds each table as CSV too.
    The Word file has the same words, editable tables and the figures. If the model has an
    ``exposure``, the report leads with it. If it has ``modifiers`` and no exposure, the report
    leads with what matters in each of their groups, and with where the groups differ.

    Parameters
    ----------
    model : fitted RuleFitRegressor, RuleFitClassifier or RuleFitSurvival
    X, y
        The rows that the model was given, those with gaps included. ``X.attrs["labels"]`` maps
        the names of the predictors and the outcome to labels, as ``read_table`` sets it.
    path : str or path
        Ending in ``.html``, or in ``.docx`` for Word. It is written whole or not at all.
    validation : "auto", int, float, splitter, (X_test, y_test), Comparison or None, default="auto"
        As in ``compare_models``, or its result, or None to say nothing of performance.
        "auto" fits the model five more times, or once for more than 10,000 rows or clusters.
    title : str, optional
    person : label in the index of X, "auto" or None, default="auto"
        The row whose values are shown and explained. "auto" is one with a high prediction.
    level : float, default=0.95
    sample_weight, clusters, strata, offset, person_time : array or str, optional
        What ``fit`` was given, where the model does not remember it.
    time : float or list of float, optional
        The horizon by which a survival model's risks are given and validated. By default it is
        that of ``compare_models``. An exposure's risks are also compared at round times near it. A
        list gives those times instead, and its latest is the horizon.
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
    refuse_changed_settings(model)
    require_free_exposure(fitted_of(model))
    check_level(level)
    if not os.fspath(path).lower().endswith(SUFFIXES):
        raise InputError(
            f"The name of a report must end in .html or .docx, unlike {os.fspath(path)!r}."
        )
    if figures is not None:
        _figure_folder(path, figures)
    design = {"sample_weight": sample_weight, "clusters": clusters, "strata": strata}
    rows = usable_rows(model, X, y, **design, offset=offset, person_time=person_time)
    cure = (
        "Give the report just what the fit was given, and test rows as validation=(X_test, y_test)."
    )
    require_fitted_on(model, rows, cure)
    row: int | Literal["auto"] | None = "auto"
    if not (isinstance(person, str) and person == "auto"):
        row = None if person is None else row_of(person, rows)
    latest = None if time is None else rows.horizon(fitted_of(model).family, time)
    # The block checks the path first, so that a wrong one does not waste the validation.
    with atomic_path(path) as temporary:
        comparison, horizon = _validated(model, rows, validation, level, latest)
        analysis = Analysis(model, rows, labels_of(X, y), level, horizon)
        document = document_of(analysis, comparison, title, row, WORDING.get(), time)
        write_document(document, Path(path), temporary, figures)


def write_document(document: Document, path: Path, temporary: Path, figures: str | None) -> None:
    """Write the report that is to be ``path`` into ``temporary``, and any figures beside it."""
    writer = _writer(path)
    formats = {writer.IMAGE_FORMAT, figures or writer.IMAGE_FORMAT}
    images = {figure: drawing.images_of(figure, formats) for figure in document.figures}
    writer.write(document, _in_format(images, writer.IMAGE_FORMAT), temporary)
    if figures is not None:
        folder = _figure_folder(path, figures)
        _save_figures(list(_in_format(images, figures).values()), folder, figures)


def _validated(
    model: RuleFitModel, rows: Rows, validation: Any, level: float, time: float | None
) -> tuple[Comparison | None, float | None]:
    """The comparison, if one is wanted, and the horizon of a survival outcome."""
    family = fitted_of(model).family
    horizon = rows.horizon(family, time)
    if validation is None:
        return None, horizon
    if not isinstance(validation, Comparison):
        validation = compare_rows(model, rows, validation, level, time)
    if not has_regressions(validation):
        raise InputError(
            parameter("validation") + " is a result of validate, which has no regressions.",
            "Give the new rows as validation=(X_test, y_test), or run pyrulefit validate.",
        )
    if measures_of(validation) != family.measures:
        raise InputError(
            parameter("validation")
            + " is the comparison of another kind of outcome than this model's.",
            "Give the result of compare_models for this model.",
        )
    theirs, ours = validated_outcome(validation), outcome_name(rows.y)
    if theirs != ours and UNNAMED_OUTCOME not in (theirs, ours):
        raise InputError(
            parameter("validation") + f" is a comparison for {theirs!r}, not for {ours!r}.",
            "Give the result of compare_models for this model.",
        )
    if time is not None and validation.time != horizon:
        raise InputError(
            parameter("validation") + f" judged the risk by {validation.time:g}, not by {time:g}.",
            "Give compare_models the same " + parameter("time") + ".",
        )
    return validation, validation.time


def _writer(path: Path) -> Any:
    """The module that writes this format, imported late since each loads a library."""
    if path.suffix.lower() == ".docx":
        from pyrulefit._report import as_word

        return as_word
    from pyrulefit._report import as_html

    return as_html


def _in_format(images: Mapping[Figure, dict[str, bytes]], kind: str) -> dict[Figure, bytes]:
    return {figure: by_format[kind] for figure, by_format in images.items()}


def _figure_folder(path: str | os.PathLike[str], kind: str) -> Path:
    check_choice("figures", kind, FIGURE_FORMATS)
    report = Path(path).expanduser()
    folder = report.with_name(f"{report.stem}-figures")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"The figures go into {folder}, which is a file.", "Move or rename it.")
    return folder


def _save_figures(images: list[bytes], folder: Path, kind: str) -> None:
    """Write the numbered figures, and remove any further ones of an earlier report."""
    folder.mkdir(exist_ok=True)
    for number, image in enumerate(images, start=1):
        with atomic_path(folder / f"figure-{number}.{kind}") as temporary:
            temporary.write_bytes(image)
    for file in folder.iterdir():
        if (found := re.fullmatch(rf"figure-(\d+)\.{kind}", file.name)) and int(found[1]) > len(
            images
        ):
            file.unlink()
