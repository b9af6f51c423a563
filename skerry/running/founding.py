"""The state that a new run begins in."""

from msgspec import to_builtins

from skerry.configuring import configure, merged
from skerry.growth.base import plant
from skerry.options import Options
from skerry.tables.origin import starting_genome
from skerry_common.errors import UserError
from skerry_common.genome.checking import MalformedError, check_genomes, require
from skerry_common.interface import Interface
from skerry_common.network.network import Network
from skerry_common.task import Task, TaskSpec
from skerry_server.evolution.state import RunState, layout, new_state
from skerry_server.settings import Limits, Settings

_SHARED = "seed", "islands", "island", "opening", "migration", "parallel", "max_links", "timeout"


def found(task: Task, options: Options, origin: Network | None) -> RunState:
    settings, genome = options.settings, None
    if task.spec.interface.forecast and settings.max_links < task.spec.outputs:
        raise UserError("A forecast needs a link for each target. Raise --max-links.")
    refuse_target(task.spec, options.limits)
    if origin:
        _check_fit(origin, task, settings.max_links)
        trained = task.spec.training
        genome = (
            starting_genome(task, origin, options.invocation.origin) if trained else origin.genome
        )
    special = _island_settings(task.spec, settings)
    state = new_state(task.spec, settings, genome, special)
    if task.base:
        plant(task.base, state)
    return state


def refuse_target(spec: TaskSpec, limits: Limits) -> None:
    if limits.target_score is not None and (spec.objectives or spec.game):
        why = "depends on its rivals" if spec.game else "is only one of its objectives"
        raise UserError(
            f"--target-score cannot end a run of {spec.name}, whose score {why}. "
            "Give --evaluations or --time."
        )


def _island_settings(spec: TaskSpec, settings: Settings) -> dict[int, Settings]:
    """Of the islands that differ, by their number."""
    count, special = layout(spec, settings)[0], {}
    for name, differences in settings.island.items():
        if name not in map(str, range(count)):
            raise UserError(
                f"There is no island {name}: this run has {count}, numbered from 0. "
                "Give --islands N."
            )
        if shared := [setting for setting in _SHARED if setting in differences]:
            raise UserError(f"All islands share {shared[0]}. Set it without island.{name}.")
        given = merged(to_builtins(settings), differences)
        special[int(name)] = configure(Settings, given, f"island.{name}.")
    return special


def _check_fit(origin: Network, task: Task, max_links: int) -> None:
    spec = task.spec
    try:
        check_genomes(origin.genome, spec.inputs, spec.outputs, spec.memory)
        require(origin.links <= max_links, f"it has {origin.links} links, above --max-links")
        if spec.training:
            for had, has in zip(*map(_meanings, (origin.interface, spec.interface)), strict=True):
                require(had == has, f"it has a neuron for {had!r} where the data has {has!r}")
    except MalformedError as error:
        raise UserError(f"The network in --from does not fit {spec.name}: {error}.") from None


def _meanings(interface: Interface) -> list[str]:
    ends = [(each.name, each.category) for each in interface.inputs]
    ends += [
        (each.name, "" if each.label is None else str(each.label)) for each in interface.outputs
    ]
    return [" ".join(end).strip().casefold() for end in ends]
