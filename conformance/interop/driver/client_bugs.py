"""Certifies the affected and the fixed release of each known bug of a client SDK."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import bugs, install, markdown
from .clients import AT_ONCE, certify
from .places import BUG_CACHE, CLIENTS, PUBLISHED
from .program import mcpassay
from .targets import Target


@dataclass(frozen=True, kw_only=True)
class Bug(bugs.Entry):
    """A client's bug, and the scenarios that bear on it."""

    scenario: str

    def releases(self) -> list[Target]:
        return [
            Target(pins[0], self.transport, pins[0], install.release(client, pins), [], [self.revision])
            for client, *pins in self.sides
        ]

    def verdict(self, target: Target) -> str:
        report = BUG_CACHE / "reports" / f"{self.name}.{target.release.replace('/', '_')}.json"
        results = certify(target, ["--scenario", self.scenario], report).results
        return next(result.verdict for result in results if result.id == self.requirement)


def client_bugs(names: list[str], publish: bool) -> bool:
    chosen = bugs.load(Bug, CLIENTS, names)
    releases = [bug.releases() for bug in chosen]
    mcpassay()
    with ThreadPoolExecutor(2 * AT_ONCE) as pool:
        rows = list(pool.map(lambda bug, targets: bugs.Row(bug, list(map(bug.verdict, targets))), chosen, releases))
    if publish:
        found = sum(row.outcome == "found" for row in rows)
        page = markdown.page(
            "Known bugs of client SDKs",
            "client-bugs --publish",
            f"{found} of {len(rows)} are found: the requirement named here fails or "
            "warns on the affected release, and not on the fixed one. Each release gets the scenarios of an ordinary "
            "run that bear on that requirement, in one revision. The levels are model-labelled. The checks were "
            "written with these bugs in view, so the table shows that they work on real code; it does not estimate "
            "the share of unknown bugs that they would find.",
            bugs.table(rows),
        )
        (PUBLISHED / "known-client-bugs.md").write_text(page)
    return bugs.tell(rows)
