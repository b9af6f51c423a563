"""How a parcel travels.

The file that defines the task travels by value, as a script or a notebook must, so it is never
run again. The user's other modules travel as source and are imported on arrival; then their data
is set to what it was here. Installed libraries are expected to be there.
"""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib import import_module, invalidate_caches
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from skerry_common.errors import UserError
from skerry_common.folders import cache_folder
from skerry_common.network.file import write_whole
from skerry_worker.tasks.fingerprint import Survey
from skerry_worker.tasks.seeding import GLOBAL_GENERATORS
from skerry_worker.tasks.sources import is_own, own_sources

_MEMOISED = type(lru_cache(len))  # Pickled by name, which a worker would not know.
_imported: dict[str, str] = {}  # For each module that came in a parcel, that parcel's name.


class Packed(NamedTuple):
    things: bytes
    files: dict[str, bytes]  # By their paths where they were packed.
    modules: list[str]
    import_folders: list[str]
    working_folder: str | None


def pack(things: object, survey: Survey, data: dict[str, bytes]) -> Packed:
    files = dict(data)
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
            _Packer(stream, files, survey).dump((things, settings))
    except Exception as error:
        raise UserError(
            f"The task cannot be sent to worker processes: {error}. Make that object in the "
            "task's setup function, or run with workers=0."
        ) from None
    folders = sorted({source.import_folder for source in sources.values()})
    return Packed(stream.getvalue(), files, [*sources], folders, os.getcwd() if data else None)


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

    def __init__(self, stream: io.BytesIO, files: dict[str, bytes], survey: Survey) -> None:
        super().__init__(stream)
        home, self._origins = survey.home, survey.origins
        folders = {folder for path in files for folder in Path(path).parents}
        above_home = Path(home).parents[1:] if home else ()
        self._places = {*files, *(str(f) for f in folders if f.name and f not in above_home)}

    def reducer_override(self, thing: Any) -> Any:
        for place, generator in enumerate(GLOBAL_GENERATORS):
            if thing is generator:  # As after `from random import gauss`.
                return _global_generator, (place,)
        if isinstance(thing, _MEMOISED) and thing.__module__ in self._origins:
            return _memoised, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)

    def persistent_id(self, thing: object) -> tuple[bytes, bool] | None:
        is_path = isinstance(thing, PurePath)
        if (is_path or type(thing) is str) and str(thing) in self._places:
            return os.fsencode(str(thing)), is_path
        return None


def _global_generator(place: int) -> Any:
    return GLOBAL_GENERATORS[place]


def _memoised(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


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


def unpack(packed: Packed) -> Any:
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
    return things
