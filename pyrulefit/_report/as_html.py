"""A report as one HTML file that needs no network and no JavaScript."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import jinja2

from pyrulefit._data.files import csv_bytes
from pyrulefit._report.content import Document, Figure, Table
from pyrulefit._report.words import unbroken

IMAGE_FORMAT = "svg"


def write(document: Document, images: Mapping[Figure, bytes], path: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pyrulefit._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda value: type(value).__name__,
        "image_address": lambda figure: _address("image/svg+xml", images[figure]),
        "csv_address": _csv_address,
        "thousands": "{:,}".format,
        "unbroken": unbroken,
    }
    page = environment.get_template("report.html").render(document=document)
    path.write_text(page, encoding="utf-8")


def _csv_address(table: Table) -> str:
    return _address("text/csv", csv_bytes(table.data, index=False))


def _address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
