"""The objects in an R file, as rdata parses them. R is not started, and no code is run."""

import bz2
import gzip
import lzma
import warnings
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from rdata.parser import DEFAULT_ALTREP_MAP, RData, RObject, RObjectType, parse_data

from pyrulefit._data.errors import InputError
from pyrulefit._data.files._faults import DAMAGED

_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x28\xb5\x2f\xfd": lambda content: pa.input_stream(pa.py_buffer(content), "zstd").read(),
}
# A workspace, or one object in binary, text or native form.
_R_HEADERS = (b"RDX", b"RDA", b"RDB", b"X\n", b"A\n", b"A\r\n", b"B\n")
_UNSUPPORTED = (
    "holds something that only R can read, such as a fitted model, a plot, a raw vector or "
    "hundreds of objects."
)


def _integer_sequence(state: RObject) -> tuple[Any, np.ndarray]:
    """rdata's own version drops the last two numbers of a falling sequence such as ``n:1``."""
    size, start, step = map(int, state.value)
    return replace(state.info, type=RObjectType.INT), start + step * np.arange(size)


_COMPACT_VECTORS = {
    **DEFAULT_ALTREP_MAP,
    b"compact_intseq": _integer_sequence,
    # R wraps a data frame of many columns when it sets an attribute.
    b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"],
}


def parse_r_file(path: Path) -> RData:
    content, is_whole = _decompressed(path.read_bytes())
    if not content.startswith(_R_HEADERS):
        raise InputError(f"It is not an R data file. {DAMAGED}")
    try:
        with warnings.catch_warnings():
            # They say only that the extension does not fit the content.
            warnings.simplefilter("ignore")
            return parse_data(content, altrep_constructor_dict=_COMPACT_VECTORS)
    # The parser has no error of its own: it fails wherever it loses its way.
    except Exception as error:
        raise InputError(
            f"It {_UNSUPPORTED}" if is_whole else f"It may be cut short, or it {_UNSUPPORTED}",
            "Open it in R, and save the data frame alone with saveRDS().",
        ) from error


def _decompressed(content: bytes) -> tuple[bytes, bool]:
    """The content, and whether a checksum has shown it to be whole."""
    for magic, decompress in _DECOMPRESSORS.items():
        if content.startswith(magic):
            try:
                return decompress(content), True
            except (EOFError, OSError, ValueError, lzma.LZMAError, zlib.error) as error:
                raise InputError(f"It cannot be decompressed ({error}). {DAMAGED}") from error
    return content, False
