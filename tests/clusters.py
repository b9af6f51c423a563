"""Servers and workers as real processes, and a way to wait for them."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from skerry_common.genome.genomes import bare
from skerry_common.trials import repeats
from skerry_server.evolution.brood import Brood

TOKEN = "a token for the tests"


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return f"127.0.0.1:{holder.getsockname()[1]}"


def scores_from(backend, count, between=int):
    """Submit trials with seeds 0 to count - 1. Returns their scores, and the errors."""
    brood = Brood(0, repeats(bare(1, 1), 0, count), count, 0)
    backend.submit(brood, count)
    while not brood.has(count):
        between()
        backend.collect(0.01)
    assert brood.back == sum(map(len, brood.pieces.values())) == count
    return brood.outcome(count).scores, [one.error for one in brood.pieces.values() if one.error]


class Commands:
    """Starts skerry commands in one folder, and kills those that are left."""

    def __init__(self, folder):
        self.folder, self.started = folder, []

    def start(self, *arguments, prefix=(), **variables):
        log = self.folder / f"{len(self.started)}.log"
        with log.open("w") as stream:
            process = subprocess.Popen(
                [*prefix, sys.executable, "-m", "skerry", *map(str, arguments)],
                cwd=self.folder,
                env=os.environ | {"SKERRY_TOKEN": TOKEN} | variables,
                stdout=subprocess.PIPE,
                stderr=stream,
                text=True,
            )
        process.log = log
        self.started.append(process)
        return process

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            process.stdout.close()


def result_of(process):
    output = process.stdout.read()
    assert process.wait() == 0, process.log.read_text()
    return json.loads(output)


def finished(*words, **options):
    """One command, run to its end."""
    command = [sys.executable, "-m", "skerry", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)
