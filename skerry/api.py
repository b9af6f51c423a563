"""The Python interface."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skerry.configuring import configure, merged
from skerry.loading import load
from skerry.options import parse_options
from skerry.running.progress import Progress
from skerry.running.result import Result
from skerry.running.runner import carry_on, start
from skerry.tasks.catalog import resolve_task
from skerry_common.errors import UserError
from skerry_common.network.network import Network
from skerry_server.evolution.report import Report
from skerry_server.running.loop import Run, Watcher
from skerry_server.store.history import generation_of
from skerry_server.store.schema import Generation


def evolve(
    task: object,
    *,
    from_: Network | Result | str | PathLike[str] | None = None,
    callback: Callable[[Generation], bool | None] | None = None,
    progress: bool = False,
    config: str | PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Evolve a network for a task, or for anything that `skerry run` takes as one.

    Options are those of the command line, as in `seed=1, max_links=50, out="runs/first"`; without
    `out` nothing is written, and `resume=True` continues a run that is there.
    `set={"task.steps": 400}` is `--set`. `executor=` scores on any `concurrent.futures.Executor`
    or Dask client. `callback` is called after every generation, and ends the run by returning True.
    """
    if isinstance(from_, Result):
        from_ = from_.folder or from_.network
    if not isinstance(from_, Network | str | PathLike | None):
        raise UserError(f"from_ is {from_!r:.60}. Give a network, a result, or a path to either.")
    given = merged(set or {}, options)
    parsed = parse_options(given, fspath(config) if config else None, task, from_)
    origin = from_ if from_ is None or isinstance(from_, Network) else load(from_)
    with _watching(callback, progress) as watchers:
        return start(
            lambda: resolve_task(task, parsed.task), parsed, origin, watchers, as_command=False
        )


def grow(
    network: Network | Result | str | PathLike[str],
    data: object,
    *,
    old: object = None,
    callback: Callable[[Generation], bool | None] | None = None,
    progress: bool = False,
    config: str | PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Teach a finished network the classes, targets or input columns that are new in a table.

    `old` holds the rows that it first learned from. Without them, give its run folder, or the
    result of a run that has one. The options are those of `evolve`.
    """
    from skerry.growth.planning import growth_task
    from skerry.growth.settings import GrowthSettings

    if isinstance(network, Result):
        network = network.folder or network.network
    sources = {"grow": network, "old": old}
    paths = {name: each for name, each in sources.items() if isinstance(each, str | PathLike)}
    # A run's record holds names, never rows, so it can find its task again only from paths.
    on_disk = "grow" in paths and ("old" in paths or old is None)
    given = merged(set or {}, options, paths)
    parsed = parse_options(given, fspath(config) if config else None, data if on_disk else None)
    settings = replace(configure(GrowthSettings, parsed.task, "task."), **sources)
    with _watching(callback, progress) as watchers:
        return start(lambda: growth_task(data, settings), parsed, None, watchers, as_command=False)


def resume(
    run: Result | str | PathLike[str],
    task: object = None,
    *,
    callback: Callable[[Generation], bool | None] | None = None,
    progress: bool = False,
    **options: Any,
) -> Result:
    """Continue the run in a folder, with new limits if any are given.

    A run stores no code, so a task that was a Python object must be given again.
    """
    if not (folder := run.folder if isinstance(run, Result) else run):
        raise UserError("That run has no folder. Give out= next time; from_= starts from its best.")
    parsed = parse_options(merged(options), source=task)
    resolved = None if task is None else resolve_task(task, parsed.task)
    with _watching(callback, progress) as watchers:
        return carry_on(Path(folder), resolved, parsed, watchers, as_command=False)


@contextmanager
def _watching(
    callback: Callable[[Generation], bool | None] | None, progress: bool
) -> Iterator[list[Watcher]]:
    with ExitStack() as stack:
        watchers: list[Watcher] = [_Callback(callback)] if callback else []
        if progress:
            watchers.append(stack.enter_context(closing(Progress())))
        yield watchers


class _Callback(Watcher):
    def __init__(self, callback: Callable[[Generation], bool | None]) -> None:
        self._callback = callback

    def folded(self, run: Run, report: Report) -> None:
        if self._callback(generation_of(run, report)):
            run.stopped = True
