"""`pyrulefit doctor`, and how the command line starts and fails."""

import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

import r_bridge
from pyrulefit._cli import main
from r_bridge import _doctor
from r_oracle import run_r


def doctor():
    return CliRunner().invoke(main, ["doctor"])


def fail_with(error):
    def fail(*arguments):
        raise error

    return fail


def test_a_sound_runtime_is_described_as_r_describes_it():
    result = doctor()
    r, glmnet = run_r('cat(format(getRversion()), format(packageVersion("glmnet")))').split()
    assert result.exit_code == 0, result.output
    assert re.search(rf"ok +R +{r},", result.output)
    assert re.search(rf"ok +glmnet +{glmnet},", result.output)
    assert re.search(r"BLAS +\d+\.\d GFLOPS", result.output)


def test_no_r_is_a_problem_with_a_cure(monkeypatch):
    monkeypatch.setenv("PYRULEFIT_R", "none")
    result = doctor()
    assert result.exit_code == 1
    assert "pyrulefit install-r" in result.output


@pytest.mark.parametrize(("required", "status"), [(True, "problem"), (False, "note")])
def test_only_a_required_package_is_a_problem_when_missing(monkeypatch, required, status):
    monkeypatch.setattr(_doctor, "_PACKAGES", {"absent": ("a test", required)})
    result = doctor()
    assert result.exit_code == int(required)
    assert re.search(rf"{status} +absent .*ot installed", result.output)


def test_a_slow_blas_comes_with_its_cure():
    assert "libopenblas0" in _doctor._judge_blas("libblas.so", 2.0).detail
    assert _doctor._judge_blas("libopenblas.so", 40.0).status == "ok"


@pytest.mark.parametrize(
    ("kind", "r", "rpy2", "cure"),
    [
        ("system", "4.2.2", "3.6.10", "rpy2-rinterface<3.6.6"),
        ("system", "4.2.2", "3.6.5", "--force-reinstall"),
        ("system", "4.5.1", "3.6.7", "--force-reinstall"),
        ("private", "4.5.1", "3.6.7", "install-r --rebuild"),
    ],
)
def test_a_failed_start_gets_the_cure_that_fits(monkeypatch, tmp_path, kind, r, rpy2, cure):
    monkeypatch.setattr(_doctor, "find_runtime", lambda: r_bridge.Runtime(kind, tmp_path, tmp_path))
    monkeypatch.setattr(_doctor, "call", fail_with(r_bridge.RNotFoundError("R could not start.")))
    monkeypatch.setattr(_doctor, "_r_version", lambda runtime: r)
    monkeypatch.setattr(_doctor, "_rpy2_version", lambda: rpy2)
    result = doctor()
    assert result.exit_code == 1
    assert cure in result.output


def test_errors_are_printed_plainly_unless_a_traceback_is_asked_for(monkeypatch):
    monkeypatch.setattr(_doctor, "examine", fail_with(ValueError("Bad input.")))
    monkeypatch.delenv("PYRULEFIT_TRACEBACK", raising=False)
    result = doctor()
    assert (result.exit_code, result.stderr) == (1, "Error: Bad input.\n")
    monkeypatch.setenv("PYRULEFIT_TRACEBACK", "1")
    assert isinstance(doctor().exception, ValueError)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pyrulefit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "install-r" in result.stdout
    assert "click" in imported
    assert not imported & {"matplotlib", "pandas", "r_bridge", "rattler", "scipy", "sklearn"}
