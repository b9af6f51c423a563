"""A user's code and data files, packed to open on a machine that has neither.

The file that defines the task travels by value, as a script or a notebook must, so it is never
run again. The user's other modules travel as source and are imported on arrival; then their data
is set to what it was here. Installed libraries are expected to be there.
"""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module, invalidate_caches
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from skerry_common.errors import UserError
from skerry_common.folders import cache_folder
from skerry_common.network.file import write_whole
from skerry_worker.tasks.fingerprint import Survey, fingerprint
from skerry_worker.tasks.sources import is_own, own_sources

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

MAX_BYTES = 2**29
MAX_FILES = 20_000

_imported: dict[str, str] = {}  # For each module that came in a parcel, that parcel's name.


class _Packed(NamedTuple):
    things: bytes
    files: dict[str, bytes]  # By their paths where they were packed.
    modules: list[str]
    import_folders: list[str]
    working_folder: str | None


class Parcel:
    """Holds the things themselves until it is pickled."""

    def __init__(self, *things: Any, files: Paths = ()) -> None:
        self._things: tuple[Any, ...] | None = things
        self._survey = Survey(*things)
        named = [files] if isinstance(files, str | os.PathLike) else files
        self._data = _read_all([_locate(Path(path), self._survey.home) for path in named])
        contents = [(Path(path).name, content) for path, content in self._data.items()]
        self.fingerprint = fingerprint(self._survey.fingerprint, contents)
        self.travelled = False

    def afresh(self) -> "Parcel":
        return Parcel(*self.open(), files=[*self._data])

    def open(self) -> tuple[Any, ...]:
        if self._things is None:
            self._things = _unpack(self._packed)
        return self._things

    def __getstate__(self) -> dict[str, Any]:
        sent = {"_packed": self._packed, "fingerprint": self.fingerprint}
        return {**sent, "_things": None, "travelled": True}

    @cached_property
    def _packed(self) -> _Packed:
        survey, files = self._survey, dict(self._data)
        sources = own_sources(survey.modules)
        files |= {source.path: source.text for source in sources.values()}
        for path in survey.files:  # So that tracebacks can show their lines.
            with suppress(OSError):
                files[path] = Path(path).read_bytes()
        settings = [
            (module, name, value)
            for (module, name), value in survey.settings.items()
            if module in sources and module not in survey.origins and _can_be_sent(value)
        ]
        stream = io.BytesIO()
        try:
            with _by_value(survey.origins):
                _Packer(stream, files, survey.home).dump((self._things, settings))
        except Exception as error:
            raise UserError(
                f"The task cannot be sent to worker processes: {error}. Make that object in the "
                "task's setup function, or run with workers=0."
            ) from None
        folders = sorted({source.import_folder for source in sources.values()})
        return _Packed(
            stream.getvalue(), files, [*sources], folders, os.getcwd() if self._data else None
        )


def _locate(path: Path, home: str) -> Path:
    for place in path, home / path:
        if place.exists():
            return Path(os.path.abspath(place))
    raise UserError(f"The task's files include {path}, which does not exist. Check files=.")


def _read_all(paths: list[Path]) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    size = 0
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            if not file.is_file() or "__pycache__" in file.parts:
                continue
            size += file.stat().st_size
            if size > MAX_BYTES or len(contents) >= MAX_FILES:
                raise UserError(
                    f"The task's files pass {MAX_BYTES >> 20} MB or {MAX_FILES:,} files at {file}. "
                    "Put large data on the workers' machines, and load it in setup."
                )
            try:
                contents[str(file)] = file.read_bytes()
            except OSError as error:
                raise UserError(f"Cannot read {file}: {error.strerror}. Check files=.") from None
    return dict(sorted(contents.items()))


def _can_be_sent(value: object) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True


@contextmanager
def _by_value(names: set[str]) -> Iterator[None]:
    fresh = names - cloudpickle.list_registry_pickle_by_value() - {"__main__"}
    modules: list[ModuleType] = [sys.modules[n] for n in fresh if n in sys.modules and is_own(n)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Marks the paths of packed files and their folders, so that they can follow the files."""

    def __init__(self, stream: io.BytesIO, files: dict[str, bytes], home: str) -> None:
        super().__init__(stream)
        folders = {folder for path in files for folder in Path(path).parents}
        above_home = Path(home).parents[1:] if home else ()
        self._places = {*files, *(str(f) for f in folders if f.name and f not in above_home)}

    def persistent_id(self, thing: object) -> tuple[bytes, bool] | None:
        is_path = isinstance(thing, PurePath)
        if (is_path or type(thing) is str) and str(thing) in self._places:
            return os.fsencode(str(thing)), is_path
        return None


class _Unpacker(pickle.Unpickler):
    def __init__(self, things: bytes, mirror: Path | None) -> None:
        super().__init__(io.BytesIO(things))
        self._mirror = mirror

    def persistent_load(self, mark: tuple[bytes, bool]) -> Path | str:
        path = _moved(os.fsdecode(mark[0]), self._mirror)
        return path if mark[1] else str(path)


def _moved(path: str, mirror: Path | None) -> Path:
    return mirror.joinpath(*Path(path).parts[1:]) if mirror else Path(path)


def _holds(path: Path, content: bytes) -> bool:
    try:
        return path.stat().st_size == len(content) and path.read_bytes() == content
    except OSError:
        return False


def _unpack(packed: _Packed) -> tuple[Any, ...]:
    """Files are used where they were if they are there, and otherwise from a copy of that tree."""
    name, mirror = hashlib.sha256(pickle.dumps(packed.files)).hexdigest()[:24], None
    if not all(_holds(Path(path), content) for path, content in packed.files.items()):
        mirror = cache_folder("tasks") / name
        mirror.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, content in packed.files.items():
            if not _holds(copy := _moved(path, mirror), content):
                copy.parent.mkdir(parents=True, exist_ok=True)
                write_whole(copy, content)
    if packed.working_folder:
        with suppress(OSError):
            os.chdir(_moved(packed.working_folder, mirror))
    for folder in (str(_moved(folder, mirror)) for folder in packed.import_folders):
        sys.path[:] = [folder, *(other for other in sys.path if other != folder)]
    for module in packed.modules:
        if _imported.get(module, name) != name:  # An earlier task's module of the same name.
            sys.modules.pop(module, None)
        if module not in sys.modules:
            _imported[module] = name
    invalidate_caches()
    try:
        things, settings = _Unpacker(packed.things, mirror).load()
        for module, member, value in settings:
            setattr(import_module(module), member, value)
    except Exception as error:
        raise UserError(
            f"A worker cannot load the task: {type(error).__name__}: {error}. Install the task's "
            "libraries there, and list its data in files=."
        ) from None
    return things  # type: ignore[no-any-return]
