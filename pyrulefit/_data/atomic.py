"""Writing a file whole or not at all."""

import os
import platform
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil

_PREFIX = ".pyrulefit-"
_TEMPORARY_NAME = re.compile(re.escape(_PREFIX) + r"(?P<machine>\d+)-(?P<pid>\d+)-[0-9a-f]{32}")
# Whether another machine's process still runs cannot be asked, but no write pauses for this long.
_ABANDONED_SECONDS = 3600


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside ``path``, which becomes ``path`` if the block succeeds.

    The temporary path has the same suffix, for writers that choose a format by it. After a
    failure or an interrupt it is removed, and an earlier file at ``path`` is untouched. After a
    kill it is removed by the next write to that folder.
    """
    target = Path(path).expanduser().resolve()
    check_target(target)
    _remove_abandoned(target.parent)
    name = f"{_PREFIX}{_machine()}-{os.getpid()}-{uuid4().hex}{target.suffix}"
    temporary = target.with_name(name)
    try:
        # A file of participants' data that was made private has to stay so, even while written.
        temporary.touch(0o600 if target.exists() else 0o666)
        yield temporary
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        # The system names the temporary file, or for a full disk none.
        if error.errno is not None and error.filename in (None, temporary, str(temporary)):
            error.filename = str(target)
            del error.filename2
        raise
    finally:
        temporary.unlink(missing_ok=True)


def _machine() -> int:
    return zlib.crc32(os.fsencode(platform.node()))


def _remove_abandoned(folder: Path) -> None:
    """Delete the temporary files of killed processes, which may hold participants' rows."""
    for path in folder.glob(f"{_PREFIX}*"):
        if not (writer := _TEMPORARY_NAME.match(path.name)):
            continue
        is_dead = int(writer["machine"]) == _machine() and not psutil.pid_exists(int(writer["pid"]))
        # It may be another user's, or its writer may just have renamed it.
        with suppress(PermissionError, FileNotFoundError):
            if is_dead or time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()


def check_target(target: Path) -> None:
    folder = target.parent
    if not folder.is_dir():
        raise FileNotFoundError(
            f"Cannot write {target.name}: the folder {folder} does not exist. "
            "Create it, or choose another."
        )
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {target}: it is a folder. Add a file name.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {target}: it is not an ordinary file. Choose another path.")
    if not os.access(folder, os.W_OK):
        raise PermissionError(
            f"Cannot write {target.name}: the folder {folder} is read-only. Choose another."
        )
