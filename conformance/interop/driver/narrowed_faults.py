"""Narrows each fault of the reference server by each condition under which it can show, and counts those caught."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import markdown
from .places import PUBLISHED, REPORTS, REPOSITORY
from .program import attempt, execute, mcpassay
from .targets import ENDPOINTS, choose

TABLE = REPOSITORY / "conformance" / "cli" / "tests" / "server_faults" / "table.txt"
TARGET = 0.95
# A run mostly waits, so more of them fit than there are cores.
AT_ONCE = 8
TIMEOUT = "4"
OWN, OTHER, MISSED = OUTCOMES = ("by its own rule", "by another rule", "missed")


@dataclass(frozen=True)
class Narrowed:
    """A fault with its condition, and the rest of the row that the fault has in the table."""

    name: str
    requirement: str
    revision: str
    transport: str
    alone: bool

    @property
    def dimension(self) -> str:
        return self.name.partition("@")[2].partition("=")[0]

    def alarms(self, *options: str) -> set[str]:
        server = [mcpassay("release"), "reference", "server", "--fault", self.name, "--transport", self.transport]
        server += ["--revision", self.revision] if self.alone else []
        url = ["--url", ENDPOINTS[self.transport]] if self.transport in ENDPOINTS else []
        report = REPORTS / "narrowed" / f"{self.name.replace('/', '-')}.json"
        words = ["--revision", self.revision, "--timeout", TIMEOUT, *options, *url]
        port = ["--port", "{port}"] if url else []
        run = attempt(["certify", "server"], report, [*words, "--", *server, *port], profile="release")
        return {result.id for result in run.having("fail", "warn")}

    def outcome(self) -> str:
        # `--only` plays some of the scenarios of a whole run, and so is only a quicker way to the same answer.
        alarms = self.alarms("--only", self.requirement) or self.alarms()
        return OWN if self.requirement in alarms else OTHER if alarms else MISSED


def _generate() -> list[Narrowed]:
    narrowed: dict[str, Narrowed] = {}
    for line in TABLE.read_text().splitlines():
        if line and not line.startswith("#") and not line.split()[0].endswith(".works"):
            requirement, fault, revision, transport, *alone = line.split()
            listing = ["reference", "server", "--list-narrowed", "--fault", fault, "--revision", revision]
            for name in execute(listing, [0], profile="release").stdout.split():
                narrowed.setdefault(name, Narrowed(name, requirement, revision, transport, bool(alone)))
    return list(narrowed.values())


def narrowed_faults(names: list[str], publish: bool) -> bool:
    faults = choose(_generate(), names, lambda fault: fault.name)
    outcomes = {}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for fault, outcome in zip(faults, pool.map(Narrowed.outcome, faults), strict=True):
            outcomes[fault] = outcome
            if outcome != OWN:
                print(f"{fault.name:70}{outcome}", flush=True)
    caught = sum(outcome != MISSED for outcome in outcomes.values())
    print(f"{caught} of {len(faults)} are caught")
    if publish:
        (PUBLISHED / "narrowed-faults.md").write_text(_page(outcomes, caught))
    return caught >= TARGET * len(faults)


def _page(outcomes: dict[Narrowed, str], caught: int) -> str:
    counts = Counter((fault.dimension, outcome) for fault, outcome in outcomes.items())
    dimensions = sorted({fault.dimension for fault in outcomes})
    totals = [[f"`{dimension}`", *(counts[dimension, outcome] for outcome in OUTCOMES)] for dimension in dimensions]
    missed = [
        [f"`{fault.name}`", f"`{fault.requirement}`", f"{fault.transport}, {fault.revision}"]
        for fault, outcome in outcomes.items()
        if outcome == MISSED
    ]
    return markdown.page(
        "Narrowed faults of servers",
        "narrowed-faults --publish",
        f"{caught} of {len(outcomes)} are caught ({caught / len(outcomes):.1%}). Each is a "
        "[fault of the reference server](../../docs/reference-server.md#narrowed-faults) that shows only under one "
        "condition. The conditions follow from the fault's row. A fault is caught if a certification in one revision "
        "gives a `fail` or a `warn`; the clean server gets none. The conditions have the dimensions that the "
        "scenarios vary, so this shows that those are covered, and does not estimate the share of unknown bugs "
        "that would be found.",
        markdown.table(["Narrowed by", *(outcome.capitalize() for outcome in OUTCOMES)], totals),
        *(["## Missed", markdown.table(["Fault", "Requirement", "Spoken"], missed)] if missed else []),
    )
