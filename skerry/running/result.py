"""What a run gives back."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from skerry.wording import ENDINGS, duration, number
from skerry_common.network.network import Network
from skerry_common.plain import readable
from skerry_server.evolution.totals import Ending
from skerry_server.store.schema import Generation


@dataclass(frozen=True)
class Entry:
    """A member of a Pareto front, of a map of behaviours, or of a hall of fame."""

    network: Network
    score: float
    measures: dict[str, float]

    def summary(self) -> dict[str, Any]:
        network = self.network
        shown = {"digest": network.digest, "score": self.score, "links": network.links}
        return shown | {"measures": self.measures}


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
    measures: dict[str, float] = field(default_factory=dict, repr=False)
    archive: list[Entry] = field(default_factory=list, repr=False)
    context: Any = field(default=None, repr=False)  # The last, under which it is scored.

    @property
    def digest(self) -> str:
        return self.network.digest

    @property
    def basis(self) -> str | None:
        """For a score from data: whether it is a "test", "validation" or "training" score."""
        return self.exhibit.get("rows")

    @property
    def neurons(self) -> int:
        return self.network.neurons

    @property
    def links(self) -> int:
        return self.network.links

    def _repr_html_(self) -> str:
        """Without a script, so that it survives saving and sharing."""
        error = "" if self.standard_error is None else f" ± {self.standard_error:.2g}"
        figures = {
            self.unit: number(self.score) + error,
            **{
                f"{name} ": number(value)
                for name, value in self.measures.items()
                if name != self.unit
            },
            **({"in the archive": f"{len(self.archive):,}"} if self.archive else {}),
            "links": f"{self.links:,}",
            "hidden neurons": f"{self.neurons:,}",
            "evaluations": f"{self.evaluations:,}",
            "search time": duration(self.seconds),
            "seed": str(self.seed),
        }
        tiles = "".join(
            f'<div><small>{escape(name)}</small><br><b style="font-size:1.4em">{text}</b></div>'
            for name, text in figures.items()
        )
        remarks = [f"{ENDINGS[self.ending].rstrip(',')}.", *self.remarks]
        remarks += [f"The full report is {self.report}."] if self.report else []
        return (
            f'<div style="display:flex;flex-wrap:wrap;gap:.5em 2.5em">{tiles}</div>'
            f"<p>{escape(' '.join(remarks))}</p>{self.network._repr_svg_()}"
        )

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        names = (
            *("score", "standard_error", "solved", "ending", "evaluations", "generations"),
            *("seconds", "neurons", "links", "failures", "immigrants", "seed", "digest", "basis"),
        )
        return {name: getattr(self, name) for name in names} | {
            "run": self.folder and str(self.folder),
            "measures": self.measures,
            "archive": [entry.summary() for entry in self.archive],
            "context": readable(self.context),
        }
