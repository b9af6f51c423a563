"""Wire a task, a state, a crew and a store together, and see the run through."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from skerry.running.crews import hire
from skerry.running.folder import claim, unused_name
from skerry.running.options import Options
from skerry.running.result import Result
from skerry_common.errors import UserError
from skerry_common.genome.checking import MalformedError, check_genomes, require
from skerry_common.network.network import Network
from skerry_common.task import Task, Verdict
from skerry_server.evolution.loop import Finish, Run, Watcher
from skerry_server.evolution.state import RunState, new_state
from skerry_server.store.store import Store


def start(
    task: Task, options: Options, origin: Network | None, watchers: list[Watcher], keep: bool
) -> Result:
    """Begin a run. With `keep` it gets a folder even if the user named none."""
    if origin:
        _check_fit(origin, task, options.settings.max_links)
    state = new_state(task.brief, options.settings, origin.genome if origin else None)
    return see_through(task, state, options, watchers, keep)


def see_through(
    task: Task, state: RunState, options: Options, watchers: list[Watcher], keep: bool
) -> Result:
    with ExitStack() as stack:
        crew, finished = hire(task, state, options, stack), False
        stack.callback(lambda: crew.close(finished))
        out = options.placement.out
        folder = claim(Path(out)) if out else unused_name(task.brief.name) if keep else None
        store = stack.enter_context(closing(Store(folder)))
        store.note(brief=task.brief, settings=options.settings, limits=options.limits)
        run = Run(state, options.limits, crew, [store, *watchers])
        with _interruptible(run):
            try:
                finish = run.search()
            finally:
                store.save(state)
            verdict = run.conclude(task, finish.ledger)
        finished = finish.ending != "interrupted"
        return _deliver(task, state, finish, verdict, store)


def _deliver(task: Task, state: RunState, finish: Finish, verdict: Verdict, store: Store) -> Result:
    ledger = finish.ledger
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
        seed=state.settings.seed,
        folder=store.folder,
        unit=task.brief.unit,
        remarks=verdict.remarks,
        exhibit=verdict.exhibit,
        history=store.history(),
    )
    if store.folder:
        result.network.save(store.folder / "best.json")
        store.save_front(verdict.front, task.brief.interface)
        store.note(result=result.summary(), remarks=verdict.remarks, exhibit=verdict.exhibit)
    return result


def _check_fit(origin: Network, task: Task, max_links: int) -> None:
    brief = task.brief
    try:
        check_genomes(origin.genome, brief.inputs, brief.outputs, brief.memory)
        require(origin.links <= max_links, f"it has {origin.links} links, above --max-links")
    except MalformedError as error:
        raise UserError(f"The network in --from does not fit {brief.name}: {error}.") from None


@contextmanager
def _interruptible(run: Run) -> Iterator[None]:
    """Ctrl-C and SIGTERM end the run in good order."""

    def interrupt(*_: object) -> None:
        run.interrupted = True

    wanted = signal.SIGINT, signal.SIGTERM
    in_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, interrupt) for number in wanted if in_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
