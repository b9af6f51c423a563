"""Wire a task, a state, a crew and a store together, and see the run through."""

import dataclasses
import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skerry.growth.stock import plant
from skerry.report.page import leave_report
from skerry.running.advice import IdleAdvice
from skerry.running.crews import hire
from skerry.running.folder import make_folder
from skerry.running.islands import island_settings, outposts
from skerry.running.options import Options
from skerry.running.result import Result
from skerry.running.resuming import adjusted, check_same_task, find_task, stored_facts
from skerry.running.signals import INTERRUPTED, handled_signals, passing_on_sigterm
from skerry_common import __version__
from skerry_common.errors import RunError, UserError
from skerry_common.genome.checking import MalformedError, check_genomes, require
from skerry_common.network.interface import Interface
from skerry_common.network.network import Network
from skerry_common.task import Task, Verdict
from skerry_server.evolution.loop import Finish, Run, Watcher
from skerry_server.evolution.state import RunState, new_state
from skerry_server.settings import Limits
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import holds_run
from skerry_server.store.store import Store, refuse_to_overwrite

log = logging.getLogger("skerry")
_SEEN_ROWS = (
    "The network in --from may have learned the rows that are held out here, and the score is "
    "then too good. Check it on new rows with `skerry score`."
)


def start(
    task: Task, options: Options, origin: Network | None, watchers: list[Watcher], keep: bool
) -> Result:
    """Begin a run. `keep` is for the command line: the run gets a folder even if the user named
    none, and a signal may end the process."""
    out = options.placement.out
    if options.placement.resume:
        if not out:
            raise UserError("--resume needs the run's folder. Add --out RUN.")
        if holds_run(Path(out)):
            return carry_on(Path(out), task, options, watchers, keep)
    if options.placement.dashboard and not (out or keep):
        raise UserError("The dashboard shows a run's folder. Name one with out=.")
    if out:
        refuse_to_overwrite(Path(out))
    if origin:
        _check_fit(origin, task, options.settings.max_links)
    special = island_settings(task.brief, options.settings)
    state = new_state(task.brief, options.settings, origin.genome if origin else None, special)
    if task.stock:
        plant(task.stock, state)

    def create(stack: ExitStack) -> Store:
        folder = make_folder(out, task.brief.name) if out or keep else None
        store = stack.enter_context(closing(Store(folder.path if folder else None)))
        if folder:
            refuse_to_overwrite(folder.path)  # Again, now that no other process can begin one.
        created = False

        @stack.push
        def discard_if_refused(_: object, error: BaseException | None, __: object) -> None:
            refused = (
                not created or isinstance(error, UserError) or (error and state.ledger.failures)
            )
            if folder and refused and not state.ledger.champion:
                store.close()
                folder.discard()

        store.create(state, **_facts(state, options))
        created = True
        return store

    return _see_through(task, state, options, watchers, create, keep)


def carry_on(
    folder: Path, task: Task | None, options: Options, watchers: list[Watcher], keep: bool
) -> Result:
    """Continue a run. Without `task`, the one that it began with is found again."""
    stored = stored_facts(RunFolder(folder).facts(), folder)
    with closing(Store(folder)) as store:
        state = store.load()
        options = adjusted(state, stored, options, folder)
        if task is None:
            task, options = find_task(stored.recipe, folder), replace(options, recipe=stored.recipe)
        check_same_task(task, state, folder)

        def reopen(_: ExitStack) -> Store:
            store.reopen(state, **_facts(state, options))
            log.info("Resuming %s after %s evaluations.", folder, f"{state.ledger.evaluations:,}")
            return store

        return _see_through(task, state, options, watchers, reopen, keep)


def _see_through(
    task: Task,
    state: RunState,
    options: Options,
    watchers: list[Watcher],
    open_store: Callable[[ExitStack], Store],
    keep: bool,
) -> Result:
    with ExitStack() as stack:
        signals = stack.enter_context(passing_on_sigterm(not keep))
        (crew, exchange), finished = hire(task, state, options, stack), False
        stack.callback(lambda: crew.close(finished))
        store = open_store(stack)  # Only now, so that a run that is refused leaves no trace.
        dashboard = None
        if options.placement.dashboard and store.folder:
            from skerry.report.live import Dashboard

            dashboard = stack.enter_context(closing(Dashboard(store.folder)))
            dashboard.start()
        watchers = [store, IdleAdvice(), *filter(None, [exchange]), *watchers]
        run = Run(state, options.limits, crew, watchers, outposts(task, state, options))

        def save() -> None:
            if run.changing.acquire(timeout=0.2):
                try:
                    store.save(run)
                finally:
                    run.changing.release()

        def rescue() -> None:
            save()
            if store.folder and state.ledger.champion:
                leave_report(store.folder, analyse=False)

        with handled_signals(run.interrupt, rescue, signals, may_exit=keep):
            try:
                finish = run.search()
            except (UserError, RunError) as error:  # Workers need not wait for what cannot resume.
                finished = isinstance(error, UserError) or not state.ledger.champion
                raise
            finally:
                save()
            if run.interrupted and not finish.ledger.champion:
                log.warning("Interrupted before any network was scored.")
                raise SystemExit(INTERRUPTED) if keep else KeyboardInterrupt
            if exchange:
                exchange.farewell(finish.ledger.champion, finish.solved)
            verdict = run.conclude(task, finish.ledger)
        finished = not run.interrupted
        finish = finish if finished else finish._replace(ending="interrupted")
        if finish.solved and not run.bears_out(verdict):
            finish = finish._replace(solved=False, ending="unconfirmed")
        result = _deliver(task, options, finish, verdict, store)
        if store.folder:
            result = dataclasses.replace(result, report=leave_report(store.folder, finished))
        if dashboard and finished:
            dashboard.show_ending()
    return result


def _facts(state: RunState, options: Options) -> dict[str, Any]:
    return {
        "version": __version__,
        "brief": state.ledger.brief,
        "recipe": options.recipe,
        "settings": state.settings,
        "limits": options.limits,
        "placement": options.placement,
        "command": options.recipe.command(state.settings, options.limits),
    }


def _deliver(
    task: Task, options: Options, finish: Finish, verdict: Verdict, store: Store
) -> Result:
    ledger, limits = finish.ledger, options.limits
    if options.recipe.origin and task.brief.trained:
        verdict.remarks.append(_SEEN_ROWS)
    result = Result(
        network=Network(verdict.genome, task.brief.interface),
        score=verdict.score,
        standard_error=verdict.standard_error,
        solved=finish.solved,
        ending=finish.ending,
        evaluations=ledger.evaluations,
        generations=ledger.generations,
        seconds=ledger.seconds,
        failures=ledger.failures,
        immigrants=ledger.immigrants,
        seed=options.settings.seed,
        folder=store.folder,
        unit=task.brief.unit,
        remarks=verdict.remarks,
        exhibit=verdict.exhibit,
        history=store.history(),
    )
    if finish.ending in ("time", "stopped", "interrupted"):  # No limit would repeat these.
        limits = Limits(evaluations=ledger.evaluations, target_score=limits.target_score)
    command = options.recipe.command(options.settings, limits)
    store.deliver(verdict, task.brief.interface, result=result.summary(), command=command)
    if store.folder and task.brief.kind == "table":
        from skerry.growth.task import keep_summary

        keep_summary(task, verdict.score, store.folder)
    return result


def _check_fit(origin: Network, task: Task, max_links: int) -> None:
    brief = task.brief
    try:
        check_genomes(origin.genome, brief.inputs, brief.outputs, brief.memory)
        require(origin.links <= max_links, f"it has {origin.links} links, above --max-links")
        if brief.trained:
            for had, has in zip(*map(_meanings, (origin.interface, brief.interface)), strict=True):
                require(had == has, f"it has a neuron for {had!r} where the data has {has!r}")
    except MalformedError as error:
        raise UserError(f"The network in --from does not fit {brief.name}: {error}.") from None
    if brief.trained:
        log.warning(_SEEN_ROWS)


def _meanings(interface: Interface) -> list[str]:
    ends = [(each.name, each.category) for each in interface.inputs]
    ends += [
        (each.name, "" if each.label is None else str(each.label)) for each in interface.outputs
    ]
    return [" ".join(end).strip().casefold() for end in ends]
