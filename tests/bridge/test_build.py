"""Building the compiled sampler."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from r_bridge import RInstallError, _build, find_runtime
from r_bridge._build import SOURCE
from r_oracle import r_numbers, run_r


@pytest.fixture
def small_package(tmp_path, monkeypatch):
    """The real runtime, with its libraries in a new folder and a source that compiles at once."""
    runtime, source = find_runtime(), tmp_path / "source"
    shutil.copytree(_build.SOURCE, source, ignore=shutil.ignore_patterns("*.c"))
    (source / "src" / "one.c").write_text("int one(void) { return 1; }\n")
    monkeypatch.setattr(_build, "SOURCE", source)
    monkeypatch.setenv("PYRULEFIT_R_DIR", str(tmp_path / "with a space"))
    return runtime, source


@pytest.fixture
def checked_package(small_package, tmp_path, monkeypatch):
    """A user's own R that reads ``tmp_path / "Makevars"``, and the kernels with their check."""
    runtime, source = small_package
    for name in ("kernels.c", "self_check.c"):
        shutil.copy(SOURCE / "src" / name, source / "src")
    monkeypatch.setenv("PATH", runtime.environment()["PATH"])
    monkeypatch.setenv("R_MAKEVARS_USER", str(tmp_path / "Makevars"))
    return replace(runtime, kind="system")


def test_callers_at_once_share_one_build_and_a_new_source_gets_another(small_package):
    runtime, source = small_package
    with ThreadPoolExecutor(3) as pool:
        (first,) = set(pool.map(_build.sampler_library, [runtime] * 3))
    assert [path for path in first.parent.iterdir() if path.is_dir()] == [first]
    (source / "src" / "one.c").write_text("This is no C.\n")
    _build._fingerprint.cache_clear()
    with pytest.raises(RInstallError, match=r"did not compile(?s:.*)one\.c"):
        _build.sampler_library(runtime)
    assert [path for path in first.parent.iterdir() if path.is_dir()] == [first]


def test_a_build_that_lost_a_file_is_made_again(small_package):
    (shared_object,) = _build.sampler_library(small_package[0]).rglob("*.so")
    shared_object.unlink()
    library = _build.sampler_library(small_package[0])
    assert list(library.rglob("*.so")) == [shared_object]
    assert [path for path in library.parent.iterdir() if path.is_dir()] == [library]


def test_an_r_behind_a_symbolic_link_builds(small_package, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(small_package[0].r_home)
    monkeypatch.setenv("R_HOME", str(tmp_path / "link"))
    library = _build.sampler_library(replace(small_package[0], r_home=tmp_path / "link"))
    assert list(library.rglob("*.so"))


def test_a_users_fast_math_is_undone(checked_package, tmp_path):
    (tmp_path / "Makevars").write_text("CFLAGS = -Ofast -ffast-math\nPKG_CFLAGS = -ffast-math\n")
    assert list(_build.sampler_library(checked_package).rglob("*.so"))


def test_a_build_with_wrong_arithmetic_is_refused(checked_package, tmp_path):
    (tmp_path / "Makevars").write_text("%.o: ALL_CFLAGS += -ffast-math\n")
    with pytest.raises(RInstallError, match=r"(?s)arithmetic is wrong.*Makevars"):
        _build.sampler_library(checked_package)
    assert not list(tmp_path.rglob("*.so"))


def test_a_missing_compiler_gets_its_cure(small_package, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **kw: None if "cc" in name else which(name, **kw)
    )
    with pytest.raises(RInstallError, match=r"lacks '.*cc' to build it.*apt install r-base-dev"):
        _build.sampler_library(replace(small_package[0], kind="system"))


def test_the_source_compiles_without_a_warning():
    runtime = find_runtime()
    environment = runtime.environment()
    config = [runtime.r_home / "bin" / "R", "CMD", "config", "CC"]
    compiler = subprocess.check_output(config, env=environment, text=True).split()
    headers = run_r('cat(R.home("include"))')
    flags = ["-O2", "-fopenmp-simd", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
    for source in sorted((_build.SOURCE / "src").glob("*.c")):
        command = [*compiler, *flags, "-isystem", headers, "-S", source, "-o", "-"]
        finished = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr


def test_arguments_of_the_wrong_size_are_an_error_and_no_crash():
    script = """
    sampler <- loadNamespace("pyrulefitsampler", lib.loc = commandArgs(TRUE)[1])
    prior <- list(group = c(0, 0), slab = c(1, 1), tau_range = numeric())
    problem <- list(n = 5, gram = diag(3), products = c(1, 1), squares = 1)
    failure <- try(sampler$sample_posterior(problem, list(), prior, list()), silent = TRUE)
    grepl("needs 4 numbers as 'gram'", failure)
    """
    assert r_numbers(script, _build.sampler_library()) == 1
