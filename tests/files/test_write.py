import csv
import errno
import os
import platform
import subprocess
import sys

import pandas as pd
import pytest

from pyrulefit._data.atomic import atomic_path
from pyrulefit._data.files import read_table, write_csv


def saved_rows(tmp_path, frame, index):
    write_csv(frame, tmp_path / "out.csv", index=index)
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@a", " =a", "\ta"])
def test_text_is_never_a_formula(tmp_path, text, dtype):
    frame = pd.DataFrame({text: [text]}, pd.Index([text], name=text), dtype=dtype)
    before = frame.copy()
    assert saved_rows(tmp_path, frame, index=True) == [[f"'{text}"] * 2] * 2
    assert frame.equals(before)


def test_numbers_stay_numbers_beside_text(tmp_path):
    index = pd.MultiIndex.from_tuples([("=a", -1), ("=a", -1)], names=["p", "q"])
    frame = pd.DataFrame({"x": [-0.1, None], "mixed": [-2, "-b"]}, index)
    assert saved_rows(tmp_path, frame, index=True) == [
        ["p", "q", "x", "mixed"],
        ["'=a", "-1", "-0.1", "-2"],
        ["'=a", "-1", "", "'-b"],
    ]


def test_a_written_table_reads_back(tmp_path):
    frame = pd.DataFrame({"âge": [1 / 3, -2e-20], "b": pd.Categorical(['say "no"', "a, b"])})
    write_csv(frame, tmp_path / "out.csv", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.csv"), frame, check_exact=True)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half(path):
        with atomic_path(path) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "out.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half(tmp_path / "out.txt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


KILLED_WRITE = """
import os, signal, sys
from pyrulefit._data.atomic import atomic_path

with atomic_path(sys.argv[1]) as temporary:
    temporary.write_text("participants' rows")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_the_next_write_removes_what_a_kill_left_and_spares_a_live_write(tmp_path):
    (tmp_path / ".pyrulefit-notes").touch()
    with atomic_path(tmp_path / "live.csv") as live:
        live.write_text("being written")
        subprocess.run([sys.executable, "-c", KILLED_WRITE, tmp_path / "killed.csv"], check=False)
        assert "participants' rows" in [path.read_text() for path in tmp_path.iterdir()]
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / "next.csv", index=False)
    assert {path.name for path in tmp_path.iterdir()} == {
        ".pyrulefit-notes",
        "live.csv",
        "next.csv",
    }
    assert (tmp_path / "live.csv").read_text() == "being written"


def test_another_machines_write_is_removed_only_when_it_is_old(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-c", KILLED_WRITE, tmp_path / "killed.csv"], check=False)
    (left,) = tmp_path.iterdir()
    monkeypatch.setattr(platform, "node", lambda: "another machine")
    write_csv(pd.DataFrame({"a": [1]}), tmp_path / "next.csv", index=False)
    assert left.exists()
    os.utime(left, (0, 0))
    write_csv(pd.DataFrame({"a": [1]}), tmp_path / "next.csv", index=False)
    assert not left.exists()


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "out.csv"
    path.touch(mode=0o600)
    mode = os.stat(path).st_mode
    with atomic_path(path) as temporary:
        temporary.write_text("private")
        assert os.stat(temporary).st_mode == mode
    write_csv(pd.DataFrame({"a": [1]}), path, index=False)
    assert os.stat(path).st_mode == mode
    assert read_table(path)["a"].tolist() == [1]


def test_unusable_targets_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        write_csv(pd.DataFrame(), tmp_path / "absent" / "out.csv", index=False)
    with pytest.raises(IsADirectoryError, match="is a folder"):
        write_csv(pd.DataFrame(), tmp_path, index=False)


@pytest.mark.parametrize("names_a_file", [True, False])
def test_a_failed_write_names_its_target(tmp_path, names_a_file):
    def fill_the_disk(path):
        with atomic_path(path) as temporary:
            raise OSError(errno.ENOSPC, "No space", str(temporary) if names_a_file else None)

    with pytest.raises(OSError, match=r"No space: '.*/out\.csv'$") as caught:
        fill_the_disk(tmp_path / "out.csv")
    assert caught.value.errno == errno.ENOSPC
