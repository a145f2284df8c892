"""Certifies the affected and the fixed release of each known bug of a client SDK."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from . import install, markdown
from .clients import AT_ONCE, CLIENTS, add_clients, certify
from .places import BUG_CACHE, PUBLISHED, CannotRun
from .targets import Target, mcpassay


@dataclass(frozen=True)
class Bug:
    """One entry of clients/known-bugs.toml."""

    name: str
    source: str
    summary: str
    level: str
    requirement: str
    scenario: str
    transport: str
    revision: str
    affected: list[str]
    fixed: list[str] = field(default_factory=list)
    missed: str = ""

    def releases(self) -> list[Target]:
        targets = []
        for client, *pins in filter(None, (self.affected, self.fixed)):
            command = install.release(client, pins)
            add_clients(Path(command[-1]).parent)
            targets.append(Target(pins[0], self.transport, pins[0], command, [], [self.revision]))
        return targets

    def verdict(self, target: Target) -> str:
        report = BUG_CACHE / "reports" / f"{self.name}.{target.release.replace('/', '_')}.json"
        results = certify(target, ["--scenario", self.scenario], report).results
        return next(result.verdict for result in results if result.id == self.requirement)


def client_bugs(names: list[str], publish: bool) -> bool:
    entries = tomllib.loads((CLIENTS / "known-bugs.toml").read_text())
    if unknown := set(names) - entries.keys():
        raise CannotRun(f"clients/known-bugs.toml has no {', '.join(sorted(unknown))}")
    bugs = [Bug(name, **entry) for name, entry in entries.items() if not names or name in names]
    releases = [bug.releases() for bug in bugs]
    mcpassay()
    with ThreadPoolExecutor(2 * AT_ONCE) as pool:
        found = list(pool.map(lambda bug, targets: [bug.verdict(target) for target in targets], bugs, releases))
    rows, as_expected = [], True
    for bug, targets, verdicts in zip(bugs, releases, found, strict=True):
        affected, *fixed = (verdict in ("fail", "warn") for verdict in verdicts)
        outcome = "missed" if not affected else "reported on both" if any(fixed) else "found"
        as_expected &= outcome == "found" or bool(bug.missed)
        print(f"{bug.name:32}{outcome:18}{' -> '.join(verdicts)}")
        sides = [f"`{target.release}`: {verdict}" for target, verdict in zip(targets, verdicts, strict=True)]
        what = [f"{bug.summary} ({bug.source})", bug.level, f"{bug.transport}, {bug.revision}", f"`{bug.requirement}`"]
        rows.append(
            [*what, *[*sides, "no fix yet"][:2], outcome if outcome == "found" else f"**{outcome}**. {bug.missed}"]
        )
    if publish:
        page = markdown.page(
            "Known bugs of client SDKs",
            "client-bugs --publish",
            f"{sum(row[-1] == 'found' for row in rows)} of {len(rows)} are found: the requirement named here fails or "
            "warns on the affected release, and not on the fixed one. Each release gets the scenarios of an ordinary "
            "run that bear on that requirement, in one revision. The levels are model-labelled. The checks were "
            "written with these bugs in view, so the table shows that they work on real code; it does not estimate "
            "the share of unknown bugs that they would find.",
            markdown.table(["Bug", "Level", "Spoken", "Requirement", "Affected", "Fixed", "Outcome"], rows),
        )
        (PUBLISHED / "known-client-bugs.md").write_text(page)
    return as_expected
