"""Certifies the affected and the fixed release of each known bug."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from . import install, markdown
from .certify import AT_ONCE
from .places import BUG_CACHE, INTEROP, PUBLISHED, CannotRun
from .targets import Run, Target, mcpassay

REPORTED = ("fail", "warn")
ARGUMENTS = {"stdio": ["stdio"], "http": ["streamable-http", "{port}"]}


@dataclass(frozen=True)
class Setup:
    """One certification. Several bugs may share it."""

    release: tuple[str, ...]
    transport: str
    revision: str
    options: tuple[str, ...]

    def install(self) -> Target:
        server, *pins = self.release
        command = [*install.release(server, pins), *ARGUMENTS[self.transport], *self.options]
        # Only the plainest tool, so that nothing but the SDK can be the cause of a verdict.
        return Target(pins[0], self.transport, pins[0], command, ["echo"], [self.revision])

    def certify(self, target: Target) -> Run:
        name = ".".join([target.server.replace("/", "_"), self.transport, self.revision, *self.options, "json"])
        return target.certify(["--revision", self.revision], BUG_CACHE / "reports" / name)


@dataclass(frozen=True)
class Bug:
    """One entry of known-bugs.toml."""

    name: str
    source: str
    summary: str
    level: str
    requirement: str
    transport: str
    revision: str
    affected: list[str]
    fixed: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    missed: str = ""

    def setups(self) -> list[Setup]:
        releases = [release for release in (self.affected, self.fixed) if release]
        return [Setup(tuple(release), self.transport, self.revision, tuple(self.options)) for release in releases]


@dataclass(frozen=True)
class Row:
    """The verdicts on a bug's requirement: that of the affected release, then that of the fixed one, if any."""

    bug: Bug
    verdicts: list[str]

    @property
    def outcome(self) -> str:
        affected, *fixed = (verdict in REPORTED for verdict in self.verdicts)
        return "missed" if not affected else "reported on both" if any(fixed) else "found"


def known_bugs(names: list[str], publish: bool) -> bool:
    entries = tomllib.loads((INTEROP / "known-bugs.toml").read_text())
    if unknown := set(names) - entries.keys():
        raise CannotRun(f"known-bugs.toml has no {', '.join(sorted(unknown))}")
    bugs = [Bug(name, **entry) for name, entry in entries.items() if not names or name in names]
    setups = list(dict.fromkeys(setup for bug in bugs for setup in bug.setups()))
    targets = [setup.install() for setup in setups]
    mcpassay()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = dict(zip(setups, pool.map(Setup.certify, setups, targets), strict=True))
    rows = [Row(bug, [_verdict(runs[setup], bug.requirement) for setup in bug.setups()]) for bug in bugs]
    for row in rows:
        print(f"{row.bug.name:32}{row.outcome:18}{' -> '.join(row.verdicts)}")
    if publish:
        PUBLISHED.mkdir(exist_ok=True)
        (PUBLISHED / "known-bugs.md").write_text(_page(rows))
    return all(row.outcome == "found" or row.bug.missed for row in rows)


def _verdict(run: Run, requirement: str) -> str:
    return next((result.verdict for result in run.results if result.id == requirement), "not judged")


def _cells(row: Row) -> list[str]:
    bug = row.bug
    sides = [f"`{setup.release[1]}`: {verdict}" for setup, verdict in zip(bug.setups(), row.verdicts, strict=True)]
    affected, fixed = [*sides, "no fix yet"][:2]
    outcome = row.outcome if row.outcome == "found" else f"**{row.outcome}**. {bug.missed}"
    what = f"{bug.summary} ({bug.source})"
    return [what, bug.level, f"{bug.transport}, {bug.revision}", f"`{bug.requirement}`", affected, fixed, outcome]


def _page(rows: list[Row]) -> str:
    outcomes = ("found", "reported on both", "missed")
    totals = [
        [level, *(sum(row.bug.level == level and row.outcome == outcome for row in rows) for outcome in outcomes)]
        for level in ("MUST", "SHOULD", "none")
    ]
    return markdown.page(
        "Known bugs of server SDKs",
        "known-bugs --publish",
        "Each release gets an ordinary, whole run of `mcpassay certify server --tools echo` in one revision. A bug is "
        "found if the requirement named here fails or warns on the affected release, and not on the fixed one. "
        "The levels are model-labelled. The checks were written with these bugs in view, so the table shows that they "
        "work on real code; it does not estimate the share of unknown bugs that they would find.",
        markdown.table(["Level", *(outcome.capitalize() for outcome in outcomes)], totals),
        markdown.table(["Bug", "Level", "Spoken", "Requirement", "Affected", "Fixed", "Outcome"], map(_cells, rows)),
    )
