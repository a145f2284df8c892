"""Certifies, with default options, both sides of each public bug that was picked with no sight of the checks."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import bugs, install, markdown
from .places import BLIND, BUG_CACHE, PUBLISHED
from .program import Result, attempt, mcpassay
from .targets import ENDPOINTS

# A client's run mostly waits. Two servers at once can keep each other from starting within the default timeout.
AT_ONCE = {"server": 1, "client": 4}


@dataclass(frozen=True, kw_only=True)
class Bug(bugs.Entry):
    """A bug of a server or a client. With a `fault`, a stand-in shows it, and is its own control."""

    rule: str
    role: str
    fault: str = ""
    # The outcome of the first try, before anything was changed because of this bug.
    at_first: str

    def commands(self) -> list[list[str]]:
        if self.fault:
            return [[sys.executable, str(BLIND / self.affected[0]), fault] for fault in (self.fault, "none")]
        return [install.release(script, pins) for script, *pins in self.sides]

    def certify(self, side: int, command: list[str]) -> list[Result]:
        report = BUG_CACHE / "reports" / f"blind.{self.name}.{side}.json"
        if self.role == "client":
            words = ["--transport", self.transport, "--", *command]
        elif self.transport == "stdio":
            words = ["--", *command, "stdio"]
        else:
            words = ["--url", ENDPOINTS[self.transport], "--", *command, self.transport, "{port}"]
        return attempt(["certify", self.role], report, ["--revision", self.revision, *words]).results

    def row(self, commands: list[list[str]]) -> bugs.Row:
        runs = [self.certify(side, command) for side, command in enumerate(commands)]
        affected, fixed = ({it.id for it in run if it.verdict in ("fail", "warn")} for run in runs)
        print(f"{self.name:32}only the affected side breaks: {', '.join(sorted(affected - fixed))}", flush=True)
        verdicts = [next((it.verdict for it in run if it.id == self.requirement), "not judged") for run in runs]
        return bugs.Row(self, verdicts)


def blind_bugs(names: list[str], publish: bool) -> bool:
    chosen = bugs.load(Bug, BLIND, names)
    chosen.sort(key=lambda bug: list(AT_ONCE).index(bug.role))
    mcpassay()
    rows: list[bugs.Row] = []
    for role, at_once in AT_ONCE.items():
        of_role = [bug for bug in chosen if bug.role == role]
        with ThreadPoolExecutor(at_once) as pool:
            rows += pool.map(Bug.row, of_role, [bug.commands() for bug in of_role])
    if publish:
        (PUBLISHED / "blind-bugs.md").write_text(_page(chosen, rows))
    return bugs.tell(rows)


def _page(chosen: list[Bug], rows: list[bugs.Row]) -> str:
    cells = [
        [f"{bug.summary} ({bug.source})", bug.level, f"{bug.role}, {bug.transport}, {bug.revision}",
         "a stand-in" if bug.fault else f"`{bug.affected[1]}`", f"`{bug.requirement}`", bug.at_first, row.outcome]
        for bug, row in zip(chosen, rows, strict=True)
    ]  # fmt: skip
    return markdown.page(
        "Bugs picked blind",
        "blind-bugs --publish",
        f"**{sum(bug.at_first == 'found' for bug in chosen)} of {len(rows)} were found at the first try.** "
        f"{sum(row.outcome == 'found' for row in rows)} are found now; the checks have since seen these bugs, so only "
        "the first figure says anything about unknown ones.",
        "A model that had no sight of mcpassay's checks picked the public reports and wrote the programs that show "
        f"them. {sum(bool(bug.fault) for bug in chosen)} are in SDKs that cannot be installed from npm or PyPI, and "
        "are shown by a small stand-in that does what the report describes. Each side gets a run with default "
        "options in one revision. A bug is found if a requirement that describes it fails or warns on the affected "
        "side, and not on the fixed one. The levels, and which requirement describes a bug, are model-labelled.",
        markdown.table(["Bug", "Level", "Spoken", "Shown by", "Requirement", "At first", "Now"], cells),
    )
