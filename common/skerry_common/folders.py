"""Files and folders: where the cache is, whether locks work, and writing in one step."""

import atexit
import errno
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from platformdirs import user_cache_path

_VARIABLE = "SKERRY_CACHE"
_NO_LOCKS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP
# Windows replaces no file that is open, as it may be for a moment in a reader or a virus scanner.
_PAUSES = (0.01, 0.1, 1.0) * (sys.platform == "win32")
_has_locks: dict[int, bool] = {}  # By device.


def cache_folder(subject: str) -> Path:
    """A private folder outside the install, which may be read-only. It may not exist yet."""
    if not os.environ.get(_VARIABLE) and not (has_home() or os.environ.get("XDG_CACHE_HOME")):
        os.environ[_VARIABLE] = tempfile.mkdtemp(prefix="skerry-")  # Workers inherit it.
        atexit.register(shutil.rmtree, os.environ[_VARIABLE], ignore_errors=True)
    return Path(os.environ.get(_VARIABLE) or user_cache_path("skerry")) / subject


def has_home() -> bool:
    """A container's user may have none."""
    return os.path.expanduser("~") != "~"


def has_locks(folder: Path) -> bool:
    """Many clusters' file systems have none. A folder that cannot be tried counts as usual."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        device = folder.stat().st_dev
        if device not in _has_locks:
            with tempfile.TemporaryFile(dir=folder) as probe:
                try:
                    fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _has_locks[device] = True
                except OSError as error:
                    _has_locks[device] = error.errno not in _NO_LOCKS
        return _has_locks[device]
    except OSError:
        return True


@contextmanager
def locked(file: Path, wait: bool = True) -> Iterator[None]:
    """One process at a time, where there are locks. If it may not wait, raises TimeoutError."""
    from filelock import FileLock  # Slow to import, and seldom needed.

    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(file, timeout=-1 if wait else 0) if has_locks(file.parent) else nullcontext():
        yield


def write_whole(path: Path, content: bytes | memoryview) -> None:
    """Replace a file in one step, so that a kill or a full disk spares the old one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        for pause in _PAUSES:
            with suppress(PermissionError):
                draft.replace(path)
                return
            time.sleep(pause)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
