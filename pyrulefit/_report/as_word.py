"""A report as a Word file: named styles, real tables, and captions that Word can renumber."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import singledispatchmethod
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import docx
import numpy as np
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.image import Image
from docx.shared import Emu, Inches

from pyrulefit._data.messages import count
from pyrulefit._report import content
from pyrulefit._report.content import Code, Figure, Spans, Strong
from pyrulefit._report.drawing import xml_text
from pyrulefit._report.word_styles import (
    LANDSCAPE_TEXT_WIDTH,
    TEXT_WIDTH,
    apply_styles,
    element,
    turn_page,
)
from pyrulefit._report.words import unbroken

IMAGE_FORMAT = "png"
_SHARE_OF_WIDTH = {"half": 0.47, "small": 0.6, "medium": 0.8, "wide": 0.92}
_MOST_IMAGE_HEIGHT = Inches(8)
_PARAGRAPH_STYLES = {"plain": "Normal"}
_SPAN_STYLES = {Strong: "Strong", Code: "Code"}
_MOST_ROWS_KEPT_TOGETHER = 16
_MOST_PROPERTY_LENGTH = 255
# In characters: a column is as wide as its longest cell up to this, and has this much padding.
_WIDEST_COLUMN, _LONGEST_WORD, _PADDING = 45, 24, 4
_CHARACTERS_PER_LINE = 112
_MOST_UPRIGHT_COLUMNS = 8


def write(document: content.Document, images: Mapping[Figure, bytes], path: Path) -> None:
    writer = _Writer(images)
    writer.text([document.title], "Title")
    writer.text([document.subtitle], "Subtitle")
    for section in document.sections:
        writer.make_room_for(section)
        writer.text([section.title], "Heading 1")
        for block in section.blocks:
            writer.add(block)
    properties = writer.file.core_properties
    properties.title = xml_text(document.title)[:_MOST_PROPERTY_LENGTH]
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    writer.file.save(str(path))


class _Writer:
    def __init__(self, images: Mapping[Figure, bytes]) -> None:
        self.file, self._images, self._numbers = docx.Document(), images, Counter[str]()
        self._width = TEXT_WIDTH
        apply_styles(self.file)
        # python-docx would search all styles again for each paragraph.
        self._style_ids = {style.name: style.style_id for style in self.file.styles}
        footer = self.file.sections[0].footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        _add_field(footer, "PAGE", "1")

    def make_room_for(self, section: content.Section) -> None:
        """Turn the page for a section with a table of many columns, and back after it."""
        tables = (block.shown for block in section.blocks if isinstance(block, content.Table))
        is_wide = any(table.shape[1] > _MOST_UPRIGHT_COLUMNS for table in tables)
        if (width := LANDSCAPE_TEXT_WIDTH if is_wide else TEXT_WIDTH) != self._width:
            self._width = width
            turn_page(self.file, is_landscape=is_wide)

    def text(self, spans: Spans, style: str, paragraph: Any = None) -> Any:
        """Add the spans to a paragraph, by default a new one at the end."""
        paragraph = self.file.add_paragraph() if paragraph is None else paragraph
        paragraph._p.style = self._style_ids[style]
        for span in spans:
            paragraph.add_run(xml_text(span), _SPAN_STYLES.get(type(span)))
        return paragraph

    def _caption(self, kind: str, spans: Spans, paragraph: Any = None) -> Any:
        self._numbers[kind] += 1
        paragraph = self.text([Strong(f"{kind} ")], "Caption", paragraph)
        _add_field(paragraph, f"SEQ {kind} \\* ARABIC", str(self._numbers[kind]))
        return self.text([Strong(". "), *spans], "Caption", paragraph)

    @singledispatchmethod
    def add(self, block: content.Block) -> None:
        raise NotImplementedError(type(block).__name__)

    @add.register
    def _paragraph(self, block: content.Paragraph) -> None:
        self.text(block.spans, _PARAGRAPH_STYLES.get(block.role, block.role.capitalize()))

    @add.register
    def _heading(self, block: content.Heading) -> None:
        self.text([block.text], "Heading 2")

    @add.register
    def _items(self, block: content.Items) -> None:
        for spans in block.items:
            self.text(spans, "List Number" if block.is_numbered else "List Bullet")

    @add.register
    def _facts(self, block: content.Facts) -> None:
        for name, value in block.values.items():
            self.text([Strong(f"{name}: "), value], "Note")

    @add.register
    def _table(self, block: content.Table) -> None:
        self._caption("Table", [Strong(block.caption)]).paragraph_format.keep_with_next = True
        lines = [list(block.shown.columns), *block.shown.to_numpy().tolist()]
        lines = [list(map(str, line)) for line in lines]
        whole = [list(map(unbroken, line)) for line in lines]
        room = _CHARACTERS_PER_LINE * self._width / TEXT_WIDTH
        # In a table of many columns, whole intervals would leave no room for whole words.
        if _least_widths(whole).sum() <= room:
            lines = whole
        table = self._grid(len(lines), _column_shares(lines, room), "Report Table")
        for row, line, following in zip(table.rows, lines, [*lines[1:], [""]], strict=True):
            is_header = line is lines[0]
            # A page may break in a long table, but not among the levels of one variable.
            is_kept = is_header or len(lines) <= _MOST_ROWS_KEPT_TOGETHER or not following[0]
            settings = row._tr.get_or_add_trPr()
            settings.extend(map(element, ["cantSplit", *["tblHeader"] * is_header]))
            for column, (cell, text) in enumerate(zip(row.cells, line, strict=True)):
                style = "Table Text" if column < block.n_text else "Table Number"
                paragraph = self.text([text], style, cell.paragraphs[0])
                if is_kept:
                    paragraph.paragraph_format.keep_with_next = True
        hidden = f"The HTML report's CSV file has {count(block.n_hidden, 'more row')}."
        self.text([content.sentences(block.note, hidden if block.n_hidden else "")], "Note")

    @add.register
    def _figure(self, block: content.Figure) -> None:
        self._place(block, self.file)

    @add.register
    def _gallery(self, block: content.Gallery) -> None:
        for is_half, group in groupby(block.figures, lambda figure: figure.width == "half"):
            figures = list(group)
            if not is_half:
                for figure in figures:
                    self._place(figure, self.file)
                continue
            table = self._grid(-(-len(figures) // 2), [0.5, 0.5], None)
            for row in table.rows:
                row._tr.get_or_add_trPr().append(element("cantSplit"))
            cells = (cell for row in table.rows for cell in row.cells)
            for figure, cell in zip(figures, cells, strict=False):
                self._place(figure, cell, cell.paragraphs[0])
                # In a cell, it would tie each row to the next, and leave pages half empty.
                cell.paragraphs[0].paragraph_format.keep_with_next = False

    def _place(self, figure: Figure, container: Any, paragraph: Any = None) -> None:
        png = self._images[figure]
        image = Image.from_blob(png)
        tallest = _MOST_IMAGE_HEIGHT * image.px_width / image.px_height
        width = Emu(int(min(_SHARE_OF_WIDTH[figure.width] * TEXT_WIDTH, tallest)))
        picture = self.text([], "Picture", paragraph).add_run().add_picture(BytesIO(png), width)
        picture._inline.docPr.set("descr", xml_text(f"{figure.caption} {figure.text}"))
        spans = [Strong(figure.caption), f" {figure.text}"]
        self._caption("Figure", spans, container.add_paragraph())

    def _grid(self, n_rows: int, shares: Sequence[float], style: str | None) -> Any:
        """An empty table. Word reads the widths of its cells, and LibreOffice of its columns."""
        table = self.file.add_table(n_rows, len(shares), style)
        table.autofit = False
        widths = [Emu(int(share * self._width)) for share in shares]
        for owners in (table.columns, *(row.cells for row in table.rows)):
            for owner, width in zip(owners, widths, strict=True):
                owner.width = width
        return table


def _least_widths(lines: list[list[str]]) -> np.ndarray:
    """The characters that each column needs for its longest word."""
    columns = zip(*lines, strict=True)
    words = [max(len(word) for text in column for word in text.split(" ")) for column in columns]
    return np.minimum(words, _LONGEST_WORD) + _PADDING


def _column_shares(lines: list[list[str]], room: float) -> list[float]:
    """Each column's share of the width: its longest word, and the rest by need."""
    columns, least = list(zip(*lines, strict=True)), _least_widths(lines)
    cells = [max(map(len, column[1:]), default=0) for column in columns]
    wanted = np.maximum(least, np.minimum(cells, _WIDEST_COLUMN) + _PADDING)
    spare = (room - least.sum()) / max(1, (wanted - least).sum())
    widths = least + np.clip(spare, 0, 1) * (wanted - least)
    return (widths / widths.sum()).tolist()


def _add_field(paragraph: Any, instruction: str, value: str) -> None:
    field = element("fldSimple", instr=instruction)
    field.append(paragraph.add_run(value, "Strong" if instruction != "PAGE" else None)._r)
    paragraph._p.append(field)
