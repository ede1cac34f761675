"""A report's figures as the bytes of image files, drawn without a pyplot window."""

import re
import warnings
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pyrulefit._report.content import Figure

DOTS_PER_INCH = 200
_MARGIN_INCHES = 0.1
# Text stays text, so that it can be edited and be in any script. Journals refuse Type 3 fonts.
# Verdana is as wide as DejaVu Sans.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pyrulefit",
    "pdf.fonttype": 42,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.hinting": "none",
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def on_axes(plot: Callable[..., Any], *args: Any, **options: Any) -> Callable[[Canvas], Any]:
    """A figure's ``draw``, from a plot that takes ``ax``."""
    return lambda canvas: plot(*args, ax=canvas.add_subplot(), **options)


def ranking_height(n_rows: int, per_row: float = 0.3) -> float:
    """The inches that a plot with a row for each predictor needs."""
    return 1.6 + per_row * max(3, n_rows)


def xml_text(text: str) -> str:
    """The text with spaces for the control characters that XML cannot hold."""
    return _NOT_XML.sub(" ", text)


def images_of(figure: Figure, formats: Iterable[str]) -> dict[str, bytes]:
    """One drawing in each format. The user's own style, such as a dark one, is not the report's."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        canvas = Canvas(figure.inches, layout="constrained")
        FigureCanvasAgg(canvas)
        figure.draw(canvas)
        # The layout must measure text as it is set in the end: in points, and without hinting.
        FigureCanvasSVG(canvas)
        canvas.set_dpi(72)
        # Given a layout engine or "tight", savefig would first draw the whole figure in vain.
        ConstrainedLayoutEngine().execute(canvas)
        canvas.set_layout_engine(None)
        box = canvas.get_tightbbox().padded(_MARGIN_INCHES)
        return {kind: _saved(canvas, kind, bbox_inches=box) for kind in formats}


def _saved(canvas: Canvas, kind: str, **options: Any) -> bytes:
    file = BytesIO()
    canvas.savefig(file, format=kind, dpi=DOTS_PER_INCH, metadata=_NO_DATE.get(kind), **options)
    return xml_text(file.getvalue().decode()).encode() if kind == "svg" else file.getvalue()
