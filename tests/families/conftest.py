import pytest

from family_cases import NAMES, family_case


@pytest.fixture(scope="session", params=NAMES)
def family(request):
    """The case of each family in turn."""
    return family_case(request.param)
