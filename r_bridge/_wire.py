"""The messages between the client and a worker.

A message is an 8-byte length and that much JSON, followed by the raw data of the arrays that the
JSON describes: in order, column by column, as R's own doubles and 32-bit integers. Neither side
depends on the other's version of Python or NumPy.
"""

import json
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np


@dataclass(frozen=True)
class Raw:
    """The bytes of a C-contiguous array, which R gets as a raw vector."""

    array: np.ndarray


Value: TypeAlias = (
    "bool | int | float | str | np.generic | np.ndarray | Raw"
    " | Sequence[Value] | Mapping[str, Value] | None"
)

_STORAGE = {"double": np.float64, "integer": np.int32, "logical": np.int32, "raw": np.uint8}
_RESULT = {"double": np.float64, "integer": np.int64, "logical": np.bool_}
_BLOCK_SIZE = 2**20  # elements converted at a time
_POLL_SECONDS = 0.05
MAX_INTEGER = 2**31 - 1


class Request:
    """A call, checked and described. The arrays are referred to, not copied."""

    def __init__(self, function: str, arguments: Mapping[str, Value], seed: int | None) -> None:
        self.arrays: list[tuple[np.ndarray, str]] = []
        self.header = {
            "function": _ascii(function, "The function's name"),
            "arguments": self._describe(dict(arguments), "arguments"),
            "seed": _checked_seed(seed),
        }

    def _describe(self, value: Value, path: str) -> dict[str, Any]:
        if value is None:
            return {"type": "null"}
        if isinstance(value, str):
            return {"type": "character", "text": _ascii(value, path)}
        if isinstance(value, Mapping):
            names = [_ascii(name, f"A key of {path}") for name in value]
            items = [self._describe(item, f"{path}[{name!r}]") for name, item in value.items()]
            return {"type": "list", "names": names, "items": items}
        if isinstance(value, list | tuple):
            items = [self._describe(item, f"{path}[{i}]") for i, item in enumerate(value)]
            return {"type": "list", "names": [], "items": items}
        if isinstance(value, Raw):
            array, r_type = value.array.reshape(-1).view(np.uint8), "raw"
        else:
            array = np.atleast_1d(np.asarray(value))
            r_type = _r_type(array, path)
        self.arrays.append((array, r_type))
        return {"type": r_type, "shape": array.shape}


def _ascii(text: object, what: str) -> str:
    if not (isinstance(text, str) and text.isascii() and "\0" not in text):
        raise ValueError(f"{what} is {text!r}, but only ASCII option words may go to R.")
    return text


def _checked_seed(seed: int | None) -> int | None:
    if seed is None:
        return None
    if not isinstance(seed, int | np.integer) or abs(int(seed)) > MAX_INTEGER:
        raise ValueError(f"R's seed must be an integer below 2**31 in size, not {seed!r}.")
    return int(seed)


def _r_type(array: np.ndarray, path: str) -> str:
    if array.dtype.kind not in "bfiu" or array.ndim > 2:
        raise TypeError(
            f"{path} has dtype {array.dtype} and shape {array.shape}, but only vectors and "
            "matrices of floats, integers or booleans can go to R."
        )
    if array.dtype.kind in "bf":
        return "logical" if array.dtype.kind == "b" else "double"
    largest = max(int(array.max(initial=0)), -int(array.min(initial=0)))
    if largest > 2**53:
        raise ValueError(f"{path} holds an integer beyond 2**53, which R would round.")
    return "integer" if largest <= MAX_INTEGER else "double"


def _column_blocks(array: np.ndarray, r_type: str) -> Iterator[np.ndarray]:
    """Pieces of the array in R's layout: views if it has that layout, or else small copies."""
    if array.size == 0:
        return
    columns = array.T
    step = max(1, _BLOCK_SIZE * len(columns) // array.size)
    for start in range(0, len(columns), step):
        yield np.ascontiguousarray(columns[start : start + step], dtype=_STORAGE[r_type])


class Channel:
    """The client's end of the socket. It calls `check` often, which raises to stop a wait."""

    def __init__(self, connection: socket.socket, check: Callable[[], None]) -> None:
        connection.settimeout(_POLL_SECONDS)
        self._connection = connection
        self._check = check

    def send_request(self, request: Request) -> None:
        body = json.dumps(request.header).encode()
        self._transfer(self._connection.send, memoryview(len(body).to_bytes(8, "little") + body))
        for array, r_type in request.arrays:
            for block in _column_blocks(array, r_type):
                self._transfer(self._connection.send, block.data.cast("B"))

    def receive_message(self) -> dict[str, Any]:
        return json.loads(self._read(int.from_bytes(self._read(8), "little")))

    def receive_array(self, node: dict[str, Any]) -> np.ndarray:
        if node["type"] == "character":
            return np.array(node["strings"], dtype=str).reshape(node["shape"], order="F")
        array = np.empty(node["shape"], dtype=_STORAGE[node["type"]], order="F")
        if array.size:
            self._transfer(self._connection.recv_into, array.T.data.cast("B"))
        return array.astype(_RESULT[node["type"]], copy=False)

    def _read(self, size: int) -> bytearray:
        buffer = bytearray(size)
        self._transfer(self._connection.recv_into, memoryview(buffer))
        return buffer

    def _transfer(self, move: Callable[[memoryview], int], buffer: memoryview) -> None:
        while len(buffer):
            self._check()
            try:
                count = move(buffer)
            except TimeoutError:
                continue
            except ConnectionError:
                count = 0
            if count == 0:
                raise WorkerGoneError
            buffer = buffer[count:]


class WorkerGoneError(Exception):
    """The other end of the socket no longer exists."""
