"""Reads back what a plot has drawn."""

import numpy as np
from matplotlib.text import Text


def parts(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def dots(ax):
    """Shape (dots, 2)."""
    return np.vstack([np.asarray(part.get_offsets()) for part in parts(ax, "dots")])


def widths(ax):
    return [bar.get_width() for bar in parts(ax, "bar")]


def intervals(ax):
    """The ends of the horizontal lines, of shape (lines, 2)."""
    return np.array([line[:, 0] for part in parts(ax, "interval") for line in part.get_segments()])


def row_names(ax):
    return [" ".join(label.get_text().split()) for label in ax.get_yticklabels()]


def words(plot):
    """All the text in a plot's figure, unwrapped."""
    return " | ".join(" ".join(text.get_text().split()) for text in plot.figure.findobj(Text))


def in_order(points):
    points = np.asarray(points)
    return points[np.lexsort(points.T.round(9))]


def band_at(ax, x):
    """The lowest and the highest edge of the bands above each x."""
    edges = np.full((2, len(x)), np.nan)
    for part in parts(ax, "band"):
        corners = part.get_paths()[0].vertices
        knots = np.unique(corners[:, 0])
        inside = (x >= knots[0]) & (x <= knots[-1])
        for edge, pick in zip(edges, (np.fmin, np.fmax), strict=True):
            heights = [pick.reduce(corners[corners[:, 0] == knot, 1]) for knot in knots]
            edge[inside] = pick(edge[inside], np.interp(x[inside], knots, heights))
    return edges
