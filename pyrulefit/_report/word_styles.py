"""The page and the named styles of a Word report, which do there what report.css does."""

from typing import Any, NamedTuple

from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

_A4, _MARGIN = (Mm(210), Mm(297)), Mm(20)
TEXT_WIDTH, LANDSCAPE_TEXT_WIDTH = (side - 2 * _MARGIN for side in _A4)
_INK, _SOFT, _BLUE = "1D2733", "55616E", "005A8F"


class _Look(NamedTuple):
    """Sizes and spaces are in points. ``box`` has the colours of a bar and of the background."""

    size: float
    before: float = 0
    after: float = 6
    color: str = _INK
    box: tuple[str, str] | None = None


_LOOKS = {
    "Normal": _Look(10),
    "Title": _Look(22),
    "Subtitle": _Look(9, color=_SOFT),
    "Heading 1": _Look(15, before=18, color=_BLUE),
    "Heading 2": _Look(12, before=12),
    "Caption": _Look(9, before=10, after=4),
    "List Number": _Look(9, after=2),
    "Lead": _Look(12),
    "Note": _Look(9, before=3, color=_SOFT),
    "Picture": _Look(10, before=6, after=0),
    "Table Text": _Look(9, before=1.5, after=1.5),
    "Table Number": _Look(9, before=1.5, after=1.5),
    "Remark": _Look(10, before=8, box=(_BLUE, "F1F6FA")),
    "Good": _Look(10, before=8, box=("00795A", "EFF8F4")),
    "Warning": _Look(10, before=8, box=("B84E00", "FDF3EA")),
}


def element(tag: str, *children: Any, **attributes: str) -> Any:
    """A WordprocessingML element, for the parts that python-docx has no objects for."""
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})
    made.extend(children)
    return made


def apply_styles(file: Any) -> None:
    page, styles = file.sections[0], file.styles
    page.page_width, page.page_height = _A4
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    for name, look in _LOOKS.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        _apply(styles[name], look)
    styles["Normal"].font.name = "Arial"
    styles["Caption"].font.bold = styles["Subtitle"].font.italic = False
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    styles["Picture"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles["Picture"].paragraph_format.keep_with_next = True
    styles.add_style("Code", WD_STYLE_TYPE.CHARACTER).font.name = "Consolas"
    _add_table_style(styles)


def turn_page(file: Any, *, is_landscape: bool) -> None:
    """Start a new page in this orientation."""
    page = file.add_section()
    page.orientation = WD_ORIENT.LANDSCAPE if is_landscape else WD_ORIENT.PORTRAIT
    page.page_width, page.page_height = _A4[::-1] if is_landscape else _A4


def _apply(style: Any, look: _Look) -> None:
    if look.box:
        bar = element("left", val="single", sz="24", space="6", color=look.box[0])
        shade = element("shd", val="clear", color="auto", fill=look.box[1])
        style.element.get_or_add_pPr().extend([element("pBdr", bar), shade])
    style.font.size, style.font.color.rgb = Pt(look.size), RGBColor.from_string(look.color)
    spacing = style.paragraph_format
    spacing.space_before, spacing.space_after = Pt(look.before), Pt(look.after)
    spacing.line_spacing = 1.05


def _add_table_style(styles: Any) -> None:
    """Rules above, below and under a bold header, as journals set a table."""

    def rule(side: str, eighths: str) -> Any:
        return element(side, val="single", sz=eighths, space="0", color=_INK)

    style = styles.add_style("Report Table", WD_STYLE_TYPE.TABLE)
    style.base_style = styles["Normal Table"]
    margins = (element(side, w="70", type="dxa") for side in ("left", "right"))
    borders = element("tblBorders", rule("top", "10"), rule("bottom", "10"))
    header = element(
        "tcPr", element("tcBorders", rule("bottom", "6")), element("vAlign", val="bottom")
    )
    style.element.append(element("tblPr", borders, element("tblCellMar", *margins)))
    style.element.append(
        element("tblStylePr", element("rPr", element("b")), header, type="firstRow")
    )
