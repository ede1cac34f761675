"""Programs that were written for release 0.1.0 still run."""

import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.filterwarnings("ignore:The chains have not mixed")
def test_a_program_for_the_first_release_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(FIXTURES / "program_for_0_1.py"))
    pyplot.close("all")
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"age.png", "chol.rulefit", "exported", "report.html"}
