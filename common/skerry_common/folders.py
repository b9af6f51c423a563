"""Files and folders: where the cache is, whether locks work, and writing in one step."""

import atexit
import errno
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

_VARIABLE = "SKERRY_CACHE"
_NO_LOCKS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP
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


def write_whole(path: Path, content: bytes | memoryview) -> None:
    """Replace a file in one step, so that a kill or a full disk spares the old one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
