import pytest

from reference_cases import CASE_NAMES, load_case


@pytest.fixture(scope="session", params=CASE_NAMES)
def case(request):
    """Each reference case in turn."""
    return load_case(request.param)
