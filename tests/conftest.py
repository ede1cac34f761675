import gc

import pytest
from hypothesis import settings

from reference_cases import CASE_NAMES, load_case
from small_fits import mixed_cohort, small_fit

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Every later garbage collection would otherwise walk through all the imported libraries."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", params=CASE_NAMES)
def case(request):
    """Each reference case in turn."""
    return load_case(request.param)


@pytest.fixture(scope="session")
def cohort():
    """X and y, which every test shares and none may change."""
    return mixed_cohort()


@pytest.fixture(scope="session")
def pooled_model(cohort):
    """A short fit with every kind of term, pooled over three rule sets."""
    return small_fit(*cohort, n_rule_sets=3, n_knots=3)
