"""Tables from and to files."""

from pyrulefit._data.files._read import read_table
from pyrulefit._data.files._write import csv_bytes, write_csv

__all__ = ["csv_bytes", "read_table", "write_csv"]
