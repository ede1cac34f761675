"""The notice of a long job, on a clock that only the model moves."""

import numpy as np
import pytest

from pyrulefit import explain
from pyrulefit._shapley import progress


@pytest.mark.parametrize(
    ("seconds_a_call", "notices"), [(0.1, []), (10, ["about 10 more minutes"])]
)
def test_a_job_of_many_minutes_says_so_at_its_start(seconds_a_call, notices, monkeypatch, caplog):
    notices_at_each_call = []

    def slow(rows):
        notices_at_each_call.append(len(caplog.messages))
        return rows.sum(axis=1)

    monkeypatch.setattr(progress, "monotonic", lambda: seconds_a_call * len(notices_at_each_call))
    explain(slow, np.ones((1, 6)), background=np.eye(6))
    assert len(caplog.messages) == len(notices)
    assert all(part in whole for part, whole in zip(notices, caplog.messages, strict=True))
    # Of the 62 coalitions that need predictions, only the first came before the notice.
    assert sum(notices_at_each_call) == 61 * len(notices)
