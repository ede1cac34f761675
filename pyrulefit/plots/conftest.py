"""Gives the plots' examples the names that the package's docstring sets up."""

from collections.abc import Iterator
from textwrap import dedent
from typing import Any

import pytest
from matplotlib import pyplot

import pyrulefit


@pytest.fixture(scope="session")
def example_names() -> dict[str, Any]:
    names = {name: getattr(pyrulefit, name) for name in dir(pyrulefit)}
    exec(dedent(str(pyrulefit.plots.__doc__).partition("::")[2]), names)
    return names


@pytest.fixture(autouse=True)
def _example(doctest_namespace: dict[str, Any], example_names: dict[str, Any]) -> Iterator[None]:
    pyplot.switch_backend("agg")
    doctest_namespace.update(example_names)
    yield
    doctest_namespace.clear()
    pyplot.close("all")
