"""Start a scoring process as a fresh interpreter, on any system."""

import os
import socket
import subprocess
import sys

from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.keys import TOKEN_VARIABLE

if sys.platform == "win32":
    from skerry_worker.processes.windows import KILLS, Group, inherited
else:
    from skerry_worker.processes.posix import KILLS, Group, inherited

__all__ = ["KILLS", "Group", "inherited", "spawn"]

# It finds modules where this interpreter does, and never runs the user's script.
_PROGRAM = (
    "import gc, os, sys; gc.disable(); "
    "sys.path[:] = os.environ.pop('SKERRY_PATH').split(os.pathsep); "
    "from skerry_worker.processes.scoring import main; main()"
)
_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


def spawn(
    group: Group, number: int, bundle: TaskBundle, stream: socket.socket, status: int
) -> subprocess.Popen[bytes]:
    limits = {f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS}
    limits["PYTHONHASHSEED"] = "0"  # So that all workers go through a set of strings alike.
    own = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    env = limits | own | {"SKERRY_PATH": os.pathsep.join(map(str, sys.path))}
    return group.spawn(["-u", "-c", _PROGRAM, str(number)], env, stream, status, bundle.fileno())
