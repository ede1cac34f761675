from pathlib import Path

import pytest

import r_bridge
from r_bridge import _client


@pytest.fixture
def probes(monkeypatch):
    """Make workers load probes.R too."""
    path = Path(__file__).with_name("probes.R")
    monkeypatch.setattr(_client, "R_SOURCES", (*_client.R_SOURCES, path))
    return path


@pytest.fixture
def in_r(probes):
    """Evaluate R code in a worker, with the keyword arguments as its variables."""
    return lambda code, **variables: r_bridge.call("evaluate", {"code": code, **variables})
