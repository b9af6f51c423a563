"""What may change when a run is resumed, and what may not."""

import logging
import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from skerry.configuring import configure, flattened, merged
from skerry.invocation import Invocation
from skerry.options import Options, Placement
from skerry.running.founding import found
from skerry.running.verifying import Home
from skerry.tasks.catalog import resolve_task
from skerry_common import PYTHON
from skerry_common.errors import UserError
from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import Operator, join
from skerry_common.interface import Interface
from skerry_common.network.file import from_json, read_network
from skerry_common.task import Task
from skerry_common.trials import repeats
from skerry_server.algorithms.base import Event
from skerry_server.evolution.reasons import Reason
from skerry_server.evolution.state import RunState
from skerry_server.settings import Limits, Settings
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import BEST, damaged

log = logging.getLogger("skerry")

RESTARTED = (
    "This release cannot continue the search as it was saved, so it starts again from the run's "
    "best networks. History and totals are kept."
)
OTHER_PYTHON = (
    "The task's code cannot be compared with what another version of Python or skerry stored, so "
    "an edit to it may go unnoticed."
)
_ADJUSTABLE = "parallel", "timeout"
_REPEATS = 8


class _Spec(msgspec.Struct):
    identity: str
    interface: Interface
    seen: bool


class _Progress(msgspec.Struct):
    evaluations: int
    generations: int
    seconds: float
    failures: int
    immigrants: int


class Stored(msgspec.Struct, rename={"invocation": "recipe", "spec": "brief"}):
    """The facts that resuming needs."""

    invocation: Invocation
    spec: _Spec
    settings: Settings
    limits: Limits
    placement: Placement
    progress: _Progress
    python: str = ""  # Format 1 does not say.
    reasons: list[Reason] = []
    result: dict[str, Any] = {}


def stored_facts(facts: dict[str, Any], folder: Path) -> Stored:
    try:
        totals = facts.get("progress", {}) | facts.get("result", {})
        return msgspec.convert(facts | {"progress": totals}, Stored)
    except msgspec.ValidationError as error:
        raise damaged(folder, error) from None


def find_task(invocation: Invocation, folder: Path) -> Task:
    """Its files are sought where the run began, and then from the working directory."""
    if invocation.task is None:
        raise UserError(
            f"The task of {folder} was a Python object, and a run stores no code. Give it again: "
            f"skerry.resume({str(folder)!r}, task), or skerry run TASK --out {folder} --resume."
        )
    anchored = invocation.anchored()
    try:
        return resolve_task(anchored.task, anchored.settings)
    except UserError as error:
        raise UserError(
            f"{error} If the task's files have moved, name them again: "
            f"skerry run TASK --out {folder} --resume."
        ) from None


def has_changed(task: Task, stored: Stored, run: RunFolder) -> bool:
    """A user's code is known by its bytecode. Under another Python, only its scores can tell."""
    new, old = task.spec, stored.spec
    by_bytecode = new.code == "impure" or (new.code == "foreign" and new.compiled)
    if new.identity == old.identity or stored.python == PYTHON or not by_bytecode:
        return new.identity != old.identity
    sizes = {(len(each.interface.inputs), len(each.interface.outputs)) for each in (old, new)}
    if len(sizes) > 1 or new.game or new.moving or not (front := run.front()):
        return len(sizes) > 1
    trials = repeats(from_json(front[-1].network)[0], 0, _REPEATS)
    if (scores := Home(task, trials, _REPEATS * stored.settings.timeout).scores()) is None:
        return True
    # The old score may have been the luckiest of many, or hold a rare outcome that these lack.
    luck = 2 * np.ptp(scores) or (math.inf if new.noisy else 0)
    return not math.isclose(np.mean(scores), front[-1].score, rel_tol=1e-6, abs_tol=luck)


def changed_task(folder: Path) -> UserError:
    return UserError(
        f"The task or its data has changed since {folder} began, so old and new scores "
        f"cannot be compared. Restore it, or start a new run with --from {folder}."
    )


def adjusted(stored: Stored, options: Options, folder: Path) -> Options:
    """The options to go on with."""
    before = msgspec.to_builtins(stored.settings)
    settings = configure(Settings, merged(before, options.named_settings))
    old = dict(flattened(before))
    for name, value in flattened(msgspec.to_builtins(settings)):
        if value != old.get(name) and name not in _ADJUSTABLE:
            raise UserError(
                f"{folder} began with {name} {old.get(name, 'unset')}, which cannot become "
                f"{value}. Leave it out, or start a new run with --from {folder}."
            )
    placement, limits = options.placement, _limits(stored, options.limits)
    placement = replace(placement, verify=placement.verify and stored.placement.verify)
    if placement.listen and not placement.peer:
        placement = replace(placement, peer=stored.placement.peer)
    return replace(options, settings=settings, limits=limits, placement=placement)


def _limits(stored: Stored, new: Limits) -> Limits:
    """A new budget replaces the whole old one. A target stays until it is reached."""
    old = stored.limits
    if new == Limits():
        return old
    if not (new.generations or new.evaluations or new.time):
        return replace(old, target_score=new.target_score)
    if new.target_score is None and stored.result.get("ending") not in ("solved", "target"):
        return replace(new, target_score=old.target_score)
    return new


def restarted(task: Task, stored: Stored, options: Options, run: RunFolder) -> RunState:
    """A new search that keeps the run's totals, and takes up its best networks."""
    log.warning("%s", RESTARTED)
    best = [from_json(member.network)[0] for member in reversed(run.front())]
    # That of a task which trains has been refitted on the rows that score it.
    if (run.path / BEST).exists() and not task.spec.training:
        best.insert(0, read_network(run.path)[0])
    members = run.members(entry.digest for entry in run.archive())
    best += [from_json(file)[0] for file in members.values()]
    state = found(task, options, None)
    state.totals = replace(state.totals, **asdict(stored.progress), reasons=stored.reasons)
    for island in state.awake:
        island.generation = state.due[island.index] = stored.progress.generations
        if task.spec.memory and any(map(has_memory, best)):
            island.open_memory()
    for genome in best if task.spec.training else ():
        genome.ancestry[0, Operator.TRAIN] = 1  # So that it is refitted, should nothing beat it.
    state.restoring = join(best) if best else task.spec.bare_genome()
    state.islands[0].news.append(Event("restarted", {"networks": len(best)}))
    return state
