import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit

from pyrulefit._families import Binomial, Gaussian, Poisson
from pyrulefit._study.arguments import study_of
from pyrulefit._study.study import Study
from pyrulefit._study.variance import error_of_mean
from pyrulefit._validation.calibration import Calibration
from pyrulefit._validation.comparison import net_benefits
from pyrulefit._validation.held_out import HeldOut
from r_oracle import r_numbers


def of_risks(truth, risk, generator, level=0.95):
    y = (generator.random(len(risk)) < truth).astype(float)
    return Calibration(HeldOut(Binomial(), y, Study()), risk, level)


def test_statistics_and_curve_are_those_of_the_survey_package(tmp_path):
    generator = np.random.default_rng(0)
    eta, cluster = generator.normal(size=600), generator.integers(40, size=600)
    truth = 0.3 + 0.7 * eta + generator.normal(0, 0.5, 40)[cluster]
    rows = pd.DataFrame({"eta": eta, "cluster": cluster, "stratum": cluster % 3}).assign(
        weight=generator.uniform(1, 5, 600).astype(np.float32).astype(float),
        years=(years := generator.uniform(0.5, 3, 600)),
        yes=1.0 * (generator.logistic(size=600) < truth),
        count=1.0 * generator.poisson(years * np.exp(truth)),
        size=truth + generator.normal(size=600),
    )
    rows.to_csv(tmp_path / "rows.csv")
    script = """
        suppressMessages(library(survey)); rows <- read.csv("rows.csv")
        design <- svydesign(~cluster, strata = ~stratum, weights = ~weight, data = rows)
        last <- function(formula, family) {
          fit <- svyglm(formula, design, family = family, epsilon = 1e-12)
          c(tail(coef(fit), 1), tail(SE(fit), 1))
        }
        ratio <- svyratio(~count, ~I(years * exp(eta)), design)
        k <- as.numeric(commandArgs(TRUE))
        bent <- bquote(yes ~ splines::ns(eta, knots = .(k[2:3]), Boundary.knots = .(k[c(1, 4)])))
        curved <- svyglm(eval(bent), design, family = quasibinomial(), epsilon = 1e-12)
        end <- predict(curved, data.frame(eta = k[5]))
        c(last(yes ~ offset(eta), quasibinomial()), last(yes ~ eta, quasibinomial()),
          last(count ~ offset(eta + log(years)), quasipoisson()),
          last(count ~ eta + offset(log(years)), quasipoisson()),
          last(size ~ offset(eta), gaussian()), last(size ~ eta, gaussian()),
          log(coef(ratio)), SE(ratio) / coef(ratio), coef(end), SE(end))
    """

    def calibration(family, outcome, means, offset=None):
        study = study_of(np.ones(600, bool), rows["weight"], cluster, cluster % 3, offset)[0]
        return Calibration(HeldOut(family, rows[outcome].to_numpy(), study), means, 0.95)

    risks = calibration(Binomial(), "yes", expit(eta))
    rates = calibration(Poisson(), "count", years * np.exp(eta), np.log(years))
    every = risks, rates, calibration(Gaussian(), "size", eta)
    found = [own.statistics.loc[name] for own in every for name in ("intercept", "slope")]
    grid, *end = logit(risks.curve.iloc[-1])
    found = np.array([*found, np.log(rates.statistics.loc["observed_over_expected"]), end])
    knots = np.quantile(eta, [0.05, 0.35, 0.65, 0.95], method="nearest")
    expected = r_numbers(script, *knots, grid, cwd=tmp_path)
    quantile = error_of_mean(risks.held.study, eta).critical_value(0.95)
    np.testing.assert_allclose(found[:, 0], expected[::2], 1e-5)
    np.testing.assert_allclose((found[:, 2] - found[:, 0]) / quantile, expected[1::2], 1e-5)


def test_groups_have_wilsons_intervals():
    generator = np.random.default_rng(0)
    risk = expit(generator.normal(-2, 3, 1000))
    groups = of_risks(risk, risk, generator, 0.9).groups
    # Each group of 100 rows takes Student's quantile in place of the normal one.
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.95, 99))
    wilson = sm.stats.proportion_confint(groups["events"], groups["rows"], alpha, "wilson")
    np.testing.assert_allclose(groups[["lower", "upper"]].T, wilson, atol=1e-12)
    assert groups["rows"].tolist() == [100] * 10


def test_what_is_clearly_and_materially_wrong_gets_a_remark():
    generator = np.random.default_rng(0)
    eta = generator.normal(0.1, 0.8, 2000)

    def kinds(truth, risk):
        return [fault.kind for fault in of_risks(truth, risk, generator).faults]

    too_low = of_risks(expit(eta[:200] + 0.9), expit(eta[:200]), generator)
    assert too_low.faults[0].kind == "overall"
    assert too_low.faults[0][1:3] == pytest.approx((too_low.means.mean(), too_low.held.y.mean()))
    assert "slope" in kinds(expit(eta), expit(2 * eta))
    assert "group" in kinds(np.where(abs(eta - 0.1) < 0.2, 0.75, expit(eta)), expit(eta))
    many = expit(generator.normal(size=100_000))
    assert not kinds(expit(logit(many) + 0.05), many)


def test_true_risks_seldom_get_a_remark():
    generator = np.random.default_rng(0)
    risks = expit(generator.normal(-1, 1, (100, 300)))
    # Three checks at 5% each.
    assert np.mean([bool(of_risks(risk, risk, generator).faults) for risk in risks]) <= 0.15


def test_a_constant_prediction_has_no_slope_or_curve():
    calibration = of_risks(0.3, np.full(200, 0.3), np.random.default_rng(0))
    assert calibration.statistics.loc["slope"].isna().all()
    assert calibration.curve.empty
    assert len(calibration.groups) == 1


def test_net_benefit_counts_true_and_false_positives():
    generator = np.random.default_rng(0)
    risk = expit(generator.normal(size=500)).round(2)
    calibration = of_risks(risk, risk, generator)
    table, y = net_benefits({"rule ensemble": calibration}), calibration.held.y
    for threshold in (0.05, 0.3, 0.8):
        gain = y - (1 - y) * threshold / (1 - threshold)
        expected = [np.mean(gain * (risk >= threshold)), gain.mean()]
        np.testing.assert_allclose(table.loc[threshold], expected)
