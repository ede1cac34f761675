"""The link and response scales of another library's model, and their names."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

LOG_ODDS = "log odds of {}"
PROBABILITY = "probability of {}"
SCORE = "score for {}"
PREDICTION = "prediction"
LOG_PREDICTION = "log of prediction"


class Scale(NamedTuple):
    """A function of a table, and the name of its result, with {} where a class is named."""

    function: Callable[[Any], Any]
    name: str


class Scales(NamedTuple):
    """``link`` is the scale on which the model adds up, and is ``response`` if it has no other.

    With two ``classes``, a result of one column is about the second. ``n_links`` is the number of
    columns on the link scale.
    """

    link: Scale
    response: Scale | None
    classes: Sequence[Any] = ()
    n_links: int = 1

    @classmethod
    def single(cls, scale: Scale, classes: Sequence[Any] = ()) -> "Scales":
        return cls(scale, scale, classes, max(1, len(classes)))


def linked_scales(
    margin: Callable[[Any], Any],
    inverse_link: Callable[..., Any] | None,
    n_margins: int,
    classes: Sequence[Any],
) -> Scales:
    """The scales of a boosting model. ``classes`` are its own labels, if it keeps any.

    ``inverse_link`` is ``expit``, ``softmax``, ``np.exp``, any other function that gives the
    classes' probabilities, or None if there is no link.
    """
    classes = list(classes)
    if inverse_link is None:
        if classes:
            return Scales(Scale(margin, SCORE), None, classes, n_margins)
        return Scales.single(Scale(margin, PREDICTION))

    def response(rows: Any) -> Any:
        margins = np.asarray(margin(rows), dtype=float)
        return softmax(margins, 1) if inverse_link is softmax else inverse_link(margins)

    if inverse_link is expit and n_margins > 1:
        # Several binary outcomes side by side, which are chosen by position.
        return Scales(Scale(margin, "log odds"), Scale(response, "probability"))
    if inverse_link is np.exp:
        return Scales(Scale(margin, LOG_PREDICTION), Scale(response, PREDICTION))
    name = LOG_ODDS if inverse_link is expit else SCORE
    classes = classes or list(range(max(2, n_margins)))
    return Scales(Scale(margin, name), Scale(response, PROBABILITY), classes, n_margins)
