"""What the known bugs of servers and of clients share: their entries, and what a run on two releases comes to."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from . import markdown
from .targets import choose

OUTCOMES = ("found", "reported on both", "missed")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One entry of a known-bugs.toml. A release is a script of ours, and then the pins that it runs on."""

    name: str
    source: str
    summary: str
    level: str
    requirement: str
    transport: str
    revision: str
    affected: list[str]
    fixed: list[str] = field(default_factory=list)
    missed: str = ""

    @property
    def sides(self) -> list[list[str]]:
        """The affected release, then the fixed one, if any."""
        return [release for release in (self.affected, self.fixed) if release]


E = TypeVar("E", bound=Entry)


def load(kind: type[E], folder: Path, names: Sequence[str] = ()) -> list[E]:
    entries = tomllib.loads((folder / "known-bugs.toml").read_text())
    return choose([kind(name=name, **entry) for name, entry in entries.items()], names, lambda bug: bug.name)


@dataclass(frozen=True)
class Row:
    """The verdict on a bug's requirement on each of its sides."""

    bug: Entry
    verdicts: list[str]

    @property
    def outcome(self) -> str:
        affected, *fixed = (verdict in ("fail", "warn") for verdict in self.verdicts)
        return "missed" if not affected else "reported on both" if any(fixed) else "found"

    def cells(self) -> list[str]:
        bug = self.bug
        sides = [f"`{release[1]}`: {verdict}" for release, verdict in zip(bug.sides, self.verdicts, strict=True)]
        outcome = self.outcome if self.outcome == "found" else f"**{self.outcome}**. {bug.missed}"
        what = [f"{bug.summary} ({bug.source})", bug.level, f"{bug.transport}, {bug.revision}", f"`{bug.requirement}`"]
        return [*what, *[*sides, "no fix yet"][:2], outcome]


def table(rows: list[Row]) -> str:
    heading = ["Bug", "Level", "Spoken", "Requirement", "Affected", "Fixed", "Outcome"]
    return markdown.table(heading, map(Row.cells, rows))


def tell(rows: list[Row]) -> bool:
    """Prints each outcome, and says whether each bug is found or has the reason why not."""
    for row in rows:
        print(f"{row.bug.name:32}{row.outcome:18}{' -> '.join(row.verdicts)}")
    return all(row.outcome == "found" or row.bug.missed for row in rows)
