"""Time and peak memory of the whole product, as a page of Markdown.

usage: python -m benchmarks.whole [SECTION]...
"""

import os
import platform
import re
import secrets
import sys
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import numba

from benchmarks.cache import CHECKOUT

SECTIONS = "starting", "searching", "features", "populations", "links", "rows", "kernels"
HEAD = """# Timings

`make bench` writes this page. These figures are from {cores} cores of an {processor}, with Python
{python} and Numba {numba}. [Benchmarks](benchmarks.md) has the quality of results.

Tables, series, networks and tasks are made up from seed 0, and no search was tuned to them;
searches use seed 1. A cell with a figure for memory is one run in a fresh process, and one without
is the best of three rounds in a warm one. Memory is the peak of the largest process, or of the
server. A server has one host with two workers, over loopback. "(3×)" means three times as fast as
the peer in that row's name, so under 1 the peer is ahead."""


def main() -> None:
    os.environ["SKERRY_TOKEN"] = secrets.token_hex(16)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(CHECKOUT), os.environ.get("PYTHONPATH", "")])
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {"python": platform.python_version(), "numba": numba.__version__}
    print(HEAD.format(cores=os.cpu_count(), processor=[*processor, "Arm"][0], **versions))
    for name in sys.argv[1:] or SECTIONS:
        section = import_module(f"benchmarks.whole.{name}")
        print(f"\n## {name.capitalize()}\n\n{section.__doc__.strip()}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            section.main()


if __name__ == "__main__":
    main()
