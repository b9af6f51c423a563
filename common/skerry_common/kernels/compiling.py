"""The decorators that compile a function, and the disk cache behind them.

Numba's own cache lives beside the source, misses an edit in a callee's file, and lets every
process compile at once. Ours names each entry by all the source it can depend on, and takes a
file lock to compile, so that one process works and the others load its result.
"""

import gc
import hashlib
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, cast

import numba
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.types import unliteral

from skerry_common.errors import UserError
from skerry_common.folders import cache_folder, locked

log = logging.getLogger("skerry")

if numba.config.DISABLE_JIT:
    raise UserError(
        "NUMBA_DISABLE_JIT is set, but skerry's kernels run only compiled. Unset it. "
        "To debug a task, run it with --workers 0."
    )
_IMPORT = re.compile(rb"^from (skerry[\w.]*) import", re.MULTILINE)
_FIRST_USE = "Compiling kernels for this machine. This takes some seconds, and only once."
# Without reference counts a function cannot allocate, and passing arrays around costs nothing.
_LEAN: dict[str, Any] = {"_nrt": False}
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Callable from Python, and cached. It cannot allocate: the caller passes every array."""
    return cached(function, source_stamp(function.__module__), no_cfunc_wrapper=True, **_LEAN)


def allocating[F: Callable[..., Any]](function: F) -> F:
    """A kernel that may make arrays. Keep its hot loops in routines."""
    return cached(function, source_stamp(function.__module__), no_cfunc_wrapper=True)


def routine[F: Callable[..., Any]](function: F) -> F:
    """Callable only from compiled code. It cannot allocate."""
    return _internal(function)


def inline[F: Callable[..., Any]](function: F) -> F:
    """A routine that is always inlined."""
    return _internal(function, forceinline=True)


def _internal[F: Callable[..., Any]](function: F, **options: Any) -> F:
    dispatcher = numba.njit(**options, **_INTERNAL, **_LEAN)(function)
    # A counter that starts at 0 is first typed as that literal, and Numba would compile for both.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template([*map(unliteral, args)], named)
    return cast(F, dispatcher)


def expanded[F: Callable[..., Any]](function: F) -> F:
    """Pasted into its caller before typing, which lets it return a view. Slow to compile."""
    return cast(F, numba.njit(inline="always")(function))


def cached[F: Callable[..., Any]](
    function: F, stamp: str, notice: str = _FIRST_USE, **options: Any
) -> F:
    """Compile on first call; `stamp` must change whenever the compiled code could."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = _DiskCache(function.__name__, stamp, notice, dispatcher.compile)
    dispatcher.compile = dispatcher._cache.compile
    return cast(F, dispatcher)


def entry_point[F: Callable[..., Any]](function: F, *arguments: object) -> F:
    """The kernel without its check of types: only for arguments of the very same types."""
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))


def seconds_compiling() -> float:
    """How long this process has spent compiling kernels and loading them."""
    return _DiskCache.seconds


def is_compiling() -> bool:
    """Whether this process is at one of those kernels now, as opposed to a user's own."""
    return _DiskCache.depth > 0


@cache
def source_stamp(module: str) -> str:
    """A hash of the module and of every skerry module that it imports, however indirectly."""
    seen, waiting = {module}, [module]
    while waiting:
        fresh = _read(waiting.pop())[1] - seen
        seen |= fresh
        waiting += fresh
    return hashlib.sha256(b"".join(_read(name)[0] for name in sorted(seen))).hexdigest()


@cache
def _read(module: str) -> tuple[bytes, set[str]]:
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    return hashlib.sha256(source).digest(), {name.decode() for name in _IMPORT.findall(source)}


@cache
def _announce(notice: str) -> None:
    log.info(notice)


class _DiskCache:
    """Stands in for a dispatcher's cache, with one file for each signature."""

    cache_path = None
    seconds, depth = 0.0, 0

    def __init__(
        self, name: str, stamp: str, notice: str, compile_signature: Callable[[Any], Any]
    ) -> None:
        self._name, self._stamp, self._notice = name, stamp, notice
        self._compile, self._held = compile_signature, ExitStack()

    def compile(self, signature: Any) -> Any:
        began, before = perf_counter(), _DiskCache.seconds
        _DiskCache.depth += 1
        try:
            with global_compiler_lock, self._held:
                return self._compile(signature)
        finally:
            _DiskCache.depth -= 1
            _DiskCache.seconds = before + perf_counter() - began

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context.codegen())
        if (content := _whole(path)) is None:
            _announce(self._notice)
            with suppress(OSError):  # With nowhere to write, each process compiles for itself.
                self._held.enter_context(locked(path.with_suffix(".lock")))
            if (content := _whole(path)) is None:
                if gc.isenabled():  # Collections would take a tenth of the time.
                    gc.disable()
                    self._held.callback(gc.enable)
                return None
        # Numba's own cache also loads all that compiling needs, SciPy too: 0.3 s and 50 MB.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        path = self._path(signature, result.codegen)
        draft = path.with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError):
            content = dumps(result._reduce())
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(path)

    def _path(self, signature: Any, codegen: Any) -> Path:
        machine = sys.version, numba.__version__, codegen.magic_tuple()
        key = hashlib.sha256(repr((self._stamp, signature, machine)).encode()).hexdigest()
        return cache_folder("kernels") / f"{self._name}-{key[:24]}.kernel"


def _whole(path: Path) -> memoryview | None:
    """An entry, unless it is absent or damaged: its machine code is run as it stands."""
    with suppress(OSError):
        entry = memoryview(path.read_bytes())
        if hashlib.sha256(entry[32:]).digest() == entry[:32]:
            return entry[32:]
    return None
