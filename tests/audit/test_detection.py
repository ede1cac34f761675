"""The audit passes a right analysis, and finds each kind of fault when one is planted."""

from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.audit import changes
from benchmarks.audit.checks import audit, planned
from benchmarks.audit.result import Result
from benchmarks.audit.summary import has_failed, script
from benchmarks.studies.simulate import RandomStudy, simulate
from benchmarks.studies.spec import DESIGNS, FAMILIES, FEATURES, Spec
from benchmarks.studies.study import Study

PLAIN, LINEAR = Spec(0, n_rows=240), Spec(0, n_rows=240, is_linear=True)


def plant(monkeypatch, fault):
    """Every model is fitted to ``fault(study)``, and judged against the study itself."""
    monkeypatch.setattr(RandomStudy, "fit", lambda study, seed: Study.fit(fault(study), seed))


def test_the_studies_cross_every_family_with_every_design_and_have_every_feature():
    plans = [planned(seed) for seed in range(1000, 4000)]
    assert len({(spec.family, spec.design) for spec, _ in plans}) == len(FAMILIES) * len(DESIGNS)
    assert {name for spec, _ in plans for name in spec.features} == set(FEATURES)
    assert {check for _, check in plans} == {"regression", "null", *changes.CHANGES}


@pytest.mark.parametrize("seed", range(5))
def test_a_script_rebuilds_its_study(seed):
    names = {}
    exec("\n".join(script(seed).splitlines()[:3]), names)
    pd.testing.assert_frame_equal(names["study"].X, simulate(planned(seed)[0]).X)
    assert names["spec"] == planned(seed)[0]


def test_least_squares_passes_and_every_contrast_is_compared():
    result = audit(LINEAR, "regression")
    assert (result.failures, result.refusals, result.measures["compared"]) == ({}, [], 4)


@pytest.mark.parametrize("features", [(), ("recurrent_events",)])
def test_start_stop_rows_agree_with_coxph_and_can_be_split(features):
    spec = replace(PLAIN, family="survival", features=("start_stop_rows", *features))
    result = audit(replace(spec, is_linear=True), "regression")
    assert (result.failures, result.refusals, result.measures["compared"]) == ({}, [], 4)
    result = audit(spec, "split_time")
    assert (result.failures, result.refusals, result.measures["seeds"]) == ({}, [], 1)


def test_a_wrong_slope_is_found(monkeypatch):
    plant(monkeypatch, lambda study: replace(study, y=study.y + 0.15 * study.X["flag"]))
    assert list(audit(LINEAR, "regression").failures) == ["estimate differs from R"]


def test_ignored_clusters_are_found(monkeypatch):
    plant(monkeypatch, lambda study: replace(study, design={}))
    trial = replace(LINEAR, design="trial", n_clusters=12, n_rows=600)
    assert "interval narrower than R's" in audit(trial, "regression").failures


def test_a_shifted_mean_is_found(monkeypatch):
    plant(monkeypatch, lambda study: replace(study, y=study.y + 0.05))
    assert list(audit(PLAIN, "null").failures) == ["mean prediction"]


def test_dependence_on_the_order_of_rows_is_found(monkeypatch):
    plant(monkeypatch, lambda study: replace(study, X=study.X[:160], y=study.y[:160]))
    assert "changed by row_order" in audit(PLAIN, "row_order").failures


def test_a_crash_and_a_refusal_to_fit_are_different_failures(monkeypatch):
    refused = audit(replace(PLAIN, effects="within"), "null")
    assert list(refused.failures) == ["a valid study was refused"]
    plant(monkeypatch, lambda study: 1 / 0)
    assert next(iter(audit(PLAIN, "null").failures)).startswith("crash: ZeroDivisionError")


@pytest.mark.parametrize(("one_in", "fails"), [(20, False), (9, True)])
def test_false_findings_are_judged_by_their_rate(one_in, fails):
    results = [
        Result(seed, "null", false_findings={"verdict": seed % one_in == 0}) for seed in range(400)
    ]
    assert has_failed(results) == fails
