"""Each island's own settings, and whether islands get processes of their own."""

from msgspec import to_builtins

from skerry.configuring import configure, merged
from skerry.running.options import Options
from skerry_common.errors import UserError
from skerry_common.task import Brief, Task
from skerry_server.evolution.legs import Relay
from skerry_server.evolution.state import RunState, layout
from skerry_server.settings import Settings
from skerry_worker.processes.cores import usable_cores

_SHARED = "seed", "islands", "island", "opening", "migration", "parallel", "max_links", "timeout"


def island_settings(brief: Brief, settings: Settings) -> dict[int, Settings]:
    """Of the islands that differ, by their number."""
    count, special = layout(brief, settings)[0], {}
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


def outposts(task: Task, state: RunState, options: Options) -> Relay | None:
    """Only a simulation's trials can be too quick to share out, and its code safe to fork."""
    placement = options.placement
    if task.brief.kind != "simulation" or len(state.islands) == 1 or not options.local:
        return None
    processes = usable_cores() if placement.workers is None else placement.workers
    if processes < (2 if placement.workers is None else 1):
        return None

    from skerry_server.crews.outposts import Outposts

    return Outposts(task, state, options.limits, processes)
