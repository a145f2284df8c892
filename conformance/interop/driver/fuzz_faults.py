"""How long the fuzzer alone takes to find each fault of the reference server, and each known crash of an SDK."""

import subprocess
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import markdown
from .fuzzing import SEED, Finding, Fuzzed, conditions, fuzz, reference, target_words
from .known_bugs import Bug
from .places import INTEROP, PUBLISHED, REPOSITORY, CannotRun
from .program import ENVIRONMENT, mcpassay

TABLE = REPOSITORY / "conformance" / "cli" / "tests" / "server_faults" / "table.txt"
SECONDS = 60
# Many faults are silences, and each replay of one costs this long.
FAULT_TIMEOUT = "2"
LEAST_SHARE = 0.9
MOST_MEDIAN_STEPS = 5
COSTS = ["Cases", "Seconds", "CPU seconds", "Steps", "Replays that showed it"]


@dataclass(frozen=True)
class Hunt:
    """A search for one requirement."""

    name: str
    requirement: str
    spoken: str
    run: Fuzzed

    @property
    def finding(self) -> Finding | None:
        """Only a scenario that a replay has shown to fail counts."""
        saved = (finding for finding in self.run.findings if finding.rule == self.requirement)
        return next((finding for finding in saved if not finding.replays.startswith(("0 ", "none"))), None)

    def cells(self) -> list[str]:
        named, run = [f"`{self.name}`", f"`{self.requirement}`", self.spoken], self.run
        if self.finding:
            costs = [f"{run.cases:,}", f"{run.seconds:.1f}", f"{run.cpu_seconds:.1f}"]
            return [*named, *costs, str(self.finding.steps), self.finding.replays]
        surveyed = run.cases == 0 and any(alarm.id == self.requirement for alarm in run.alarms)
        why = "the survey reports it, and leaves nothing to fuzz" if surveyed else "not found"
        return [*named, f"{run.cases:,}", f"**{why}**", "", "", ""]


def _flags(requirement: str, revision: str) -> list[str]:
    return ["--time", str(SECONDS), "--max-findings", "1", "--only", requirement, "--revision", revision]


def _hunt_fault(row: list[str]) -> Hunt:
    requirement, fault, revision, transport, *alone = row
    server = reference(transport, "--fault", fault, *(["--revision", revision] if alone else []))
    with tempfile.TemporaryDirectory() as folder:
        run = fuzz([*_flags(requirement, revision), "--timeout", FAULT_TIMEOUT, *server], Path(folder))
    hunt = Hunt(fault, requirement, f"{transport}, {revision}", run)
    print(*hunt.cells(), sep="\t", flush=True)
    return hunt


def fuzz_faults(names: list[str], at_once: int, publish: bool) -> bool:
    rows = [line.split() for line in TABLE.read_text().splitlines() if line and not line.startswith("#")]
    # That a feature never works is the verdict of a whole certification, and no finding of a search.
    rows = [row for row in rows if not row[0].endswith(".works")]
    if unknown := set(names) - {row[1] for row in rows}:
        raise CannotRun(f"table.txt has no {', '.join(sorted(unknown))}")
    mcpassay("release")
    with ThreadPoolExecutor(at_once) as pool:
        hunts = list(pool.map(_hunt_fault, [row for row in rows if not names or row[1] in names]))
    found = [(hunt.run, hunt.finding) for hunt in hunts if hunt.finding]
    if not found:
        return False
    share, steps = len(found) / len(hunts), median(finding.steps for _, finding in found)
    summary = (
        f"{len(found)} of {len(hunts)} are found ({share:.0%}). The median takes "
        f"{median(run.seconds for run, _ in found):.1f} s and {median(run.cases for run, _ in found):,.0f} cases, "
        f"and the median finding has {steps:g} step{'' if steps == 1 else 's'}."
    )
    print(summary)
    if publish:
        method = (
            f"Each row of `table.txt` gets `mcpassay fuzz server --seed {SEED} "
            f"{' '.join(_flags('REQUIREMENT', 'DATE'))} --timeout {FAULT_TIMEOUT}`, {at_once} at a time. No fixed "
            "check is played, and `--only` does not steer the search. The times are of the whole command, with its "
            "survey, shrinking and replays. The generator was written with the requirements in view, so the table "
            "does not estimate the share of unknown bugs that it finds."
        )
        table = markdown.table(["Fault", "Requirement", "Spoken", *COSTS], (hunt.cells() for hunt in hunts))
        page = markdown.page(
            "Reference faults that the fuzzer finds", "fuzz-faults --publish", summary, method, conditions(), table
        )
        (PUBLISHED / "fuzz-faults.md").write_text(page)
    return share >= LEAST_SHARE and steps <= MOST_MEDIAN_STEPS


def _replay(finding: Finding, server: list[str]) -> str:
    command = [mcpassay("release"), "replay", str(finding.path), "--tools", "echo", *server]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise CannotRun(f"a replay ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return "crashes" if "FAIL survives." in done.stdout else "survives"


def _hunt_bug(bug: Bug) -> tuple[Hunt, list[str]]:
    """The search on the affected release, and what its finding does to that release and to the fixed one."""
    with tempfile.TemporaryDirectory() as folder:
        commands = [setup.install().start_command(Path(folder)) for setup in bug.setups()]
        servers = [target_words(bug.transport, command) for command in commands]
        run = fuzz([*_flags(bug.requirement, bug.revision), "--tools", "echo", *servers[0]], Path(folder))
        hunt = Hunt(bug.name, bug.requirement, f"{bug.transport}, {bug.revision}", run)
        replays = [_replay(hunt.finding, server) if hunt.finding else "" for server in servers]
    print(*hunt.cells(), *replays, sep="\t", flush=True)
    return hunt, [*replays, "no fix yet"][:2]


def fuzz_bugs(names: list[str], publish: bool) -> bool:
    entries = tomllib.loads((INTEROP / "known-bugs.toml").read_text())
    crashes = {
        name: Bug(name=name, **entry) for name, entry in entries.items() if entry["requirement"].startswith("survives.")
    }
    if unknown := set(names) - crashes.keys():
        raise CannotRun(f"known-bugs.toml has no crash named {', '.join(sorted(unknown))}")
    hunts = [_hunt_bug(bug) for name, bug in crashes.items() if not names or name in names]
    if publish:
        method = (
            f"Each release that [a known bug](known-bugs.md) crashes gets `mcpassay fuzz server --seed {SEED} "
            f"{' '.join(_flags('REQUIREMENT', 'DATE'))} --tools echo`. The times are of the whole command. "
            "The saved scenario is then given to `mcpassay replay`, on that release and on the one that mends it."
        )
        heading = ["Bug", "Requirement", "Spoken", *COSTS, "Affected", "Fixed"]
        table = markdown.table(heading, ([*hunt.cells(), *replays] for hunt, replays in hunts))
        page = markdown.page("Known crashes that the fuzzer finds", "fuzz-bugs --publish", method, conditions(), table)
        (PUBLISHED / "fuzz-bugs.md").write_text(page)
    return all(hunt.finding and replays[1] != "crashes" for hunt, replays in hunts)
