"""What a run gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skerry_common.network.network import Network
from skerry_server.evolution.ledger import Ending
from skerry_server.store.schema import Generation

ENDINGS = {
    "solved": "Solved",
    "target": "Reached the target score",
    "generations": "Reached the limit on generations",
    "evaluations": "Reached the limit on evaluations",
    "time": "Reached the time limit",
    "stalled": "Stopped improving",
    "stopped": "Stopped",
    "interrupted": "Interrupted and saved",
}


@dataclass(frozen=True)
class Result:
    network: Network
    score: float  # In the user's sign and units; for a noisy task, on fresh episodes.
    standard_error: float | None
    solved: bool
    ending: Ending
    evaluations: int
    generations: int
    seconds: float
    failures: int
    immigrants: int
    seed: int
    folder: Path | None
    unit: str = field(repr=False)
    remarks: list[str] = field(repr=False)
    exhibit: dict[str, Any] = field(repr=False)
    history: list[Generation] = field(repr=False)
    report: Path | None = field(default=None, repr=False)

    @property
    def digest(self) -> str:
        return self.network.digest

    @property
    def neurons(self) -> int:
        return self.network.neurons

    @property
    def links(self) -> int:
        return self.network.links

    def _repr_html_(self) -> str:
        from skerry.report.notebook import result_html

        return result_html(self)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        names = (
            *("score", "standard_error", "solved", "ending", "evaluations", "generations"),
            *("seconds", "neurons", "links", "failures", "immigrants", "seed", "digest"),
        )
        return {name: getattr(self, name) for name in names} | {
            "run": self.folder and str(self.folder)
        }
