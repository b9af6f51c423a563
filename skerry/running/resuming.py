"""What may change when a run is resumed, and what may not."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from skerry.configuring import configure, flattened, merged
from skerry.invocation import Invocation
from skerry.options import Options, Placement
from skerry.tasks.catalog import resolve_task
from skerry_common.errors import UserError
from skerry_common.task import Task
from skerry_server.evolution.state import RunState
from skerry_server.settings import Limits, Settings
from skerry_server.store.schema import damaged

_ADJUSTABLE = "parallel", "timeout"


class Stored(msgspec.Struct):
    """The facts that resuming needs."""

    invocation: Invocation
    limits: Limits
    placement: Placement


def stored_facts(facts: dict[str, Any], folder: Path) -> Stored:
    try:
        return msgspec.convert(facts, Stored)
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


def changed_task(folder: Path) -> UserError:
    return UserError(
        f"The task or its data has changed since {folder} began, so old and new scores "
        f"cannot be compared. Restore it, or start a new run with --from {folder}."
    )


def adjusted(state: RunState, stored: Stored, options: Options, folder: Path) -> Options:
    """The options to go on with. The state takes what it may of them."""
    before = msgspec.to_builtins(state.settings)
    settings = configure(Settings, merged(before, options.named_settings))
    old = dict(flattened(before))
    for name, value in flattened(msgspec.to_builtins(settings)):
        if value != old.get(name) and name not in _ADJUSTABLE:
            raise UserError(
                f"{folder} began with {name} {old.get(name, 'unset')}, which cannot become "
                f"{value}. Leave it out, or start a new run with --from {folder}."
            )
    state.adjust(settings)
    placement, limits = options.placement, _limits(state, stored.limits, options.limits)
    placement = replace(placement, verify=placement.verify and stored.placement.verify)
    if placement.listen and not placement.peer:
        placement = replace(placement, peer=stored.placement.peer)
    return replace(options, settings=settings, limits=limits, placement=placement)


def _limits(state: RunState, old: Limits, new: Limits) -> Limits:
    """A new budget replaces the whole old one. A target stays until it is reached."""
    if new == Limits():
        return old
    if not (new.generations or new.evaluations or new.time):
        return replace(old, target_score=new.target_score)
    if new.target_score is None and not state.totals.on_target(old):
        return replace(new, target_score=old.target_score)
    return new
