"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside ``path``, which becomes ``path`` if the block succeeds.

    The temporary path has the same suffix, for writers that choose a format by it. After a
    failure or an interrupt it is removed, and an earlier file at ``path`` is untouched.
    """
    target = Path(path).expanduser().resolve()
    check_target(target)
    temporary = target.with_name(f".{uuid4().hex}{target.suffix}")
    try:
        yield temporary
        if target.exists():
            # A file of participants' data that was made private has to stay so.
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
