"""The right R is chosen, and the user's surroundings reach it only where they should."""

import subprocess
import tempfile

import pytest

import r_bridge
from r_bridge import _doctor, _runtime
from r_bridge._pool import POOL


def test_no_r_gives_the_command_to_run_and_downloads_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("PYRULEFIT_R", "private")
    monkeypatch.setenv("PYRULEFIT_R_DIR", str(tmp_path))
    with pytest.raises(r_bridge.RNotFoundError, match="pyrulefit install-r"):
        r_bridge.call("list", {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("choice", "message"), [("none", "turns off"), ("mine", "auto, private, system or none")]
)
def test_the_choice_of_r_is_read_at_each_call(monkeypatch, choice, message):
    r_bridge.call("list", {})
    monkeypatch.setenv("PYRULEFIT_R", choice)
    with pytest.raises(r_bridge.RNotFoundError, match=message):
        r_bridge.call("list", {})


def test_the_private_runtime_comes_before_the_users_own_once_it_is_whole(monkeypatch, tmp_path):
    own = r_bridge.find_runtime().r_home
    monkeypatch.setattr(_runtime, "_has_rpy2", lambda: True)
    monkeypatch.delenv("PYRULEFIT_R", raising=False)
    monkeypatch.setenv("R_HOME", str(own))
    monkeypatch.setenv("PYRULEFIT_R_DIR", str(tmp_path))
    folder = _runtime.PrivateFolder.current()
    for program in (folder.runtime.python, folder.runtime.rscript):
        program.parent.mkdir(parents=True)
        program.touch()
    assert r_bridge.find_runtime().r_home == own
    folder.ready_marker.touch()
    assert r_bridge.find_runtime() == folder.runtime
    monkeypatch.setenv("PYRULEFIT_R", "system")
    assert r_bridge.find_runtime().r_home == own


@pytest.mark.parametrize(
    ("has_rpy2", "home", "message"),
    [(False, "", r"\[r\] extra"), (True, "", "none on the PATH"), (True, "gone", "Set R_HOME")],
)
def test_what_the_users_own_r_lacks_is_named(monkeypatch, tmp_path, has_rpy2, home, message):
    monkeypatch.setattr(_runtime, "_has_rpy2", lambda: has_rpy2)
    monkeypatch.setenv("PYRULEFIT_R", "system")
    monkeypatch.setenv("R_HOME", home)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(r_bridge.RNotFoundError, match=message):
        r_bridge.find_runtime()


@pytest.fixture
def tmpdir_with_space(monkeypatch, tmp_path):
    folder = tmp_path / "my temp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)


@pytest.mark.usefixtures("tmpdir_with_space")
def test_the_doctor_blames_tmpdir_where_no_other_folder_serves(monkeypatch):
    monkeypatch.setattr(_runtime, "_SPARE_TEMPORARY_FOLDERS", ())
    *_, finding = _doctor.examine()
    assert finding.status == "problem"
    assert "my temp. Set TMPDIR" in finding.detail


@pytest.mark.usefixtures("tmpdir_with_space")
def test_profiles_threads_and_an_odd_tmpdir_do_not_reach_a_worker(in_r, monkeypatch, tmp_path):
    (tmp_path / ".Rprofile").write_text('Sys.setenv(LEAK = "profile"); quit(status = 1)')
    (tmp_path / ".Renviron").write_text("LEAK=environ")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYRULEFIT_R_DIR", str(_runtime.PrivateFolder.current().root))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "4")
    POOL.stop_idle()
    seen = in_r('list(x = Sys.getenv(c("LEAK", "OPENBLAS_NUM_THREADS")), live = interactive())')
    POOL.stop_idle()
    assert seen["x"].tolist() == ["", "1"]
    assert not seen["live"].any()


def test_packages_in_r_libs_are_found_or_said_to_be_broken(in_r, monkeypatch, tmp_path):
    source, library = tmp_path / "tiny", tmp_path / "my library"
    (source / "R").mkdir(parents=True)
    library.mkdir()
    (source / "DESCRIPTION").write_text("Package: tiny\nVersion: 1.0\n")
    (source / "NAMESPACE").write_text("export(answer)\n")
    (source / "R" / "answer.R").write_text("answer <- 42\n")
    runtime = r_bridge.find_runtime()
    install = [runtime.r_home / "bin" / "R", "CMD", "INSTALL", "--no-test-load", "-l", library]
    subprocess.run([*install, source], env=runtime.environment(), capture_output=True, check=True)
    with pytest.raises(r_bridge.RError, match="not installed"):
        in_r('need_package("tiny")')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("R_LIBS", "my library")
    assert in_r('need_package("tiny"); list(x = tiny::answer)')["x"] == 42
    (library / "tiny" / "R" / "tiny.rdx").unlink()
    with pytest.raises(r_bridge.RError, match=r"(?s)does not load.*Install it again"):
        in_r('unloadNamespace("tiny"); suppressWarnings(need_package("tiny"))')


def test_a_failed_start_is_explained_and_not_remembered(monkeypatch, tmp_path):
    broken = tmp_path / "broken.R"
    broken.write_text('stop("no way to start")')
    monkeypatch.setattr(r_bridge._client, "R_SOURCES", (*r_bridge._client.R_SOURCES, broken))
    with pytest.raises(r_bridge.RNotFoundError, match=r"(?s)pyrulefit doctor.*no way to start"):
        r_bridge.call("list", {})
    broken.write_text("")
    assert r_bridge.call("list", {}) == {}
