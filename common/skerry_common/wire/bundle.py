"""A task packed into one file, which all the processes of a host map into memory.

The file holds the user's code and data. No other user can open it, and the system removes it
when the last process that holds it ends, however that happens.
"""

import hashlib
import mmap
import pickle
import struct
import tempfile
from typing import TYPE_CHECKING

from skerry_common.errors import RunError, UserError

if TYPE_CHECKING:  # A supervisor handles bundles without loading NumPy or Numba.
    from skerry_common.task import Task

_HEADER = struct.Struct("<Q56x")  # The length of the section that follows, which stays aligned.


class TaskBundle:
    """Sections: the task's pickle, then each array that the pickle refers to."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="skerry-")  # noqa: SIM115
        self._hash = hashlib.sha256()
        self.size = 0

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def fileno(self) -> int:
        return self._file.fileno()

    def append(self, data: bytes | memoryview) -> None:
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise RunError(
                f"Cannot keep the task in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from None
        self._hash.update(data)
        self.size += len(data)

    def read(self, offset: int, count: int) -> bytes:
        with mmap.mmap(self.fileno(), 0, access=mmap.ACCESS_READ) as whole:
            return whole[offset : offset + count]

    def close(self) -> None:
        self._file.close()


def pack_task(task: Task) -> TaskBundle:
    import cloudpickle

    buffers: list[pickle.PickleBuffer] = []
    try:
        pickled = cloudpickle.dumps(task, protocol=5, buffer_callback=buffers.append)
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{task.spec.name} cannot be sent to workers: {error}. "
            "Create that object inside the function, or use --workers 0."
        ) from None
    bundle = TaskBundle()
    for section in memoryview(pickled), *(buffer.raw() for buffer in buffers):
        bundle.append(_HEADER.pack(len(section)))
        bundle.append(section)
        bundle.append(bytes(-len(section) % _HEADER.size))
    return bundle


def unpack_task(descriptor: int) -> Task:
    """Runs the code in the bundle. Arrays share their memory until a process writes to them."""
    rest, sections = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY)), []
    while rest:
        end = _HEADER.size + _HEADER.unpack_from(rest)[0]
        sections.append(rest[_HEADER.size : end])
        rest = rest[end + -end % _HEADER.size :]
    task: Task = pickle.loads(sections[0], buffers=sections[1:])
    return task
