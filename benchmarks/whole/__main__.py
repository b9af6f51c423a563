"""Time and peak memory of the whole product, as Markdown tables.

usage: python -m benchmarks.whole [SECTION]...
"""

import os
import secrets
import sys
import tempfile
from contextlib import chdir
from importlib import import_module

from benchmarks.cache import CHECKOUT

SECTIONS = "starting", "searching", "features", "populations", "links", "rows", "processors"


def main() -> None:
    os.environ["SKERRY_TOKEN"] = secrets.token_hex(16)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(CHECKOUT), os.environ.get("PYTHONPATH", "")])
    for name in sys.argv[1:] or SECTIONS:
        section = import_module(f"benchmarks.whole.{name}")
        print(f"\n### {name.capitalize()}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            section.main()


if __name__ == "__main__":
    main()
