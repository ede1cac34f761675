"""The Word file, and the figures as files of their own."""

import re
from xml.etree import ElementTree
from zipfile import ZipFile

import docx
import pandas as pd
import pytest
from docx.oxml.ns import qn

from pyrulefit import write_report
from pyrulefit._report import as_word, content
from report_pages import AWKWARD


def paragraphs_of(path):
    """In reading order, those in tables too, without the numbers of captions."""
    body = docx.Document(path).element.body
    texts = ("".join(t.text or "" for t in p.iter(qn("w:t"))) for p in body.iter(qn("w:p")))
    return [re.sub(r"^(Table|Figure) \d+\. ", "", text) for text in texts]


@pytest.fixture(scope="module")
def word_file(known, tmp_path_factory):
    model, X, y = known
    path = tmp_path_factory.mktemp("word") / "report.docx"
    (folder := path.with_name("report-figures")).mkdir()
    for name in ("figure-99.pdf", "notes.txt"):
        (folder / name).write_text("earlier")
    write_report(model, X[:400], y[:400], path, validation=(X[400:], y[400:]), figures="pdf")
    return path


def test_it_says_what_the_page_says(word_file, known_page):
    def letters(text):
        return re.sub(r"[\s:]", "", text)

    page = known_page.text.replace(" CSV ", " ")
    expected = (
        page.partition(" Findings ")[0] + page[page.index("Findings", page.index("Versions")) :]
    )
    assert letters("".join(paragraphs_of(word_file))) == letters(expected)


def test_its_tables_are_editable_and_its_figures_described(word_file, known_page):
    file = docx.Document(word_file)
    tables = [table for table in file.tables if table.style.name == "Report Table"]
    assert len(tables) == len(known_page.downloads)
    assert [cell.text for cell in tables[1].rows[1].cells] == ["Rows in the data", "400"]
    assert len(file.inline_shapes) == len(known_page.images)
    assert all(shape._inline.docPr.get("descr") for shape in file.inline_shapes)
    headings = [p.text for p in file.paragraphs if p.style.name == "Heading 1"]
    assert headings[:2] == ["Findings", "Data"]


def test_each_figure_is_saved_under_its_number(word_file, known_page):
    files = {
        file.name: file.read_bytes() for file in word_file.with_name("report-figures").iterdir()
    }
    assert files.pop("notes.txt") == b"earlier"
    assert set(files) == {f"figure-{k + 1}.pdf" for k in range(len(known_page.images))}
    assert all(pdf.startswith(b"%PDF") and b"/Type3" not in pdf for pdf in files.values())


def test_text_stays_text(awkward, tmp_path, no_figures):
    path = tmp_path / "REPORT.DOCX"
    write_report(*awkward, path, validation=None, title='</w:t>"&\x00' + "x" * 300, figures="svg")
    with ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".xml"):
                ElementTree.fromstring(archive.read(name))
    texts = paragraphs_of(path)
    assert texts[0].startswith('</w:t>"& x')
    assert set(AWKWARD) - {"$x$"} <= set(texts)
    fields = docx.Document(path).element.body.iter(qn("w:fldSimple"))
    assert {field.get(qn("w:instr")).split()[0] for field in fields} == {"SEQ"}
    assert (tmp_path / "REPORT-figures" / "figure-1.svg").exists()


def test_a_table_of_many_columns_breaks_its_intervals_and_not_its_words(tmp_path):
    for n_columns, is_whole in ((3, True), (7, False)):
        shown = pd.DataFrame([["0.733 (0.640 to 0.826)"] * n_columns]).add_prefix("Landmark ")
        section = content.Section("a", "A", [content.Table("t", "T.", shown, shown)])
        as_word.write(content.Document("T", "S", [section]), {}, tmp_path / "table.docx")
        cell = docx.Document(tmp_path / "table.docx").tables[0].rows[1].cells[0]
        assert ("\xa0" in cell.text) == is_whole
