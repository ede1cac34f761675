"""The worker process: embeds R through rpy2 and serves one call at a time.

The runtime's own Python runs this file as a script, so it imports nothing from its package.
`_wire.py` describes the messages.
"""

import contextlib
import ctypes
import gc
import json
import math
import os
import select
import shutil
import signal
import socket
import sys
import threading
import time
from typing import Any

import numpy as np

_IDLE_SECONDS = 0.5
_PARENT_POLL_SECONDS = 0.1


class Server:
    """An embedded R with the project's R files loaded, and the socket to the parent."""

    def __init__(self, connection: socket.socket, runtime: str, sources: list[str]) -> None:
        from rpy2 import rinterface
        from rpy2.rinterface_lib import callbacks

        # By default rpy2 logs each fragment of R's messages, with a prefix of its own.
        callbacks.consolewrite_warnerror = sys.stderr.write
        rinterface.embedded.set_initoptions(("rpy2", "--vanilla", "--no-echo"))
        rinterface.initr(interactive=False)
        self.connection = connection
        self.r = rinterface
        self.base = rinterface.baseenv
        self.functions = self.base["new.env"](parent=rinterface.globalenv)
        for source in sources:
            self.base["sys.source"](source, envir=self.functions)
        # R gets a bare pointer to the callback, so Python has to keep its owner alive.
        self.callback = rinterface.SexpExtPtr.from_pyobject(self.send_progress)
        self.functions["bridge_start"](runtime, self.callback)

    def serve(self) -> None:
        self.send({"kind": "ready"})
        while True:
            self.answer(json.loads(self.read(int.from_bytes(self.read(8), "little"))))
            if not select.select([self.connection], [], [], _IDLE_SECONDS)[0]:
                self.release_memory()

    def answer(self, request: dict[str, Any]) -> None:
        arguments = self.receive_value(request["arguments"])
        seed = self.r.NULL if request["seed"] is None else request["seed"]
        error, warnings, names, values = self.functions["bridge_call"](
            request["function"], arguments, seed
        )
        results = [
            {"name": name, "type": kind[0], "shape": [int(size) for size in shape]}
            | ({"strings": list(flat)} if kind[0] == "character" else {})
            for name, (kind, shape, flat) in zip(names, values, strict=True)
        ]
        self.send(
            {"kind": "done", "error": list(error), "warnings": list(warnings), "results": results}
        )
        for kind, _, flat in values:
            if kind[0] != "character" and len(flat):
                self.connection.sendall(flat.memoryview().cast("B"))

    def receive_value(self, node: dict[str, Any]) -> Any:
        if node["type"] == "null":
            return self.r.NULL
        if node["type"] == "character":
            return self.r.StrSexpVector([node["text"]])
        if node["type"] == "list":
            items = [self.receive_value(item) for item in node["items"]]
            value = self.base["list"](*items)
            if node["names"]:
                value.do_slot_assign("names", self.r.StrSexpVector(node["names"]))
            return value
        # Allocate in R and read straight into it: the only copy on this side.
        value = self.base["vector"](node["type"], float(math.prod(node["shape"])))
        if len(value):
            self.read_into(np.asarray(value).data.cast("B"))
        if len(node["shape"]) > 1:
            value.do_slot_assign("dim", self.r.IntSexpVector(node["shape"]))
        return value

    def send_progress(self, steps: Any) -> Any:
        self.send({"kind": "progress", "steps": steps[0]})
        return self.r.NULL

    def send(self, message: dict[str, Any]) -> None:
        body = json.dumps(message).encode()
        self.connection.sendall(len(body).to_bytes(8, "little") + body)

    def read(self, size: int) -> bytearray:
        buffer = bytearray(size)
        self.read_into(memoryview(buffer))
        return buffer

    def read_into(self, buffer: memoryview) -> None:
        while len(buffer):
            count = self.connection.recv_into(buffer)
            if count == 0:
                raise ConnectionError("The parent closed the connection.")
            buffer = buffer[count:]

    def release_memory(self) -> None:
        gc.collect()
        self.base["gc"](verbose=False)
        # glibc keeps freed memory unless it is asked. Other C libraries have no such function.
        with contextlib.suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def leave(scratch: str) -> None:
    """End this process and any that R started, which share its process group."""
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


def watch_parent(parent: int, scratch: str) -> None:
    # This thread runs even during a long BLAS call, because rpy2 releases the GIL while R works.
    # PR_SET_PDEATHSIG would not do: it fires when the *thread* that started us ends.
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    leave(scratch)


def main() -> None:
    descriptor, parent, runtime, *sources = sys.argv[1:]
    scratch = os.getcwd()
    threading.Thread(target=watch_parent, args=(int(parent), scratch), daemon=True).start()
    connection = socket.socket(fileno=int(descriptor))
    connection.set_inheritable(False)
    connection.setblocking(True)
    try:
        Server(connection, runtime, sources).serve()
    except ConnectionError:
        leave(scratch)


if __name__ == "__main__":
    main()
