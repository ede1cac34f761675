import pytest

from pyrulefit._data.files import read_table


@pytest.fixture
def read_text(tmp_path):
    """Save some text as a CSV file, and read it."""

    def read(text, *, saved_as="utf-8", **options):
        path = tmp_path / "cohort.csv"
        path.write_bytes(text.encode(saved_as))
        return read_table(path, **options)

    return read


@pytest.fixture
def read_cells(read_text):
    """Read some cells as the column x of a tab-separated file."""

    def read(cells, **options):
        lines = [f"{number}\t{cell}" for number, cell in enumerate(cells)]
        return read_text("\n".join(["id\tx", *lines]), **options)["x"]

    return read
