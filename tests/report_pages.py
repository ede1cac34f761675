"""A report as its reader sees it: text by section, tables, downloads and images."""

import re
from base64 import b64decode
from html import unescape
from io import BytesIO
from pathlib import Path

import pandas as pd
from PIL import Image

SECTIONS = [
    *("findings", "data", "performance", "importance", "effects", "interactions", "terms"),
    *("equation", "person", "diagnostics", "methods", "versions"),
]
AWKWARD = ["BMI kg/m2", "age<65", "âge (y)", "a & b", 'say "no"', "$x$", "<b>", "=1+1", "{{7*7}}"]


def blank_images(_, formats):
    """In place of ``drawing.images_of``, which takes most of a report's time."""
    png = BytesIO()
    Image.new("L", (2, 1)).save(png, "png")
    return {kind: png.getvalue() if kind == "png" else b"<svg/>" for kind in formats}


def _text(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


class Page:
    def __init__(self, path):
        self.path, self.html = Path(path), Path(path).read_text(encoding="utf-8")
        found = re.findall(r'<section id="(\w+)">(.*?)</section>', self.html, re.DOTALL)
        self.sections = {name: _text(html) for name, html in found}
        self.text = _text(self.html.partition("<body>")[2])
        files = re.findall(r'download="(\w+)\.csv" href="data:text/csv;base64,([^"]*)"', self.html)
        self.downloads = {name: b64decode(content) for name, content in files}
        images = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', self.html)
        self.images = [b64decode(content).decode() for content in images]

    def table(self, name):
        return pd.read_csv(BytesIO(self.downloads[name]))
