"""Telling the user about a long wait: a bar on a terminal, and anywhere a notice at the start."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sized
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

_Item = TypeVar("_Item")

_SECONDS_TO_JUDGE = 3
_LONG_MINUTES = 3

_log = logging.getLogger("pyrulefit")


def progress(
    items: Iterable[_Item],
    unit: str,
    total: int | None = None,
    size: Callable[[_Item], int] = lambda _: 1,
) -> Iterator[_Item]:
    """The items, each of which is ``size`` of the ``total`` units of work."""
    if total is None:
        assert isinstance(items, Sized)
        total = len(items)
    start, done, is_announced = monotonic(), 0, False
    with tqdm(None, "Explaining", total, leave=False, disable=None, unit=unit, delay=3) as bar:
        for item in items:
            yield item
            done += size(item)
            bar.update(size(item))
            seconds = monotonic() - start
            minutes_left = seconds / done * (total - done) / 60
            if not is_announced and seconds >= _SECONDS_TO_JUDGE and minutes_left >= _LONG_MINUTES:
                is_announced = True
                bar.clear()
                _log.warning(
                    "At its present pace, this explanation needs about %.0f more minutes, and "
                    "longer if it must then sample more. Fewer rows of X or of the background, or "
                    "groups= for the predictors, would shorten it.",
                    minutes_left,
                )
