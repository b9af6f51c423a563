"""The `task.` settings of a table."""

from typing import Annotated, Literal

from msgspec import Meta

from skerry.tables.reading.options import ReadOptions

Names = str | int | list[str | int] | None  # Columns, by name or by position from 1.
Share = Annotated[float, Meta(ge=0, le=0.45)]
TargetKind = Literal["classify", "regress"]


class ScoreOptions(ReadOptions, frozen=True, kw_only=True, forbid_unknown_fields=True):
    metric: str | None = None
    weight: Names = None


class TableSettings(ScoreOptions, frozen=True, kw_only=True, forbid_unknown_fields=True):
    target: Names = None
    ignore: Names = None
    keep: Names = None  # Inputs to use although they look like identifiers or free text.
    group: Names = None  # Rows that share a value here stay on one side of the split.
    time: Names = None  # What orders the rows; "none" takes them as they come.
    kind: TargetKind | None = None
    validation: Share | None = None
    test: Share | None = None
    ageing: Annotated[float, Meta(ge=0, le=100)] | None = None  # Of a network that has grown.
    size_penalty: Annotated[float, Meta(ge=0, le=1000)] = 1.0
    split_seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0

    def named_columns(self) -> list[str]:
        """They help to find a file's header."""
        named = self.target, self.ignore, self.group, self.keep, self.weight
        return [name for names in named for name in listed(names)]

    def label_columns(self) -> list[str]:
        """Those that may hold classes or keys."""
        return listed(self.group) + listed(self.target) * (self.kind != "regress")


def listed(names: Names) -> list[str]:
    if names is None:
        return []
    return [str(name) for name in names] if isinstance(names, list) else [str(names)]
