"""The task that trains genomes on examples and scores them on validation rows."""

from collections.abc import Sequence

from skerry_common.network.interface import Interface
from skerry_common.task import Brief, Kind, Task
from skerry_common.trials import Outcome, Trials
from skerry_worker.training.examples import Examples

AGEING = 3.0


class TrainedTask(Task):
    def __init__(
        self,
        name: str,
        identity: str,
        interface: Interface,
        examples: Examples,
        *,
        kind: Kind = "table",
        ageing: float = AGEING,
        remarks: Sequence[str] = (),
    ) -> None:
        """`identity` hashes the data and its encoding. `remarks` join the closing summary."""
        self.examples, self.ageing, self.remarks = examples, ageing, list(remarks)
        self.brief = Brief(name=name, kind=kind, identity=identity, interface=interface)

    def evaluate(self, trials: Trials) -> Outcome:
        raise NotImplementedError
