"""Copies of a task's files, on a host that lacks them. Each lasts while some process uses it.

What the task writes among them is kept.
"""

import hashlib
import json
import logging
import os
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from skerry_common.folders import cache_folder, has_locks, locked, write_whole

log = logging.getLogger("skerry")

_INDEX = ".copies"  # Each copy's hash.
_USER = ".user-"  # Begins the name of a file that a process keeps locked while it uses the copies.
_held: dict[Path, ExitStack] = {}  # For good: the system unlocks them however the process ends.


def mirror_of(files: dict[str, memoryview]) -> tuple[str, Path | None]:
    """A name for these files, and the folder of their copies unless they are all in place."""
    digests = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
    name = hashlib.sha256(repr(digests).encode()).hexdigest()[:24]
    if all(_holds(Path(path), digest) for path, digest in digests.items()):
        return name, None
    mirror = cache_folder("tasks") / name
    with locked(mirror.with_name("lock")):
        mirror.mkdir(mode=0o700, exist_ok=True)
        if not (mirror / _INDEX).exists():
            for path, content in files.items():
                moved(path, mirror).parent.mkdir(parents=True, exist_ok=True)
                write_whole(moved(path, mirror), content)
            write_whole(mirror / _INDEX, json.dumps(digests).encode())
        if mirror not in _held:
            claim = locked(mirror / f"{_USER}{os.urandom(6).hex()}")
            _held.setdefault(mirror, ExitStack()).enter_context(claim)
    remove_unused_mirrors()
    return name, mirror


def moved(path: str, mirror: Path | None) -> Path:
    """The path may be that of another kind of system."""
    if not mirror:
        return Path(path)
    if path.startswith("/"):
        return mirror.joinpath(*PurePosixPath(path).parts[1:])
    drive, *rest = PureWindowsPath(path).parts
    return mirror.joinpath("".join(filter(str.isalnum, drive)), *rest)


def remove_unused_mirrors() -> None:
    """Without locks, any of them may be in use."""
    folder = cache_folder("tasks")
    with suppress(OSError), locked(folder / "lock"):
        for index in [*folder.glob(f"*/{_INDEX}")] * has_locks(folder):
            with suppress(OSError):
                for claim in [*index.parent.glob(f"{_USER}*")]:
                    with locked(claim, wait=False):
                        pass
                    claim.unlink(missing_ok=True)
                digests = json.loads(index.read_bytes())
                index.unlink()
                _remove_copies(index.parent, digests)


def _remove_copies(mirror: Path, digests: dict[str, str]) -> None:
    for path, digest in digests.items():
        if _holds(moved(path, mirror), digest):
            moved(path, mirror).unlink()
    for compiled in [*mirror.rglob("__pycache__/*")]:
        compiled.unlink()
    for folder, *_ in os.walk(mirror, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)
    if mirror.exists():
        kept = mirror.rename(mirror.with_name(f"written-{os.urandom(6).hex()}"))
        log.info("The files that the task wrote on this machine are in %s.", kept)


def _holds(path: Path, digest: str) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == digest
    except OSError:
        return False
