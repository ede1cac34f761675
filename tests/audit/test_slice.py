"""The first studies of ``make audit``."""

from benchmarks.audit.checks import audit, planned, with_matched_sets
from benchmarks.audit.summary import has_failed, summary


def test_the_first_studies_pass():
    results = [audit(*planned(seed)) for seed in range(20)]
    assert not has_failed(results), summary(results)


def test_the_first_matched_studies_pass():
    seeds = with_matched_sets(range(100))[100:]
    results = [audit(*planned(seed)) for seed in seeds]
    assert all(planned(seed)[0].has("matched") for seed in seeds)
    assert results[0].measures["compared"]
    assert not has_failed(results), summary(results)
