"""Why trials failed, and how many for each reason."""

import os
from collections import Counter

import numpy as np
import pytest

import skerry
from skerry_common.genome.genomes import bare
from skerry_common.trials import Outcome, join_outcomes, repeats
from skerry_common.wire.outcomes import MAX_ERRORS, sendable
from skerry_server.evolution.reasons import Reason, merged, reasons_for
from skerry_server.store.reader import RunFolder


def counts(folder):
    return {each["line"][:10]: each["count"] for each in RunFolder(folder).facts()["reasons"]}


@pytest.mark.parametrize("workers", [0, 2])
def test_every_failure_is_counted_under_its_own_reason_through_a_resume(tmp_path, workers):
    log = str(tmp_path / "log")

    @skerry.task(inputs=1, outputs=1, memory=False)
    def fragile(net):
        output = net.step([1])[0]
        fault = {0: "ValueError", 1: "KeyError: ", 2: "fragile sc"}.get(int(abs(output) * 1e6) % 9)
        if fault:
            with open(log, "a") as file:
                file.write(f"{net.digest} {fault}\n")
        if fault == "ValueError":
            raise ValueError(f"{output} is out of range\nand this is a second line")
        if fault == "KeyError: ":
            raise KeyError("speed")
        return np.nan if fault else -abs(output - 0.5)

    options = {"workers": workers, "verify": False, "population": 60}
    skerry.evolve(fragile, seed=1, generations=3, algorithm="ga", out=tmp_path / "a", **options)
    before = counts(tmp_path / "a")
    result = skerry.resume(tmp_path / "a", fragile, generations=6, **options)

    with open(log) as file:
        faults = Counter(line[:-1].partition(" ")[2] for line in set(file))
    assert counts(tmp_path / "a") == faults and len(faults) == 3
    assert sum(before.values()) < faults.total() == result.failures


def test_a_crash_has_its_own_reason(tmp_path):
    @skerry.task(inputs=1, outputs=1, memory=False)
    def crashing(net):
        output = net.step([1])[0]
        return os._exit(3) if output < 0 else output

    options = {"seed": 1, "population": 4, "generations": 1, "workers": 1}
    result = skerry.evolve(crashing, out=tmp_path, **options)

    assert counts(tmp_path) == {"The worker": result.failures}


def test_many_messages_of_one_class_leave_room_for_another():
    lines = [f"KeyError: {'x' * k}" for k in range(100)] + ["OSError: no licence"]

    kept = merged(Reason(line, line, 1) for line in lines)

    assert [(each.line, each.count) for each in kept[-2:]] == [
        ("KeyError: other messages", 95),
        ("OSError: no licence", 1),
    ]


def test_an_error_explains_no_failure_of_another_job_or_past_the_limit():
    nans = np.full(600, np.nan)
    errors = sendable({k: f"ValueError: {k}" for k in range(600)})
    parts = [Outcome(nans, nans, errors=errors), Outcome(nans, nans, errors={1: "OSError"})]

    whole = join_outcomes(repeats(bare(1, 1), 0, 1200), parts).part(10, 700)

    found = reasons_for(whole.errors, np.ones(690, bool))
    assert [each.count for each in found] == [MAX_ERRORS - 1 - 10, 99]
