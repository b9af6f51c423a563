"""The `skerry` command in processes of its own."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import holds_run

SKERRY = [sys.executable, "-m", "skerry"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def finished(*words, **options):
    return subprocess.run([*SKERRY, *map(str, words)], **PIPES, **options)


def summary(*words, **options):
    done = finished(*words, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def started(*words, **options):
    with subprocess.Popen([*SKERRY, *map(str, words)], **PIPES, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def saved(folder, total="evaluations"):
    """A total of the run in that folder, as of its last save."""
    return RunFolder(folder).facts()["progress"][total] if holds_run(folder) else 0
