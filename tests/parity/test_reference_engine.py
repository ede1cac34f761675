"""``engine="reference"`` against the packages horseshoe and infHS, which are found by R_LIBS."""

import os
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyrulefit import Horseshoe, InformativeHorseshoe, RuleFitClassifier
from r_bridge import RError
from r_oracle import r_numbers, run_r
from reference_cases import load_case
from small_fits import SHORT, small_fit

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")

READ = """
x <- as.matrix(read.csv("design.csv"))
outcome <- read.csv("outcome.csv")
to_original_units <- read.csv("terms.csv")$scale * sd(outcome$y)
"""
HORSESHOE = """
coefficients <- function(x) {{
  force(x)
  set.seed({seed})
  fit <- horseshoe::horseshoe(
    outcome$coded, x, "truncatedCauchy", method.sigma = "Jeffreys", burn = 20, nmc = 40
  )
  fit$BetaHat * to_original_units
}}
"""


@cache
def is_installed(package):
    return bool(run_r(f'cat(system.file(package = "{package}"))'))


def need(package):
    if not is_installed(package):
        pytest.skip(f"The R package {package} is not installed. Name its library in R_LIBS.")


def package_chain(case):
    expected = case.expected["horseshoe_package"]
    length = {"warmup": expected["warmup"], "draws": expected["draws"]}
    return case.fit(Horseshoe(engine="reference", chains=1, **length))


def test_horseshoe_equals_an_r_script_with_the_same_seed(case, tmp_path):
    need("horseshoe")
    model = package_chain(case)
    model.export(case.X, case.y, tmp_path)
    script = READ + HORSESHOE.format(seed=case.expected["seed"]) + "coefficients(x)"
    assert_allclose(model.coef_, r_numbers(script, cwd=tmp_path), rtol=0, atol=1e-12)


def test_horseshoe_gives_the_stored_tall_chain():
    need("horseshoe")
    case = load_case("tall")
    model, expected = package_chain(case), case.expected["horseshoe_package"]
    assert_allclose(model.coef_, expected["coef"], rtol=0, atol=1e-6)
    assert_allclose(model.predict(case.new), expected["predict_new"], rtol=0, atol=1e-6)


def test_horseshoe_gives_the_stored_wide_chain_as_closely_as_rounding_allows(tmp_path):
    """This chain magnifies the last bit of its design, or of a BLAS, far beyond 1e-6."""
    need("horseshoe")
    case = load_case("wide")
    model = package_chain(case)
    model.export(case.X, case.y, tmp_path)
    script = """
    sapply(1:10, function(k) {
      set.seed(k)
      coefficients(x * (1 + 2^-52 * sample(-1:1, length(x), replace = TRUE)))
    })
    """
    script = READ + HORSESHOE.format(seed=case.expected["seed"]) + script
    moved = np.abs(r_numbers(script, cwd=tmp_path).reshape(10, -1) - model.coef_).max()
    gap = np.abs(model.coef_ - case.expected["horseshoe_package"]["coef"]).max()
    # Another seed moves the coefficients by about 1.
    assert gap < 3 * moved < 0.01


def variational_fit(case, engine, **options):
    try:
        return case.fit(InformativeHorseshoe(method="variational", engine=engine, **options))
    except FloatingPointError:
        pytest.skip("This build of infHS returns NaN; docs/r-users.md says why.")


@pytest.mark.parametrize("setting", range(5))
def test_infhs_gives_the_stored_variational_fits(case, setting):
    need("infHS")
    expected = case.expected["informative_variational"][setting]
    options = {key: expected[key] for key in ("codata", "mu", "eta", "center", "max_iter", "tol")}
    model = variational_fit(case, "reference", draws=10, **options)
    found = {"coef": model.coef_, **model._ensemble.rule_sets[0].posterior.details}
    for key in ("coef", "gamma", "tau2", "sigma2"):
        assert_allclose(found[key], expected[key], rtol=0, atol=1e-6, err_msg=key)


def test_draws_from_infhs_scales_have_the_bundled_covariance(case):
    need("infHS")
    options = {"max_iter": 5, "tol": 0, "draws": 10}
    theirs, ours = (variational_fit(case, engine, **options) for engine in ("reference", "bundled"))
    assert_allclose(theirs.coef_draws_, ours.coef_draws_, rtol=0, atol=1e-5)


def test_infhs_gibbs_equals_an_r_script_with_the_same_seed(tmp_path):
    """The chain is short because the package's rejection sampler can stall in a long one."""
    need("infHS")
    case, length = load_case("wide"), {"chains": 1, "warmup": 2, "draws": 10}
    model = case.fit(InformativeHorseshoe(codata=("kind", "depth"), engine="reference", **length))
    model.export(case.X, case.y, tmp_path)
    script = f"""
    codata <- read.csv("codata.csv")
    z <- lapply(split.default(codata, sub("_.*", "", names(codata))), function(d) 1 * as.matrix(d))
    set.seed({case.expected["seed"]})
    fit <- infHS::infHS_FB(
      12, 2, outcome$coded, cbind(1, x), z, ncol(codata), c(1, 10), c(1, 1), c(10, 10)
    )
    t(fit$Beta[, -1]) * to_original_units
    """
    theirs = r_numbers(READ + script, cwd=tmp_path)
    assert_allclose(model.coef_draws_.ravel(), theirs, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("package", "shrinkage", "place"),
    [("horseshoe", Horseshoe, "CRAN's archive"), ("infHS", InformativeHorseshoe, "cbusatto/infHS")],
)
def test_a_missing_package_is_an_error_that_says_where_it_is(
    package, shrinkage, place, cohort, monkeypatch
):
    monkeypatch.delenv("R_LIBS", raising=False)
    if is_installed.__wrapped__(package):
        pytest.skip(f"{package} is in R's own library, so it cannot be hidden.")
    with pytest.raises(RError, match=f"'{package}' is not installed.*{place}"):
        small_fit(*cohort, shrinkage(engine="reference", **SHORT))


@pytest.fixture
def infhs_that_returns_nan(tmp_path, monkeypatch):
    source, library = tmp_path / "infHS", tmp_path / "library"
    (source / "R").mkdir(parents=True)
    library.mkdir()
    (source / "DESCRIPTION").write_text("Package: infHS\nVersion: 0.0\n")
    (source / "NAMESPACE").write_text("export(infHS_VB)\n")
    (source / "R" / "fit.R").write_text(
        "infHS_VB <- function(X, ...) "
        "list(beta = rep(NaN, ncol(X)), gamma = NaN, tau2 = NaN, sigma2 = NaN)\n"
    )
    script = "install.packages(commandArgs(TRUE)[1], commandArgs(TRUE)[2], NULL, type = 'source')"
    run_r(script, source, library)
    monkeypatch.setenv("R_LIBS", os.fspath(library))


@pytest.mark.usefixtures("infhs_that_returns_nan")
def test_a_result_that_is_not_finite_points_to_the_bundled_engine(cohort):
    with pytest.raises(FloatingPointError, match=r'not finite\. Use engine="bundled"'):
        small_fit(*cohort, InformativeHorseshoe(method="variational", engine="reference"))


def test_what_the_packages_cannot_fit_is_refused(cohort):
    X, y = cohort
    reference = Horseshoe(engine="reference", **SHORT)
    with pytest.raises(ValueError, match="no fit by the reference engine for a yes/no"):
        small_fit(X, y > y.median(), reference, RuleFitClassifier)
    with pytest.raises(ValueError, match="cannot fit unpenalized predictors"):
        small_fit(X, y, reference, unpenalized=["age"])
    with pytest.raises(ValueError, match='cannot fit global_scale="kind"'):
        small_fit(X, y, Horseshoe(engine="reference", global_scale="kind"))
