import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from family_cases import HORIZON, NAMES, family_case
from family_fits import family_fit
from matched_studies import matched_sets
from pyrulefit import (
    GivenRules,
    Horseshoe,
    RuleFitClassifier,
    RuleFitRegressor,
    RuleFitSurvival,
    Surv,
    explain,
    load,
    validate,
    write_report,
)
from pyrulefit._data.errors import InputError, InputWarning
from pyrulefit._estimators.base import fitted_of
from r_oracle import r_numbers
from small_fits import small_fit

pytestmark = pytest.mark.filterwarnings("ignore:.*outside")
Z = 1.959964


def new_case(name):
    return family_case(name, 400, seed=1)


def eta_of(model, X):
    fitted = fitted_of(model)
    return fitted.linear_predictor(fitted.ensemble.rows(X).x)


def estimate_and_error(model, measure):
    estimate, lower, upper = model.recalibration_.loc[measure]
    return [estimate, (upper - lower) / (2 * Z)]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("slope", [False, True])
def test_the_new_model_is_a_line_in_the_old_and_saves_and_explains(name, slope, tmp_path):
    old, new = family_fit(name), new_case(name)
    before = new.means(old.model, new.X)
    design = new.arguments("sample_weight", "clusters", "strata") if slope else {}
    model = old.model.recalibrate(new.X, new.y, slope=slope, **design)
    np.testing.assert_array_equal(new.means(old.model, new.X), before)
    assert old.model.recalibration_ is None
    told = model.recalibration_.reset_index().groupby("measure")["estimate"].agg(np.array)
    intercepts, slopes = (np.c_[told.get(k, v)] for k, v in (("intercept", 0), ("slope", 1)))
    eta = eta_of(model, new.X)
    np.testing.assert_allclose(eta, intercepts + slopes * eta_of(old.model, new.X), atol=1e-9)
    np.testing.assert_allclose(model.coef_draws_.mean(axis=0), model.coef_, atol=1e-9)
    model.save(tmp_path / "new.rulefit")
    loaded = load(tmp_path / "new.rulefit")
    np.testing.assert_array_equal(new.means(loaded, new.X), new.means(model, new.X))
    pd.testing.assert_frame_equal(loaded.recalibration_, model.recalibration_)
    explanation = explain(loaded, new.X, **old.link)
    output = fitted_of(model).family.output_position(old.link.get("output"))
    np.testing.assert_allclose(explanation.values.sum(axis=1) + explanation.baseline, eta[output])
    with pytest.warns(InputWarning, match="recalibrated on these very rows"):
        validate(loaded, new.X[::-1], new.y[::-1])


def test_the_mean_rate_is_the_observed_one_in_rows_with_gaps():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(1200, 2)), columns=["a", "b"])
    y = generator.poisson(np.exp(X["a"] + 0.5 * (X.index >= 600)))
    X["a"] = X["a"].mask(generator.random(1200) < 0.3)
    model = small_fit(X[:600], y[:600], rules=[], family="poisson", missing="impute", n_rule_sets=2)
    new = model.recalibrate(X[600:], y[600:])
    assert new.predict(X[600:]).mean() == pytest.approx(y[600:].mean(), rel=0.01)


def test_the_updates_are_the_regressions_of_r(tmp_path):
    found, rows = [], {}
    for name in ("binomial", "negative_binomial", "ordinal", "cox", "gaussian"):
        old, new = family_fit(name).model, new_case(name)
        design = new.arguments("clusters") if name == "gaussian" else {}
        found += estimate_and_error(old.recalibrate(new.X, new.y, slope=True, **design), "slope")
        rows[f"eta_{name}"] = eta_of(old, new.X)[0]
        rows |= dict(new.y) if name == "cox" else {name: fitted_of(old).family.code(new.y)}
    new = new_case("binomial")
    lasso = family_case("binomial").fit(shrinkage="lasso")
    found += lasso.recalibrate(new.X, new.y, slope=True).recalibration_["estimate"].tolist()
    found += estimate_and_error(lasso.recalibrate(new.X, new.y), "intercept")
    rows |= {"p": lasso.predict_proba(new.X)[:, 1], "site": new.study["clusters"]}
    pd.DataFrame(rows).astype(float).to_csv(tmp_path / "rows.csv")
    script = """
        d <- read.csv("rows.csv"); exact <- glm.control(1e-12)
        of <- function(fit, k) c(coef(fit)[k], sqrt(vcov(fit)[k, k]))
        robust <- estimatr::lm_robust(gaussian ~ eta_gaussian, d, clusters = site)
        counts <- MASS::glm.nb(negative_binomial ~ eta_negative_binomial, d)
        # glm.nb's own variance is from the expected information, and ours from the observed.
        loss <- function(b) -sum(dnbinom(counts$y, counts$theta, log = TRUE,
                                         mu = exp(model.matrix(counts) %*% b)))
        c(of(glm(binomial ~ eta_binomial, "binomial", d, control = exact), 2),
          coef(counts)[2], sqrt(solve(optimHess(coef(counts), loss))[2, 2]),
          of(MASS::polr(factor(ordinal) ~ eta_ordinal, d, Hess = TRUE), 1),
          of(survival::coxph(survival::Surv(time, event) ~ eta_cox, d), 1),
          coef(robust)[2], (robust$conf.high - robust$conf.low)[2] / (2 * qnorm(0.975)),
          coef(glm(binomial ~ qlogis(p), "binomial", d, control = exact)),
          of(glm(binomial ~ offset(qlogis(p)), "binomial", d, control = exact), 1))
    """
    found, expected = np.reshape(found, (-1, 2)), r_numbers(script, cwd=tmp_path).reshape(-1, 2)
    np.testing.assert_allclose(found[[0, 3, 5, 6]], expected[[0, 3, 5, 6]], 1e-5)
    np.testing.assert_allclose(found[[1, 2]], expected[[1, 2]], 1e-4)
    # The update takes the fewer degrees of freedom of its intercept and its slope.
    assert found[4].tolist() == [pytest.approx(expected[4, 0]), pytest.approx(expected[4, 1], 0.01)]


@pytest.mark.parametrize("name", ["gaussian", "poisson", "binomial", "multinomial"])
@pytest.mark.parametrize("design", [("clusters",), ("sample_weight", "offset")])
@pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")
def test_the_mean_prediction_is_the_observed_mean(name, design):
    """With clusters alone there are random intercepts, which a prediction averages over."""
    new = new_case(name)
    model = family_case(name).fit(*design).recalibrate(new.X, new.y, **new.arguments(*design))
    table = validate(model, new.X, new.y, **new.arguments(*design)).calibration["estimate"]
    predicted, observed = (table.xs(k, level="measure") for k in ("predicted", "observed"))
    np.testing.assert_allclose(predicted, observed, 1e-5)


def test_an_uncertain_level_gives_way_to_the_new_rows_own_error():
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"x": generator.normal(size=2030)})
    y = X["x"] + generator.normal(size=2030) * np.where(X.index < 30, 1, 2) + 5 * (X.index >= 30)
    options = {"rules": GivenRules(["x > 0"]), "shrinkage": Horseshoe(chains=1, draws=1000)}
    old = small_fit(X[:30], y[:30], **options)
    for n_new in (40, 2000):
        rows, outcome = X[30 : 30 + n_new], y[30 : 30 + n_new]
        model = old.recalibrate(rows, outcome)
        fitted, residuals = fitted_of(model), outcome - old.predict(rows)
        means = np.vstack(list(fitted.mean_draws(rows.to_numpy()))).mean(axis=0)
        assert means.mean() == pytest.approx(outcome.mean())
        assert means.std() == pytest.approx(residuals.sem(), rel=0.05)
    lower, upper = model.predict_interval(rows, kind="observation")
    assert outcome.between(lower, upper).mean() == pytest.approx(0.95, abs=0.015)


def test_intervals_cover_the_truth_of_a_population_with_other_odds():
    generator = np.random.default_rng(0)

    def cohort(n_rows, intercept, slope):
        X = pd.DataFrame({"x": generator.normal(size=n_rows)})
        risk = expit(intercept + slope * X["x"])
        return X, generator.random(n_rows) < risk, risk

    options = {"rules": GivenRules(["x > 0"]), "shrinkage": Horseshoe(chains=1, draws=400)}
    old, covered = small_fit(*cohort(4000, -1, 1.5)[:2], estimator=RuleFitClassifier, **options), []
    for _ in range(100):
        X, y, risk = cohort(200, 0, 1)
        lower, upper = old.recalibrate(X, y, slope=True).predict_interval(X)
        covered.append(risk.between(lower, upper).mean())
    assert 0.91 < np.mean(covered) < 0.99


def test_a_new_baseline_is_that_of_survfit_in_each_period_and_new_stratum(tmp_path):
    case, new = family_case("cox", 600), family_case("cox", 1500, seed=1)
    old = case.fit(periods=[1], unpenalized=["marker"])
    X = new.X.assign(site=np.where(new.X.index % 2, "a", "b"))
    y = Surv(new.y["time"] * np.where(X["site"] == "a", 0.5, 1), new.y["event"], strata=X["site"])
    model, fitted = old.recalibrate(X, y, slope=True), fitted_of(old)
    early, late = (one.predict(fitted.ensemble.rows(X).x) for one in fitted.by_period)
    y.assign(early=early, late=late).to_csv(tmp_path / "rows.csv")
    script = """
        library(survival); d <- read.csv("rows.csv")
        s <- survSplit(Surv(time, event == "True") ~ ., d, cut = 1, episode = "period", event = "e")
        s$eta <- ifelse(s$period == 1, s$early, s$late)
        fit <- coxph(Surv(tstart, time, e) ~ eta + strata(strata), s)
        base <- basehaz(fit, centered = FALSE); b <- coef(fit)
        H <- function(t, k) max(base$hazard[base$strata == k & base$time <= t])
        c(b, sapply(1:20, function(i) with(d[i, ], 1 - exp(
          -H(1, strata) * exp(b * early) - (H(2, strata) - H(1, strata)) * exp(b * late)))))
    """
    slope, *risks = r_numbers(script, cwd=tmp_path)
    assert model.recalibration_.at["slope", "estimate"] == pytest.approx(slope, 1e-6)
    # A prediction is a mean over draws, with the events pooled in steps.
    np.testing.assert_allclose(model.predict_risk(X[:20], HORIZON)[:, 0], risks, atol=0.015)
    assert min(step.n_events for step in fitted_of(model).family.steps) >= 5


def test_matched_sets_have_only_a_slope():
    (X, y, sets), (X_new, y_new, sets_new) = (
        matched_sets(0),
        matched_sets(1, 600, 3, lambda X: 0.4 * X["z"]),
    )
    options = {"rules": GivenRules(["z > 0"]), "shrinkage": Horseshoe(chains=1, draws=300)}
    old = RuleFitClassifier(random_state=1, **options).fit(X, y, clusters=sets)
    with pytest.raises(InputError, match="slope=True"):
        old.recalibrate(X_new, y_new, clusters=sets_new)
    model = old.recalibrate(X_new, y_new, clusters=sets_new, slope=True)
    _, lower, upper = model.recalibration_.loc["slope"]
    assert lower < 0.5 < upper < 1


def test_what_is_left_out_or_absent_is_told():
    new, model = new_case("cox_in_full"), family_fit("cox_in_full").model
    y = new.y.assign(event=new.y["event"].replace("death", "censored"))
    with pytest.warns(InputWarning) as caught:
        updated = model.recalibrate(new.X, y, slope=True)
    told = " ".join(str(warning.message) for warning in caught)
    assert "competing cause 'death'" in told
    assert "slope stays at 1" in told
    assert isinstance(updated, RuleFitSurvival)
    assert not updated.predict_risk(new.X, HORIZON, output="death").any()
    new, model = new_case("gaussian"), family_fit("gaussian").model
    with pytest.warns(InputWarning, match="Dropped 7 rows"):
        model.recalibrate(new.X, new.y.mask(new.y.index < 7))
    with pytest.warns(InputWarning, match="do not show that a higher prediction"):
        assert isinstance(model.recalibrate(new.X, -new.y, slope=True), RuleFitRegressor)


def test_rows_that_cannot_recalibrate_are_refused(tmp_path):
    (model, X, y, *_), new = family_fit("binomial"), new_case("binomial")
    rare = pd.Series(np.where(new.y.index < 4, "yes", "no"))
    separated = np.where(eta_of(model, new.X)[0] > 0, "yes", "no")
    for rows, options, message in [
        ((new.X[:9], new.y[:9]), {}, "at least 10 usable rows"),
        ((new.X, rare), {}, "at least 5 events"),
        ((new.X, rare.replace("yes", "no")), {}, "has the class 'yes'"),
        ((new.X, separated), {"slope": True}, "separate the outcomes"),
        ((new.X.iloc[[0] * 400].set_axis(new.X.index), new.y), {"slope": True}, "the same for all"),
        ((new.X, new.y), {"slope": "yes"}, "slope must be"),
        ((new.X, new_case("cox").y), {}, "has times"),
    ]:
        with pytest.raises(InputError, match=message):
            model.recalibrate(*rows, **options)
    with pytest.raises(InputError, match="same in all these rows"):
        family_fit("gaussian").model.recalibrate(new.X, np.ones(400))
    with pytest.raises(InputError, match="no longer describes its training rows"):
        write_report(model.recalibrate(new.X, new.y), X, y, tmp_path / "report.html")
