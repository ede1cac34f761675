"""The first studies of ``make audit``."""

from benchmarks.audit.checks import audit, planned
from benchmarks.audit.summary import has_failed, summary


def test_the_first_studies_pass():
    results = [audit(*planned(seed)) for seed in range(20)]
    assert not has_failed(results), summary(results)
