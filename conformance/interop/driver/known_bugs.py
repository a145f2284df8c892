"""Certifies the affected and the fixed release of each known bug of a server SDK."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from . import bugs, install, markdown
from .bugs import OUTCOMES, Row
from .certify import AT_ONCE
from .places import BUG_CACHE, INTEROP, PUBLISHED
from .program import Run, mcpassay
from .targets import Target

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


@dataclass(frozen=True, kw_only=True)
class Bug(bugs.Entry):
    """A server's bug, and the options of our server that bring it out."""

    options: list[str] = field(default_factory=list)

    def setups(self) -> list[Setup]:
        return [Setup(tuple(release), self.transport, self.revision, tuple(self.options)) for release in self.sides]


def known_bugs(names: list[str], publish: bool) -> bool:
    chosen = bugs.load(Bug, INTEROP, names)
    setups = list(dict.fromkeys(setup for bug in chosen for setup in bug.setups()))
    targets = [setup.install() for setup in setups]
    mcpassay()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = dict(zip(setups, pool.map(Setup.certify, setups, targets), strict=True))
    rows = [Row(bug, [_verdict(runs[setup], bug.requirement) for setup in bug.setups()]) for bug in chosen]
    if publish:
        (PUBLISHED / "known-bugs.md").write_text(_page(rows))
    return bugs.tell(rows)


def _verdict(run: Run, requirement: str) -> str:
    return next((result.verdict for result in run.results if result.id == requirement), "not judged")


def _page(rows: list[Row]) -> str:
    totals = [
        [level, *(sum(row.bug.level == level and row.outcome == outcome for row in rows) for outcome in OUTCOMES)]
        for level in ("MUST", "SHOULD", "none")
    ]
    return markdown.page(
        "Known bugs of server SDKs",
        "known-bugs --publish",
        "Each release gets an ordinary, whole run of `mcpassay certify server --tools echo` in one revision. A bug is "
        "found if the requirement named here fails or warns on the affected release, and not on the fixed one. "
        "The levels are model-labelled. The checks were written with these bugs in view, so the table shows that they "
        "work on real code; it does not estimate the share of unknown bugs that they would find.",
        markdown.table(["Level", *(outcome.capitalize() for outcome in OUTCOMES)], totals),
        bugs.table(rows),
    )
