"""What a scoring process needs of Windows. `posix.py` has the same names, and describes them."""

import _winapi
import ctypes
import msvcrt
import os
import socket
import struct
import subprocess
import sys

assert sys.platform == "win32"

KILLS = {15}  # The status that os.kill and psutil leave. That of taskkill is any failure's.
# A JOBOBJECT_EXTENDED_LIMIT_INFORMATION with JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, and its class.
_KILL_ON_CLOSE, _EXTENDED_LIMITS = struct.pack("16xI124x", 0x2000), 9
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)


class Group:
    """A job object. Windows ends its processes when its handle closes, as it does if we die."""

    def __init__(self) -> None:
        self._job = _checked(_kernel.CreateJobObjectW(None, None))
        limits = _EXTENDED_LIMITS, _KILL_ON_CLOSE, len(_KILL_ON_CLOSE)
        _checked(_kernel.SetInformationJobObject(self._job, *limits))

    def spawn(
        self, arguments: list[str], env: dict[str, str], stream: socket.socket, *files: int
    ) -> subprocess.Popen[bytes]:
        handles = [*map(msvcrt.get_osfhandle, files)]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        # A socket is shared with one process, so skip a virtual environment's launcher, as
        # multiprocessing does.
        process = subprocess.Popen(
            [vars(sys)["_base_executable"], *arguments, *map(str, handles)],
            stdin=subprocess.PIPE,
            stdout=2,
            env=env | {"__PYVENV_LAUNCHER__": sys.executable},
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )
        assert process.stdin
        with process.stdin:
            process.stdin.write(stream.share(process.pid))
        return process

    def adopt(self, pid: int) -> None:
        process = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
        try:
            _checked(_kernel.AssignProcessToJobObject(self._job, process))
        finally:
            _winapi.CloseHandle(process)

    def is_frozen(self) -> bool:
        return False  # Only its time limit ends a suspended process.

    def kill(self) -> None:
        _winapi.CloseHandle(self._job)


def inherited(numbers: list[int]) -> list[int]:
    for number in numbers:
        os.set_handle_inheritable(number, False)
    files = (msvcrt.open_osfhandle(number, os.O_NOINHERIT) for number in numbers)
    return [socket.fromshare(sys.stdin.buffer.read()).detach(), *files]


def _checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
