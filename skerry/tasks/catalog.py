"""From what the user named to a task."""

from typing import Any

from skerry.configuring import configure, suggest
from skerry.tasks.own import is_users_own, users_task
from skerry_common.errors import UserError
from skerry_common.task import Task

BUILT_IN = ["tracker", "xor", "double-pole"]


def resolve_task(given: object, settings: dict[str, Any]) -> Task:
    """`settings` are those under `task.`. Each kind is imported only when it is named."""
    if isinstance(given, Task):
        if settings:
            raise UserError(f"{given.brief.name} has no setting task.{next(iter(settings))}.")
        return given
    if given == "tracker":
        from skerry.tasks.tracker import TrackerSettings, tracker

        return tracker(configure(TrackerSettings, settings, "task."))
    if given == "double-pole":
        from skerry.tasks.double_pole import DoublePoleSettings, double_pole

        return double_pole(configure(DoublePoleSettings, settings, "task."))
    if given == "xor":
        from skerry.tasks.xor import xor

        return resolve_task(xor, settings)
    if is_users_own(given):
        return users_task(given, settings)
    raise UserError(f"There is no task {given!r:.80}. {suggest(str(given), BUILT_IN)}")
