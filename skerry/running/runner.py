"""Wire a task, a state, a backend and a store together, and see the run through."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from skerry.algorithms import find_algorithms
from skerry.backends.advice import IdleAdvice
from skerry.backends.choosing import choose_backends
from skerry.options import Options
from skerry.report.page import leave_report
from skerry.running.delivering import deliver, stored_result
from skerry.running.folder import make_folder, new_store, refuse_to_overwrite
from skerry.running.founding import found, refuse_target
from skerry.running.result import Result
from skerry.running.resuming import (
    OTHER_PYTHON,
    adjusted,
    changed_task,
    find_task,
    has_changed,
    restarted,
    stored_facts,
)
from skerry.running.signals import INTERRUPTED, handled_signals, passing_on
from skerry.running.verifying import DoubtError, Verifier, scores_as_before
from skerry_common import PYTHON, __version__
from skerry_common.errors import RunError, UserError
from skerry_common.network.network import Network
from skerry_common.task import FinalResult, Task
from skerry_common.wire.messages import as_text
from skerry_server.evolution.state import RunState
from skerry_server.running.closing import conclude
from skerry_server.running.loop import Finish, Run, Watcher
from skerry_server.store.database import holds_run
from skerry_server.store.history import History
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import BEST, DATABASE
from skerry_server.store.store import Store

log = logging.getLogger("skerry")


def start(
    resolve: Callable[[], Task],
    options: Options,
    origin: Network | None,
    watchers: list[Watcher],
    as_command: bool,
) -> Result:
    """Begin a run on the task that `resolve` gives, which may take long.

    `as_command`, it gets a folder even if the user named none, and a signal may end the process.
    """
    out = options.placement.out
    if options.placement.resume:
        if not out:
            raise UserError("--resume needs the run's folder. Add --out RUN.")
        if holds_run(Path(out)):
            return carry_on(Path(out), resolve(), options, watchers, as_command)
    if options.placement.dashboard and not (out or as_command):
        raise UserError("The dashboard shows a run's folder. Name one with out=.")
    if out:
        refuse_to_overwrite(Path(out))
    find_algorithms(options.settings, "")
    task = resolve()
    state = found(task, options, origin)
    if not (out or as_command):
        return _see_through(task, state, options, watchers, None, as_command)
    with new_store(*make_folder(out, task.spec.name), state.totals) as store:
        return _see_through(task, state, options, watchers, store, as_command)


def carry_on(
    folder: Path, task: Task | None, options: Options, watchers: list[Watcher], as_command: bool
) -> Result:
    """Continue a run. Without `task`, the one that it began with is found again."""
    folder = folder.parent if folder.name in (BEST, DATABASE) else folder
    stored = stored_facts((run := RunFolder(folder)).facts(), folder)
    with closing(Store(folder)) as store:
        state, options = store.load(), adjusted(stored, options, folder)
        finished = stored.result.get("ending") not in (None, "stopped", "interrupted")
        over = finished and options.limits == stored.limits and (folder / BEST).exists()
        changed = task and has_changed(task, stored, run)
        # A server opens all the same, to tell its workers that the run is over.
        if over and not (state and (changed or options.placement.listen)):
            return stored_result(run)
        if task is None:
            task = find_task(stored.invocation, folder)
            options = replace(options, invocation=stored.invocation)
            changed = has_changed(task, stored, run)
        if changed:
            raise changed_task(folder)
        if task.spec.identity != stored.spec.identity:
            log.warning("%s", OTHER_PYTHON)
            state = None
        task.spec = replace(task.spec, seen=stored.spec.seen)
        refuse_target(task.spec, options.limits)
        find_algorithms(options.settings, stored.invocation.directory)
        state = state or restarted(task, stored, options, run)
        state.adjust(options.settings)
        return _see_through(task, state, options, watchers, store, as_command)


def _see_through(
    task: Task,
    state: RunState,
    options: Options,
    watchers: list[Watcher],
    store: Store | None,
    as_command: bool,
) -> Result:
    with ExitStack() as stack:
        signals = stack.enter_context(passing_on(not as_command))
        backend, island_pool, exchange = choose_backends(task, state, options, stack)
        finished = False
        stack.callback(lambda: backend.close(finished))
        verifies = task.spec.code == "impure" and options.placement.verify
        if store:
            if verifies and not scores_as_before(task, state, backend):
                raise changed_task(store.name)
            # Only now, so that a refusal leaves no trace.
            store.begin(state, **_facts(state, options), address=exchange and exchange.address)
        dashboard = None
        if options.placement.dashboard and store:
            from skerry.report.live import Dashboard

            dashboard = stack.enter_context(closing(Dashboard(store.folder, with_run=True)))
            dashboard.start()
            stack.callback(dashboard.show_ending)
        advice = IdleAdvice(remote=bool(exchange or options.executor or options.placement.dask))
        verifier = None
        if verifies and not backend.serial:
            verifier = stack.enter_context(closing(Verifier(task)))
        history = store or History()
        watchers = [history, advice, *filter(None, [exchange, verifier]), *watchers]
        run = Run(state, options.limits, backend, watchers, island_pool, task.steer)

        def rescue() -> None:
            """From a signal's watchdog, when the run itself is held up."""
            if store:
                run.save(store.save)
                _halt(store, state, KeyboardInterrupt())
            if dashboard:
                dashboard.show_ending()

        with handled_signals(run.interrupt, rescue, signals, may_exit=as_command):
            try:
                finish, final = _search_and_conclude(run, task, store, verifier, as_command)
            except BaseException as error:
                if isinstance(error, UserError | RunError):
                    # Workers need not wait for what cannot resume.
                    finished = isinstance(error, UserError) or not state.totals.champion
                if store:
                    _halt(store, state, KeyboardInterrupt() if run.interrupted else error)
                raise
        finished = not run.interrupted
        return deliver(task, state, options, finish, final, history)


def _search_and_conclude(
    run: Run, task: Task, store: Store | None, verifier: Verifier | None, as_command: bool
) -> tuple[Finish, FinalResult]:
    final = None
    while not final:
        try:
            finish = run.search()
        except DoubtError:
            assert verifier
            verifier.settle(run)
            continue
        finally:
            if store:
                run.save(store.save)
        if run.interrupted and not finish.totals.champion:
            log.warning("Interrupted before any network was scored.")
            raise SystemExit(INTERRUPTED) if as_command else KeyboardInterrupt
        for watcher in run.watchers:
            watcher.ended(run, finish)
        final = conclude(run, task, finish)
    if verifier and not run.interrupted:
        verifier.confirm(run, finish, final)
    return finish._replace(ending="interrupted") if run.interrupted else finish, final


def _halt(store: Store, state: RunState, cause: BaseException) -> None:
    """Record why the run ends without a result, and report what it has."""
    if isinstance(cause, KeyboardInterrupt):
        store.halt("interrupted")
    else:
        ours = isinstance(cause, UserError | RunError)
        store.halt("error", as_text(str(cause) if ours else f"{type(cause).__name__}: {cause}"))
    if store.in_place and state.totals.champion:
        leave_report(store.folder, analyse=False)


def _facts(state: RunState, options: Options) -> dict[str, Any]:
    spec = state.totals.spec
    return {
        "version": __version__,
        "python": PYTHON,
        "brief": to_builtins(spec) | {"facts": {"seen": 1} if spec.seen else {}},
        "recipe": options.invocation,
        "settings": state.settings,
        "limits": options.limits,
        "placement": options.placement,
        "command": options.invocation.command(state.repeatable, options.limits),
    }
