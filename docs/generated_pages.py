"""A MkDocs hook: the README and the changelog, and a page for each vignette, by running it."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jupytext
from matplotlib import pyplot
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
QUICK = "PYRULEFIT_QUICK"
QUICK_NOTE = """!!! note
    This page shows `vignettes/{name}` at its quick setting, whose results mean little.
    Run the script for the real ones, or build the manual with `make docs QUICK=0`."""


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pyplot.switch_backend("agg")
    for source, name in {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md"}.items():
        text = (ROOT / source).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))
    for script in sorted(ROOT.glob("vignettes/*.py")):
        images: dict[str, bytes] = {}
        first, *rest = _blocks(script, images)
        is_quick = os.environ.get(QUICK) == "1" and QUICK in script.read_text(encoding="utf-8")
        page = "\n\n".join([first, QUICK_NOTE.format(name=script.name) * is_quick, *rest])
        for name, content in {f"{script.stem}.md": page, **images}.items():
            files.append(File.generated(config, f"vignettes/{name}", content=content))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """A link to a vignette's script, which works in the repository, becomes one to its page."""
    return re.sub(r"\]\((?:\.\./)?(vignettes/\w+)\.py\)", r"](\1.md)", markdown)


def _blocks(script: Path, images: dict[str, bytes]) -> Iterator[str]:
    """The Markdown of each cell, and of what it warns of, prints and draws."""
    variables: dict[str, Any] = {"__name__": "__main__"}
    for cell in jupytext.read(script).cells:
        if cell.cell_type == "markdown":
            yield cell.source
            continue
        yield f"```python\n{cell.source}\n```"
        with (
            redirect_stdout(io.StringIO()) as printed,
            warnings.catch_warnings(record=True) as warned,
            patch.object(pyplot, "show"),
        ):
            exec(compile(cell.source, script, "exec"), variables)
        for warning in warned:
            yield f'!!! warning "{warning.category.__name__}"\n    {warning.message}'
        if printed.getvalue():
            yield f"```text\n{printed.getvalue()}```"
        for number in pyplot.get_fignums():
            pyplot.figure(number).savefig(buffer := io.BytesIO(), dpi=100)
            name = f"{script.stem}_{len(images) + 1}.png"
            images[name] = buffer.getvalue()
            yield f"![Figure {len(images)}]({name})"
        pyplot.close("all")
