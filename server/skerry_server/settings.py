"""Everything a user can set about a search, and the limits that end it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from skerry_common.genome.genomes import MAX_LINKS
from skerry_server.algorithms.gannag.settings import GannagSettings
from skerry_server.algorithms.gnarl.settings import GnarlSettings
from skerry_server.widths import FORMS

AN_HOUR = 3600.0

Size = Annotated[int, Meta(ge=1, le=1_000_000)]
Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Total = Annotated[int, Meta(ge=1)]


class Migration(Struct, frozen=True, forbid_unknown_fields=True):
    topology: Literal["ring", "full"] = "ring"
    interval: Annotated[int, Meta(ge=1, le=10**9)] = 100  # Generations.
    migrants: Annotated[int, Meta(ge=0, le=1000)] = 2  # From each island, each time.
    peer_seconds: Annotated[float, Meta(ge=0.1, le=1e6)] = 1.0  # Between visits to a server.


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """With the task, these decide the course of a run."""

    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    algorithm: str = "auto"  # In the registry, or a user's class.
    population: Annotated[int, Meta(ge=2, le=1_000_000)] | None = None
    islands: Annotated[int, Meta(ge=1, le=1024)] | None = None
    opening: Annotated[int, Meta(ge=0, le=10**15)] | None = None  # Evaluations with one island.
    migration: Migration = field(default_factory=Migration)
    island: dict[str, dict[str, Any]] = {}  # By its number: the settings in which it differs.
    parallel: Size | Annotated[str, Meta(pattern=FORMS)] | None = None
    max_links: Annotated[int, Meta(ge=1, le=MAX_LINKS)] = MAX_LINKS
    timeout: Seconds = AN_HOUR
    give_up: bool = True  # Whether `auto` may cut short an episode whose score stands still.
    gnarl: GnarlSettings = field(default_factory=GnarlSettings)
    gannag: GannagSettings = field(default_factory=GannagSettings)


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """Totals for the whole run. They decide only where it ends."""

    generations: Total | None = None
    evaluations: Total | None = None
    time: Seconds | None = None
    target_score: Annotated[float, Meta(ge=-1e300, le=1e300)] | None = None
