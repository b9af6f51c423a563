import os
import subprocess
import sys

# Forked, since that many interpreters would take a minute to start.
CROWD = """
import os
from numba.core import event
from skerry_common.kernels.compiling import kernel

@kernel
def warm(x):
    return x

@kernel
def triple(x):
    return 3 * x

warm(1)
gate, opener = os.pipe()
for _ in range(100):
    if not os.fork():
        os.close(opener)
        os.read(gate, 1)
        with event.install_recorder("numba:compile") as compiles:
            answer = triple(14)
        os.write(1, f"{answer},{bool(compiles.buffer)} ".encode())
        os._exit(0)
os.close(opener)
for _ in range(100):
    os.wait()
"""


def test_of_a_hundred_processes_that_start_at_once_only_one_compiles(tmp_path):
    (tmp_path / "crowd.py").write_text(CROWD)
    variables = os.environ | {"SKERRY_CACHE": str(tmp_path / "cache")}

    output = subprocess.check_output([sys.executable, tmp_path / "crowd.py"], env=variables)

    assert sorted(output.split()) == [b"42,False"] * 99 + [b"42,True"]
