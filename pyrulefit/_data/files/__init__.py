"""Tables from and to files."""

from pyrulefit._data.files._read import read_table
from pyrulefit._data.files._write import write_csv

__all__ = ["read_table", "write_csv"]
