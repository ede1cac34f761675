"""What goes to R arrives as R would have it, and comes back unchanged."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import r_bridge
from r_oracle import r_numbers

pytestmark = pytest.mark.usefixtures("probes")

ARRAYS = npst.arrays(
    st.sampled_from(["f8", "f4", ">f8", "i1", "u2", "i4", "u4", "?"]),
    npst.array_shapes(min_dims=1, max_dims=2, min_side=0, max_side=5),
)
LAYOUTS = st.sampled_from([np.ascontiguousarray, np.asfortranarray, np.flip, lambda x: x[::2]])


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(array=ARRAYS, layout=LAYOUTS)
def test_arrays_of_any_type_and_layout_come_back_unchanged(array, layout):
    array = layout(array)
    echo = r_bridge.call("list", {"x": array})["x"]
    assert echo.shape == array.shape
    assert (echo.dtype == bool) == (array.dtype == bool)
    np.testing.assert_array_equal(echo, array)


@pytest.mark.parametrize(
    ("value", "literal"),
    [
        (None, "NULL"),
        (True, "TRUE"),
        (np.True_, "TRUE"),
        (3, "3L"),
        (3.0, "3"),
        (-(2**31), "-2^31"),  # R's integers use this bit pattern for NA
        (2**40, "2^40"),
        ("gibbs", '"gibbs"'),
        ("NA", '"NA"'),
        (np.array([[1, 2, 3], [4, 5, 6]]), "rbind(1:3, 4:6)"),
        (np.empty((0, 2)), "matrix(0, 0, 2)"),
        ([], "list()"),
        ([1.5, None, {"a": [False]}], "list(1.5, NULL, list(a = list(FALSE)))"),
    ],
)
def test_r_sees_the_value_that_it_would_write(in_r, value, literal):
    assert in_r(f"list(same = identical(x, {literal}))", x=value)["same"].tolist() == [True]


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ("2.5", [2.5]),
        ("1:3", [1, 2, 3]),
        ("c(a = TRUE, b = FALSE)", [True, False]),
        ("c(1L, NA)", [1.0, np.nan]),
        ("c(TRUE, NA)", [1.0, np.nan]),
        ('rbind(c("a", "\\u00e9"), c("c", "d"))', [["a", "é"], ["c", "d"]]),
        ("array(1:8, c(2, 2, 2))", np.arange(1, 9).reshape(2, 2, 2, order="F")),
    ],
)
def test_results_keep_their_type_and_shape(in_r, literal, expected):
    np.testing.assert_array_equal(in_r(f"list(x = {literal})")["x"], expected, strict=True)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_matrix_is_sent_without_a_whole_copy(in_r, order):
    x = np.asarray(np.random.default_rng(0).normal(size=(3001, 2999)), order=order)
    tracemalloc.start()
    result = in_r("list(sums = colSums(x), row = x[17, ])", x=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(result["sums"], x.sum(axis=0), atol=1e-10)
    np.testing.assert_array_equal(result["row"], x[16])
    assert peak < x.nbytes / 3


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ("âge", ValueError, "ASCII"),
        ({"âge": 1}, ValueError, "ASCII"),
        (np.array(["a"]), TypeError, r"arguments\['x'\] has dtype"),
        ([np.zeros((1, 1, 1))], TypeError, r"\['x'\]\[0\] .* shape \(1, 1, 1\)"),
        (2**53 + 1, ValueError, "round"),
    ],
)
def test_what_cannot_go_to_r_is_refused(value, error, message):
    with pytest.raises(error, match=message):
        r_bridge.call("list", {"x": value})


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1", "must return a list"),
        ("list(1)", "distinct name"),
        ("list(a = 1, a = 2)", "distinct name"),
        ("list(a = NULL)", "'a' is of class NULL"),
        ("list(a = factor(1))", "'a' is of class factor"),
        ("list(a = NA_character_)", "missing string"),
    ],
)
def test_what_cannot_come_back_is_refused(in_r, code, message):
    with pytest.raises(r_bridge.RError, match=message):
        in_r(code)


def test_a_seed_gives_the_draws_of_a_plain_r_script(in_r):
    draws = "c(runif(2), rnorm(2), sample(100, 2))"
    in_r('RNGkind("Wichmann-Hill", "Box-Muller"); list()')
    result = r_bridge.call("evaluate", {"code": f"list(x = {draws})"}, seed=2**31 - 1)
    np.testing.assert_array_equal(result["x"], r_numbers(f"set.seed(2^31 - 1); {draws}"))


def test_a_call_without_a_seed_does_not_continue_a_seeded_stream():
    draws = set()
    for _ in range(2):
        r_bridge.call("list", {}, seed=1)
        draws.add(tuple(r_bridge.call("evaluate", {"code": "list(x = runif(2))"})["x"]))
    assert len(draws) == 2


@pytest.mark.parametrize("seed", [2**31, -(2**31), 1.5])
def test_a_seed_that_r_cannot_hold_is_refused(seed):
    with pytest.raises(ValueError, match="seed"):
        r_bridge.call("list", {}, seed=seed)
