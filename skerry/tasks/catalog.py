"""From what the user named to a task. Each kind is imported only when it is named."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from skerry.configuring import check_names, configure, suggest
from skerry.tasks.own import is_users_own, users_task
from skerry_common.errors import UserError
from skerry_common.task import Task

BUILT_IN = ["tracker", "xor", "double-pole"]
TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".dat", ".data", ".parquet", ".xlsx", ".xls", ".ods"


def resolve_task(given: object, settings: dict[str, Any]) -> Task:
    """`settings` are those under `task.`."""
    if isinstance(given, Task):
        return users_task(given, settings)
    if "grow" in settings:
        from skerry.growth.planning import growth_task
        from skerry.growth.settings import GrowthSettings

        return growth_task(given, configure(GrowthSettings, settings, "task."))
    if isinstance(given, str) and (given in BUILT_IN or given.startswith("tomita:")):
        # Known by name and settings, not by code, so that its runs resume in later releases.
        task, variant = _built_in(given, settings)
        task.spec = replace(task.spec, identity=f"{given} {variant}".rstrip(), code="own")
        return task
    if is_table(given, settings):
        return _from_rows(given, settings)
    if is_users_own(given):
        return users_task(given, settings)
    names = (f"{given}{suffix}" for suffix in (".py", *TABLE_SUFFIXES))
    file = next(filter(os.path.isfile, names), None)
    remedy = suggest(str(given), [*BUILT_IN, "tomita:N", "gym:ID", "file.py:name", "data.csv"])
    raise UserError(
        f"There is no task {given!r:.80}. {f'Did you mean {file}?' if file else remedy}"
    )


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


def _built_in(name: str, settings: dict[str, Any]) -> tuple[Task, str]:
    """The task, and words for whatever else its scores depend on."""
    if name == "tracker":
        from skerry.tasks.tracker import TrackerSettings, tracker
        from skerry.tasks.trail import read_trail, trail_digest

        ant = configure(TrackerSettings, settings, "task.")
        food = read_trail(ant.trail)
        return tracker(food, ant.steps), f"{ant.steps} {trail_digest(food)}"
    if name == "double-pole":
        from skerry.tasks.double_pole import DoublePoleSettings, double_pole

        poles = configure(DoublePoleSettings, settings, "task.")
        return double_pole(poles), poles.variant
    check_names(settings, {}, "task.")
    if name == "xor":
        from skerry.tasks.xor import xor

        built = xor.build()
        built.spec = replace(built.spec, noisy=False)
        return built, ""
    from skerry.tasks.tomita import tomita

    return tomita(name.removeprefix("tomita:")), ""


def _from_rows(given: Any, settings: dict[str, Any]) -> Task:
    """They are a series by the user's word or by their shape, and otherwise a table."""
    from skerry_common.columns.sequences import are_sequences

    labelled = isinstance(given, tuple) and len(given) == 2 and are_sequences(given[0])
    if labelled or "forecast" in settings or "sequence" in settings:
        from skerry.series.forecast import forecast_task
        from skerry.series.sequences import sequence_task
        from skerry.series.settings import SeriesSettings

        make = forecast_task if "forecast" in settings else sequence_task
        return make(given, configure(SeriesSettings, settings, "task."))
    from skerry.tables.settings import TableSettings
    from skerry.tables.task import table_task

    return table_task(given, configure(TableSettings, settings, "task."))
