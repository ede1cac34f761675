"""Errors, warnings, prints and progress all reach the right place."""

import numpy as np
import pytest

import r_bridge
from r_oracle import r_numbers

pytestmark = pytest.mark.usefixtures("probes")


def test_an_r_error_is_raised_and_the_worker_lives_on(in_r):
    before = r_bridge.call("process_id", {})
    with pytest.raises(r_bridge.RError, match=r"^100% wrong$"):
        in_r('stop("100% wrong")')
    assert r_bridge.call("process_id", {}) == before


def test_each_distinct_warning_arrives_once(in_r):
    with pytest.warns(r_bridge.RWarning) as caught:
        result = in_r('for (i in 1:100) warning("a"); warning("b"); list(x = 1)')
    assert [str(warning.message) for warning in caught] == ["a", "b"]
    assert result["x"] == 1


def test_warnings_before_an_error_are_kept(in_r):
    with pytest.warns(r_bridge.RWarning, match="a"), pytest.raises(r_bridge.RError, match="b"):
        in_r('warning("a"); stop("b")')


def test_prints_neither_corrupt_the_result_nor_reach_the_terminal(in_r, capfd):
    code = 'cat(strrep("x", 1e6)); message("m"); system("echo raw; echo raw >&2"); list(x = 7)'
    assert in_r(code)["x"] == 7
    assert capfd.readouterr() == ("", "")


def test_progress_arrives_while_r_is_still_working(tmp_path):
    flag, steps = tmp_path / "seen", []

    def progress(count):
        steps.append(count)
        flag.touch()

    code = """report_progress(2); gc()
              for (i in 1:3000) if (!file.exists(flag)) Sys.sleep(0.01)
              seen <- file.exists(flag); report_progress(3L); list(seen = seen)"""
    result = r_bridge.call("evaluate", {"code": code, "flag": str(flag)}, progress=progress)
    assert result["seen"].all()
    assert steps == [2, 3]


def test_progress_needs_no_listener(in_r):
    assert in_r("for (i in 1:2000) report_progress(1); list(x = i)")["x"] == 2000


def test_a_missing_package_comes_with_its_cure(in_r):
    cure = {"private": "install-r --with r-nosuchpackage", "system": "install.packages"}
    with pytest.raises(r_bridge.RError, match=cure[r_bridge.find_runtime().kind]):
        in_r('need_package("NoSuchPackage")')
    with pytest.raises(r_bridge.RError, match=r"is not installed\. Ask its author\.$"):
        in_r('need_package("NoSuchPackage", "Ask its author.")')


def test_glmnet_gives_the_same_numbers_in_a_worker_as_in_a_script(in_r):
    fit = "set.seed(1); as.vector(coef(glmnet::cv.glmnet(as.matrix(mtcars[-1]), mtcars$mpg)))"
    result = in_r(f'need_package("glmnet"); list(coef = {{{fit}}})')
    np.testing.assert_array_equal(result["coef"], r_numbers(fit))
