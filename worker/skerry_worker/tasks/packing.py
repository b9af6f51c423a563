"""How a user's code travels.

The file that defines the task travels by value, as a script or a notebook must, so it is never
run again. The user's other modules travel as source and are imported on arrival; then their data
is set to what it was here. Installed libraries are expected to be there.

A task that uses what cannot be pickled, such as a lock, has its own file imported there too.
"""

import io
import linecache
import marshal
import os
import pickle
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib import import_module, invalidate_caches
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from skerry_common.errors import UserError
from skerry_worker.tasks.fingerprint import Survey
from skerry_worker.tasks.mirrors import mirror_of, moved
from skerry_worker.tasks.seeding import GLOBAL_GENERATORS
from skerry_worker.tasks.sources import is_own, is_own_path, own_overloads, own_sources

_Bytes = NDArray[np.uint8]

_SHARED_BYTES = 2**16
_MEMOISED = type(lru_cache(len))  # Pickled by name, which a worker would not know.
_imported: dict[str, str] = {}  # For each module that came with a task, the name of its files.


class Packed(NamedTuple):
    """Whatever is large is an array of bytes, so that a host's processes share one copy."""

    things: bytes
    arrays: list[_Bytes]  # The things' out-of-band buffers.
    files: dict[str, _Bytes]  # By their paths where they were packed.
    modules: list[str]
    import_folders: list[str]
    working_folder: str | None
    origin: tuple[str, int] | None  # The host and the inode of that folder.


def pack(things: object, survey: Survey, data: dict[str, bytes]) -> Packed:
    files = dict(data)
    sources = own_sources(survey.modules)
    files |= {source.path: source.text for source in sources.values()}
    for path in survey.files:  # Paths made from `__file__` follow it.
        with suppress(OSError):
            files[path] = Path(path).read_bytes()
    try:
        pickled = _pickled(things, survey, files, {*sources} - survey.origins)
    except Exception as error:
        try:
            pickled = _pickled(things, survey, files, {*sources})
        except Exception:
            raise UserError(
                f"The task cannot be sent to worker processes: {error}. Make that object in the "
                "task's setup function, or run with workers=0."
            ) from None
    # Workers that share these folders also find what is not sent, such as a compiled extension.
    searched = [os.path.abspath(folder) for folder in sys.path if is_own_path(str(folder))]
    folders = [*dict.fromkeys([*searched, *(source.import_folder for source in sources.values())])]
    contents = {path: np.frombuffer(content, np.uint8) for path, content in files.items()}
    folder = os.getcwd() if data else None
    return Packed(*pickled, contents, [*sources], folders, folder, _place_of(folder, data))


def _place_of(folder: str | None, files: Iterable[str]) -> tuple[str, int] | None:
    """None unless the folder and the files are all there."""
    with suppress(OSError):
        if folder and all(map(os.path.exists, files)):
            return socket.gethostname(), os.stat(folder).st_ino
    return None


def _pickled(
    things: object, survey: Survey, files: dict[str, bytes], imported: set[str]
) -> tuple[bytes, list[_Bytes]]:
    """`imported` are the modules that a worker is to import."""
    settings = [
        (module, name, value)
        for (module, name), value in survey.settings.items()
        if module in imported and _can_be_sent(value)
    ]
    stream, by_value = io.BytesIO(), survey.origins - imported
    with _by_value(by_value):
        packer = _Packer(stream, files, survey.home, imported)
        packer.dump((things, settings, survey.overloads))
        packer.dump([each for each in packer.definitions if each.__module__ in by_value])
    return stream.getvalue(), packer.arrays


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

    def __init__(
        self, stream: io.BytesIO, files: dict[str, bytes], home: str, imported: set[str]
    ) -> None:
        arrays: list[_Bytes] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if not (small := len(buffer.raw()) < _SHARED_BYTES):
                arrays.append(np.frombuffer(buffer.raw(), np.uint8))
            return small

        super().__init__(stream, 5, is_small)
        self.arrays = arrays
        self._imported = imported
        self.definitions: list[Any] = []  # The functions and classes at the top of a module.
        folders = {folder for path in files for folder in Path(path).parents}
        above_home = Path(home).parents[1:] if home else ()
        self._places = {*files, *(str(f) for f in folders if f.name and f not in above_home)}

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, FunctionType | type) and thing.__qualname__.isidentifier():
            self.definitions.append(thing)
        for place, generator in enumerate(GLOBAL_GENERATORS):
            if thing is generator:  # As after `from random import gauss`.
                return _global_generator, (place,)
        if (
            isinstance(thing, _MEMOISED)
            and thing.__module__ not in self._imported
            and is_own(thing.__module__)
        ):
            return _memoised, (thing.__wrapped__, thing.cache_parameters())
        if isinstance(thing, CodeType):  # cloudpickle drops its file, which a traceback needs.
            return _with_source, (marshal.dumps(thing), linecache.getlines(thing.co_filename))
        if isinstance(thing, FunctionType) and thing.__module__ in self._imported:
            module, name = thing.__module__, thing.__qualname__
            named = getattr(sys.modules.get(module), name, None)
            if getattr(named, "__wrapped__", None) is thing:  # As under @skerry.task.
                return _undecorated, (module, name)
        return super().reducer_override(thing)

    def persistent_id(self, thing: object) -> tuple[bytes, bool] | None:
        is_path = isinstance(thing, PurePath)
        if (is_path or type(thing) is str) and str(thing) in self._places:
            return os.fsencode(str(thing)), is_path
        return None


def _with_source(marshalled: bytes, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if lines:
        linecache.cache[code.co_filename] = 0, None, lines, code.co_filename
    return code


def _undecorated(module: str, name: str) -> Any:
    return getattr(import_module(module), name).__wrapped__


def _global_generator(place: int) -> Any:
    return GLOBAL_GENERATORS[place]


def _memoised(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: Packed, mirror: Path | None) -> None:
        super().__init__(io.BytesIO(packed.things), buffers=[a.data for a in packed.arrays])
        self._mirror = mirror

    def persistent_load(self, mark: tuple[bytes, bool]) -> Path | str:
        path = moved(os.fsdecode(mark[0]), self._mirror)
        return path if mark[1] else str(path)


def unpack(packed: Packed) -> Any:
    """Files are used where they were if they are there, and otherwise from a copy of that tree."""
    name, mirror = mirror_of({path: content.data for path, content in packed.files.items()})
    # In the user's very folder, a file that differs is one that the task has written to.
    at_home = packed.origin and packed.origin == _place_of(packed.working_folder, packed.files)
    data_mirror = None if at_home else mirror
    if packed.working_folder:
        with suppress(OSError):
            os.chdir(moved(packed.working_folder, data_mirror))
    for folder in (str(moved(folder, mirror)) for folder in reversed(packed.import_folders)):
        sys.path[:] = [folder, *(other for other in sys.path if other != folder)]
    for module in packed.modules:
        if _imported.get(module, name) != name:  # An earlier task's module of the same name.
            sys.modules.pop(module, None)
        if module not in sys.modules:
            _imported[module] = name
    invalidate_caches()
    try:
        unpacker = _Unpacker(packed, data_mirror)
        things, settings, overloads = unpacker.load()
        for each in unpacker.load():
            _make_findable(each)
        for module, member, value in settings:
            setattr(import_module(module), member, value)
        for target, definition in overloads:
            if (target, definition) not in own_overloads():  # Importing its module may have.
                overload(target)(definition)
    except Exception as error:
        raise UserError(
            f"A worker cannot load the task: {type(error).__name__}: {error}. Install the task's "
            "libraries there, and list its data in files=."
        ) from None
    return things


def _make_findable(definition: Any) -> None:
    """By its name, which is how pickle and so `multiprocessing` refer to it."""
    name = definition.__module__
    if name not in sys.modules:
        sys.modules[name] = _StandIn(name)
    vars(sys.modules[name]).setdefault(definition.__name__, definition)


class _StandIn(ModuleType):
    """For the task's own file, which is run only if something else in it is wanted after all."""

    def __getattr__(self, member: str) -> Any:
        if member.startswith("__"):
            raise AttributeError(member)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), member)
