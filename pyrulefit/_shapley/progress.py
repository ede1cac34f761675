"""A progress bar that shows only on a terminal, and only once the wait is noticeable."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

_Item = TypeVar("_Item")


def progress(items: Iterable[_Item], unit: str, total: int | None = None) -> Iterable[_Item]:
    return tqdm(items, "Explaining", total, leave=False, disable=None, unit=unit, delay=3)
