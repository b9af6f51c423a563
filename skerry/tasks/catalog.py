"""From what the user named to a task."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from skerry.configuring import configure, suggest
from skerry.tasks.own import is_users_own, users_task
from skerry_common.errors import UserError
from skerry_common.task import Task

BUILT_IN = ["tracker", "xor", "double-pole"]
TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".dat", ".data", ".parquet", ".xlsx", ".xls", ".ods"


def is_table(given: object, settings: dict[str, Any]) -> bool:
    """Whether the user named data: a file, or rows in memory."""
    if not isinstance(given, str | os.PathLike):
        return (
            isinstance(given, Sequence | Mapping)
            or hasattr(type(given), "columns")
            or hasattr(given, "shape")
        )
    name = os.fspath(given)
    if name in BUILT_IN or name.endswith(".py") or ".py:" in name:
        return False
    meant = name.lower().endswith(TABLE_SUFFIXES) or ("target" in settings and ":" not in name)
    return meant or os.path.isfile(name)


def _is_series(given: Any, settings: dict[str, Any]) -> bool:
    """Whether the rows follow each other, by the user's word or by their shape."""
    if {"forecast", "sequence"} & {*settings}:
        return True
    if not (isinstance(given, tuple) and len(given) == 2):
        return False
    from skerry_common.columns.sequences import are_sequences

    return are_sequences(given[0])


def resolve_task(given: object, settings: dict[str, Any]) -> Task:
    """`settings` are those under `task.`. Each kind is imported only when it is named."""
    if isinstance(given, Task):
        if settings:
            raise UserError(f"{given.brief.name} has no setting task.{next(iter(settings))}.")
        return given.afresh()
    if "files" in settings and "forecast" not in settings:
        raise UserError("Only a forecast takes several files. Name one task, or add --forecast.")
    if "grow" in settings:
        from skerry.growth.planning import growth_task
        from skerry.growth.settings import GrowthSettings

        return growth_task(given, configure(GrowthSettings, settings, "task."))
    if isinstance(given, str) and given.startswith("tomita:"):
        from skerry.tasks.tomita import tomita

        return resolve_task(tomita(given.removeprefix("tomita:")), settings)
    if is_table(given, settings) and _is_series(given, settings):
        from skerry.series.forecast import forecast_task
        from skerry.series.sequences import sequence_task
        from skerry.series.settings import SeriesSettings

        make = forecast_task if "forecast" in settings else sequence_task
        return make(given, configure(SeriesSettings, settings, "task."))
    if is_table(given, settings):
        from skerry.tables.settings import TableSettings
        from skerry.tables.task import table_task

        return table_task(given, configure(TableSettings, settings, "task."))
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
    raise UserError(
        f"There is no task {given!r:.80}. {suggest(str(given), [*BUILT_IN, 'tomita:1'])}"
    )
