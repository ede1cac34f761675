"""The peak memory of this process and all that it has started, R included."""

import threading
from contextlib import suppress
from typing import Self

import psutil


class PeakMemory:
    """Samples resident memory while a block runs. ``megabytes`` is the most that was seen."""

    def __enter__(self) -> Self:
        self.at_start = self.megabytes = _resident_megabytes()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._stop.wait(0.1):
            self.megabytes = max(self.megabytes, _resident_megabytes())


def _resident_megabytes() -> float:
    own, total = psutil.Process(), 0
    for process in [own, *own.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6
