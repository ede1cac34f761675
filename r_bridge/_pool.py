"""This process's workers: one for each concurrent caller, and idle ones are reused."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ._worker import Setup, Worker


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._all: set[Worker] = set()
        self._idle: list[Worker] = []

    @contextmanager
    def borrow(self, setup: Setup) -> Iterator[Worker]:
        """Lend a worker. Any exception kills it, since it may be in the middle of a message."""
        worker = self._take(setup)
        try:
            yield worker
        except BaseException:
            self._retire(worker)
            raise
        with self._lock:
            self._idle.append(worker)

    def _take(self, setup: Setup) -> Worker:
        while True:
            with self._lock:
                if not self._idle:
                    worker = Worker(setup)
                    self._all.add(worker)
                    return worker
                worker = self._idle.pop()
            if worker.setup == setup and worker.is_usable():
                return worker
            self._retire(worker)

    def _retire(self, worker: Worker) -> None:
        worker.kill()
        with self._lock:
            self._all.discard(worker)

    def stop_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            self._retire(worker)

    def start_afresh_after_fork(self) -> None:
        for worker in self._all:
            worker.disown()
        # Another thread may have held the lock, and that thread does not exist in this process.
        self._lock = threading.Lock()
        self._all, self._idle = set(), []


POOL = Pool()
# Busy workers, and those of a process that skips atexit, end when they see that it is gone.
atexit.register(POOL.stop_idle)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.start_afresh_after_fork)
