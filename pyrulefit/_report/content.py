"""What a report says, apart from its format. Every string is plain text, never markup."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


class Strong(str):
    """Words in bold."""


class Code(str):
    """Words to be typed, such as a flag."""


Spans = Sequence[str]
"""The pieces of one paragraph, which follow one another without added spaces."""


@dataclass(frozen=True)
class Paragraph:
    spans: Spans
    role: Literal["plain", "lead", "note", "remark", "good", "warning"] = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Items:
    """A list with bullets, or with numbers for references."""

    items: Sequence[Spans]
    is_numbered: bool = False


@dataclass(frozen=True)
class Facts:
    """Values by their names, in two columns."""

    values: dict[str, str]


@dataclass(frozen=True, eq=False)
class Table:
    """``shown`` has rounded text to read, and ``data`` all rows and digits, for ``name``.csv.

    The first ``n_text`` columns are set flush left. ``n_hidden`` rows are only in ``data``.
    """

    name: str
    caption: str
    shown: pd.DataFrame
    data: pd.DataFrame
    note: str = ""
    n_text: int = 1
    n_hidden: int = 0


@dataclass(frozen=True, eq=False)
class Figure:
    """``draw`` fills an empty Matplotlib figure of the size ``inches``.

    ``width`` is the room that it gets on the page. Figures of "half" width stand in pairs.
    """

    caption: str
    text: str
    inches: tuple[float, float]
    draw: Callable[["Canvas"], Any]
    width: Literal["half", "small", "medium", "wide"] = "medium"


@dataclass(frozen=True)
class Gallery:
    figures: Sequence[Figure]


Block = Paragraph | Heading | Items | Facts | Table | Figure | Gallery


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    @cached_property
    def figures(self) -> list[Figure]:
        """In the order of their numbers."""
        return [block for block in self._blocks() if isinstance(block, Figure)]

    def _blocks(self) -> Iterator[Block]:
        for section in self.sections:
            for block in section.blocks:
                yield from block.figures if isinstance(block, Gallery) else [block]


def sentences(*texts: str | None) -> str:
    """The texts that are not empty, joined by spaces."""
    return " ".join(filter(None, texts))


def emphasised(title: str, *texts: str | None) -> Spans:
    return [Strong(title), " ", sentences(*texts)]


def paragraph(*texts: str | None) -> Paragraph:
    return Paragraph([sentences(*texts)])


def warning(title: str, *spans: str) -> Paragraph:
    return Paragraph([Strong(title), " ", *spans], "warning")
