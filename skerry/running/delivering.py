"""A run's `Result`: made from its last trials, left in its folder, and read from there again."""

import dataclasses

from skerry.options import Options
from skerry.report.page import leave_report
from skerry.running.result import Entry, Result
from skerry_common.aims import SCORE_KEY
from skerry_common.network.file import from_json, read_network
from skerry_common.network.network import Network
from skerry_common.plain import unpacked
from skerry_common.task import FinalResult, Task
from skerry_server.evolution.state import RunState
from skerry_server.running.loop import Finish
from skerry_server.settings import Limits
from skerry_server.store.history import History
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import REPORT
from skerry_server.store.store import Store


def deliver(
    task: Task,
    state: RunState,
    options: Options,
    finish: Finish,
    final: FinalResult,
    history: History,
) -> Result:
    spec, totals, limits = task.spec, finish.totals, options.limits
    result = Result(
        network=Network(final.genome, final.interface or spec.interface),
        score=final.score,
        standard_error=final.standard_error,
        solved=totals.solved(limits),
        ending=finish.ending,
        evaluations=totals.evaluations,
        generations=totals.generations,
        seconds=totals.seconds,
        failures=totals.failures,
        immigrants=totals.immigrants,
        seed=state.settings.seed,
        folder=history.name if isinstance(history, Store) else None,
        unit=spec.unit,
        remarks=final.remarks,
        exhibit=final.exhibit,
        history=history.history(),
        measures=final.measures,
        archive=[
            _entry(
                Network(one.genome, spec.interface), one.score, one.measures, bool(spec.behaviour)
            )
            for one in final.archive
        ],
        context=unpacked(state.context) if state.context else None,
    )
    if not isinstance(store := history, Store):
        return result
    if result.ending in ("time", "stopped", "interrupted"):  # No limit would repeat these.
        limits = Limits(evaluations=result.evaluations, target_score=limits.target_score)
    if spec.training and not spec.interface.timeline:
        from skerry.growth.task import keep_summary

        keep_summary(task, final, store.folder)  # First: no run is concluded twice.
    command = options.invocation.command(state.repeatable, limits)
    facts = {"result": result.summary(), "command": command, "reasons": totals.reasons}
    store.deliver(final, spec.interface, **facts)
    report = leave_report(store.folder, analyse=result.ending != "interrupted")
    return dataclasses.replace(result, report=report and store.name / report.name)


def stored_result(run: RunFolder) -> Result:
    facts = run.facts()
    summary, names = facts["result"], {each.name for each in dataclasses.fields(Result)}
    fields = {name: value for name, value in summary.items() if name in names}
    shown = {name: facts[name] for name in ("remarks", "exhibit")}
    entries, in_map = run.archive(), bool(facts["brief"].get("behaviour"))
    files = run.members(entry.digest for entry in entries)
    fields["archive"] = [
        _entry(Network(*from_json(files[one.digest])), one.score, one.measures, in_map)
        for one in entries
    ]
    fields["context"] = unpacked(context) if (context := run.context()) else None
    report = run.path / REPORT if (run.path / REPORT).exists() else None
    network, unit = Network(*read_network(run.path)), facts["brief"]["unit"]
    return Result(
        network, **fields, **shown, folder=run.path, unit=unit, history=run.history(), report=report
    )


def _entry(network: Network, score: float, measures: dict[str, float], in_map: bool) -> Entry:
    """In a map the score is among the measures, as the task's function gave them."""
    return Entry(network, score, {SCORE_KEY: score} | measures if in_map else measures)
