"""The colours, canvas and legends that the plots share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Annotation

from pyrulefit._drawing.text import columns, plain, wrapped

# Okabe and Ito's colours, which stay apart under each common kind of colour blindness.
BLUE, RED, GREEN = "#0072B2", "#D55E00", "#009E73"
ORANGE, PURPLE, SKY = "#E69F00", "#CC79A7", "#56B4E9"
NAVY, PALE_BLUE, PALE_GREY, GREY, INK = "#004B77", "#C9E0EF", "#DDDDDD", "#969696", "#222222"
COLORS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
SIGNED_COLORS, ORDERED_COLORS = "RdBu_r", "viridis"
NOTE: dict[str, Any] = {"fontsize": "x-small", "color": "#555555"}


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    if ax is None:
        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def panels(
    figure: Figure | None, n_panels: int, n_columns: int, width: float, height: float
) -> tuple[Figure, list[Axes]]:
    """``width`` and ``height`` are those of one panel."""
    n_columns = min(n_columns, n_panels)
    n_rows = -(-n_panels // n_columns)
    if figure is None:
        size = max(6.4, width * n_columns), height * n_rows + 0.6
        figure = pyplot.figure(figsize=size, layout="constrained")
    return figure, [axes(figure.add_subplot(n_rows, n_columns, k + 1)) for k in range(n_panels)]


def rows_height(labels: list[str], least: float = 0.26, extra: float = 0) -> float:
    """Inches for a row for each label, and ``extra`` rows. A row is at ``least`` so high."""
    n_lines = max(label.count("\n") + 1 for label in labels)
    return max(least, 0.175 * n_lines) * (max(3, len(labels)) + extra)


def row_axes(
    ax: Axes | None, labels: list[str], *, least: float = 0.26, width: float = 7, extra: float = 0
) -> Axes:
    """Axes with a row for each label, from the top down."""
    ax = axes(ax, width, 1.3 + rows_height(labels, least, extra))
    ax.set_yticks(range(len(labels)), labels, fontsize="small", linespacing=1.2, **plain())
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def empty(ax: Axes | None, reason: str) -> Axes:
    ax = axes(ax, height=1.2)
    ax.text(0.5, 0.5, reason, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def generator(purpose: str) -> np.random.Generator:
    """A fixed stream. One with a small seed could be the stream that simulated the user's data."""
    return np.random.default_rng(list(f"pyrulefit {purpose}".encode()))


def series(number: int) -> dict[str, Any]:
    """The colour and marker of one of several series."""
    return {"color": COLORS[number % len(COLORS)], "marker": MARKERS[number % len(MARKERS)]}


def key(color: str, marker: str = "o") -> Line2D:
    return Line2D([], [], color=color, marker=marker, markersize=5, linestyle="none")


def zero_line(ax: Axes, *, vertical: bool = False) -> None:
    (ax.axvline if vertical else ax.axhline)(0, color=GREY, linewidth=0.7, zorder=2)


def legend(owner: Axes | Figure, entries: Mapping[str, Artist], **options: Any) -> Legend:
    options = {"frameon": False, "fontsize": "small", "columnspacing": 1.2, **options}
    # Matplotlib drops a label that starts with an underscore, so the words go in afterwards.
    box = owner.legend(list(entries.values()), [" "] * len(entries), handlelength=1.6, **options)
    for text, label in zip(box.get_texts(), entries, strict=True):
        text.set(text=wrapped(label, 40), **plain())
    return box


def _room(ax: Axes) -> float:
    """The inches of width that the axes will keep once the layout has made way for row names."""
    is_named = not ax.spines["left"].get_visible()
    widths = [label.get_window_extent().width for label in ax.get_yticklabels() if is_named]
    return (ax.bbox.width - max(0, max(widths, default=0) - 0.7 * ax.figure.dpi)) / ax.figure.dpi


def legend_on_top(ax: Axes, entries: Mapping[str, Artist]) -> None:
    """A legend in a strip of its own inside the axes, clear of the data and of any title."""
    if not entries:
        return
    n_columns = int(np.clip(_room(ax) // (0.45 + 0.06 * min(40, max(map(columns, entries)))), 1, 4))
    box = legend(ax, entries, loc="upper left", ncols=n_columns, borderaxespad=0.2)
    share = min(0.45, 1.1 * box.get_window_extent().height / ax.bbox.height)
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, bottom + (top - bottom) / (1 - share))


def colorbar(
    ax: Axes, colors: str, norm: Normalize, label: str, beyond: tuple[Any, Any] = (False, False)
) -> Colorbar:
    """``beyond`` says at which ends some values exceed the bar. It is at most 3 inches long."""
    extend = ("neither", "min", "max", "both")[bool(beyond[0]) + 2 * bool(beyond[1])]
    shrink = min(1, 3 * ax.figure.dpi / ax.bbox.height)
    mapping = ScalarMappable(norm, colors)
    bar = ax.figure.colorbar(mapping, ax=ax, aspect=28, pad=0.02, shrink=shrink, extend=extend)
    bar.set_label(wrapped(label, 40), fontsize="small", **plain())
    bar.ax.tick_params(labelsize="small")
    bar.ax.spines[:].set_visible(False)
    return bar


def x_label(ax: Axes, text: str, width: int = 60) -> None:
    ax.set_xlabel(wrapped(text, min(width, max(34, int(13 * _room(ax)))), 3), **plain())


def y_label(ax: Axes, text: str, width: int = 36) -> None:
    ax.set_ylabel(wrapped(text, width, 3), **plain())


def note(ax: Axes, *sentences: str, drop: float = 0) -> None:
    """Say under the plot, and ``drop`` points lower, what it leaves out and how to read it."""
    text = " ".join(filter(None, sentences))
    if text:
        ax.annotate(
            wrapped(text, max(36, int(15 * _room(ax))), 6),
            xy=(0.5, 0),
            xycoords=ax.xaxis.label,
            xytext=(0, -5 - drop),
            textcoords="offset points",
            ha="center",
            va="top",
            gid="note",
            **NOTE,
            **plain(),
        )


def shared_labels(figure: Figure, x: str, y: str, *sentences: str) -> None:
    """The titles of the axes that a figure's panels share, and a note under them."""
    width, height = figure.bbox.width / figure.dpi, figure.bbox.height / figure.dpi
    if y:
        figure.supylabel(wrapped(y, int(10 * height), 3), fontsize="medium", ha="left", **plain())
    text = wrapped(" ".join(filter(None, sentences)), int(16 * width), 6)
    # The layout makes room for this title alone, so its empty last lines hold the note.
    room = "\n" * (text.count("\n") + 1 if text else 0)
    title = figure.supxlabel(wrapped(x, int(11 * width)) + room, fontsize="medium", **plain())
    place: dict[str, Any] = {"xy": (0.5, 0), "xycoords": title, "ha": "center", "va": "bottom"}
    figure.add_artist(Annotation(text, gid="note", in_layout=False, **place, **NOTE, **plain()))


def side_text(ax: Axes, row: float, text: str, **options: Any) -> None:
    """Text in a column to the right of the axes, where no bar can run into it."""
    ax.annotate(
        text,
        xy=(1, row),
        xycoords=ax.get_yaxis_transform(),
        xytext=(6, 0),
        textcoords="offset points",
        fontsize="small",
        annotation_clip=False,
        **{"va": "center", **plain(), **options},
    )
