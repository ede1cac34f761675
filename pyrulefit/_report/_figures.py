"""The report's figures, as SVG images that need no file and no pyplot window."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from io import StringIO
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pyrulefit import plots
from pyrulefit._report._analysis import Analysis
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._shapley.interactions import Interactions
from pyrulefit._validation.comparison import Comparison
from pyrulefit.plots._interactions import draw_pairs
from pyrulefit.plots._view import View

_MOST_PREDICTORS = 20
_MOST_STEPS = 10
_MARGIN_INCHES = 0.1
_MOST_LEVELS_AT_HALF_WIDTH = 6
# The browser sets the text, so that it can be in any script. Verdana is as wide as DejaVu Sans.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pyrulefit",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _image(width: float, height: float, draw: Callable[[Figure], Any]) -> str:
    """A data address. The user's own style, such as a dark one, is not the report's."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure, text = Figure((width, height), layout="constrained"), StringIO()
        FigureCanvasAgg(figure)
        draw(figure)
        # The layout must measure text as the SVG sets it: in points, and without hinting.
        FigureCanvasSVG(figure)
        figure.set_dpi(72)
        # Given a layout engine or "tight", savefig would first draw the whole figure in vain.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        box = figure.get_tightbbox().padded(_MARGIN_INCHES)
        figure.savefig(text, format="svg", dpi=200, bbox_inches=box, metadata={"Date": None})
    svg = _NOT_XML.sub(" ", text.getvalue())
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def _plot(
    width: float, height: float, draw: Callable[..., Axes], *args: Any, **options: Any
) -> str:
    return _image(width, height, lambda figure: draw(*args, ax=figure.add_subplot(), **options))


def _ranking_height(n_rows: int, per_row: float = 0.3) -> float:
    return 1.6 + per_row * max(3, n_rows)


def _with_verdicts(draw: Callable[..., Axes], *args: Any, **options: Any) -> Axes:
    """A ranking whose legend has the report's words for the verdict."""
    ax = draw(*args, **options)
    if legend := ax.get_legend():
        for text, verdict in zip(legend.get_texts(), ("Clear", "Not clear"), strict=True):
            text.set_text(verdict)
    return ax


def is_wide(a: Analysis, name: str) -> bool:
    return a.data[name].dtype == "category" and a.data[name].nunique() > _MOST_LEVELS_AT_HALF_WIDTH


def importance(a: Analysis) -> str:
    height = _ranking_height(min(len(a.labels), _MOST_PREDICTORS))
    options = {"max_predictors": _MOST_PREDICTORS, "level": a.level}
    return _plot(6, height, partial(_with_verdicts, plots.importance), a.explanation, **options)


def effect(a: Analysis, name: str) -> str:
    overlay = {a.words.regression.capitalize(): a.linear}
    size = (8, 4.8) if is_wide(a, name) else (5, 4)
    return _plot(*size, plots.dependence, a.explanation, name, overlay=overlay, level=a.level)


def interactions(a: Analysis) -> str:
    height = _ranking_height(len(a.pairs), 0.36)
    # The table has computed these pairs' intervals, which plots.interactions would do again.
    view = View(a.strongest_pairs, "shapley", a.level, None, Interactions)
    draw = partial(_with_verdicts, draw_pairs)
    return _plot(6, height, draw, view, a.interactions.values.shape[1])


def pair(a: Analysis, names: tuple[str, str]) -> str:
    """The predictor with more values goes along the axis, and the other gives the colours."""
    colour, along = sorted(names, key=lambda name: a.data[name].nunique())
    return _plot(6, 4.2, plots.dependence, a.explanation, along, color_by=colour, level=a.level)


def person(a: Analysis, explanation: Explanation) -> str:
    height = _ranking_height(min(len(a.labels), _MOST_STEPS + 1) + 2, 0.33)
    options = {"max_predictors": _MOST_STEPS, "level": a.level}
    return _plot(7, height, plots.waterfall, explanation, explanation.values.index[0], **options)


def calibration(comparison: Comparison) -> str:
    return _plot(4.4, 4.2, comparison.plot_calibration)


def traces(a: Analysis) -> str:
    draw = partial(plots.traces, a.model, max_predictors=2, labels=a.labels)
    return _image(7, 3.9, lambda figure: draw(figure=figure))
