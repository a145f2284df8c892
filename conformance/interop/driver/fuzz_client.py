"""The fuzzer alone on the reference client, with and without each fault, and on the known bugs of client SDKs."""

import json
import subprocess
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from . import markdown
from .client_bugs import Bug
from .fuzz_faults import COSTS, LEAST_SHARE, SECONDS, Hunt
from .fuzzing import SEED, Finding, conditions, fuzz
from .places import CLIENTS, PUBLISHED, REPOSITORY, CannotRun
from .program import ENVIRONMENT, mcpassay

TABLE = REPOSITORY / "conformance" / "cli" / "tests" / "client_faults" / "table.txt"
TIMEOUT = "3"
CLEAN_CASES = 500


def _flags(seconds: int, requirement: str, transport: str, revision: str) -> list[str]:
    scope = ["--only", requirement, "--transport", transport, "--revision", revision]
    return ["--time", str(seconds), "--max-findings", "1", "--timeout", TIMEOUT, *scope]


def _hunt_fault(row: list[str], seconds: int) -> Hunt:
    fault, requirement, transport, revision, scenario = row
    # The client gives up before we do only where that is what is tested.
    patience = "1" if scenario.startswith("no-answer") else "60"
    client = [mcpassay("release"), "reference", "client", "--timeout", patience, "--fault", fault]
    with tempfile.TemporaryDirectory() as folder:
        run = fuzz([*_flags(seconds, requirement, transport, revision), "--", *client], Path(folder), role="client")
    hunt = Hunt(fault, requirement, f"{transport}, {revision}", run)
    print(*hunt.cells(), sep="\t", flush=True)
    return hunt


def _clean(transport: str) -> list[str]:
    flags = ["--cases", str(CLEAN_CASES), "--transport", transport, "--timeout", TIMEOUT]
    with tempfile.TemporaryDirectory() as folder:
        run = fuzz([*flags, "--", mcpassay("release"), "reference", "client"], Path(folder), role="client")
    alarms = ", ".join(sorted({alarm.id for alarm in run.alarms})) or "none"
    cells = [transport, f"{run.cases:,}", f"{run.seconds:.0f}", f"{run.cpu_seconds:.0f}", alarms]
    print(*cells, sep="\t", flush=True)
    return cells


def fuzz_client_faults(names: list[str], seconds: int, at_once: int, publish: bool) -> bool:
    rows = [line.split() for line in TABLE.read_text().splitlines() if line and not line.startswith("#")]
    if unknown := set(names) - {row[0] for row in rows}:
        raise CannotRun(f"client_faults/table.txt has no {', '.join(sorted(unknown))}")
    mcpassay("release")
    with ThreadPoolExecutor(at_once) as pool:
        cleaning = pool.map(_clean, [] if names else ["stdio", "http", "sse"])
        chosen = [row for row in rows if not names or row[0] in names]
        hunts = list(pool.map(lambda row: _hunt_fault(row, seconds), chosen))
        clean = list(cleaning)
    found = [(hunt.run, hunt.finding) for hunt in hunts if hunt.finding]
    if not found:
        return False
    in_time = sum(run.seconds <= SECONDS for run, _ in found)
    share, steps = in_time / len(hunts), median(finding.steps for _, finding in found)
    summary = (
        f"{len(found)} of {len(hunts)} are found, {in_time} of them ({share:.0%} of all) within {SECONDS} s. The "
        f"median takes {median(run.seconds for run, _ in found):.1f} s, and the dearest "
        f"{max(run.cpu_seconds for run, _ in found):.0f} CPU seconds. The median finding has {steps:g} "
        f"step{'' if steps == 1 else 's'}. One of no steps shows against a server that does nothing unusual."
    )
    print(summary)
    if publish:
        method = (
            f"Each row of `client_faults/table.txt` gets `mcpassay fuzz client --seed {SEED} "
            f"{' '.join(_flags(seconds, 'REQUIREMENT', 'TRANSPORT', 'DATE'))}`, {at_once} at a time. No fixed check "
            "is judged, and `--only` does not steer the search. The times are of the whole command, with its "
            "survey, shrinking and replays. The generator was written with the requirements in view, so the table "
            "does not estimate the share of unknown bugs that it finds."
        )
        page = markdown.page(
            "Faults of the reference client that the fuzzer finds",
            f"fuzz-client-faults --seconds {seconds} --at-once {at_once} --publish",
            summary,
            method,
            conditions(),
            "Without a fault, in every revision:",
            markdown.table(["Transport", "Cases", "Seconds", "CPU seconds", "Findings"], clean),
            markdown.table(["Fault", "Requirement", "Spoken", *COSTS], (hunt.cells() for hunt in hunts)),
        )
        (PUBLISHED / "fuzz-client-faults.md").write_text(page)
    return share >= LEAST_SHARE and all(cells[-1] == "none" for cells in clean)


def _replay(finding: Finding, client: list[str]) -> str:
    report = finding.path.parent.parent / "replayed.json"
    command = [mcpassay("release"), "replay", str(finding.path), "--timeout", TIMEOUT, "--json", str(report), *client]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3):
        raise CannotRun(f"a replay ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return next(str(row["verdict"]) for row in json.loads(report.read_text())["results"] if row["id"] == finding.rule)


def _hunt_bug(bug: Bug, seconds: int) -> tuple[Hunt, list[str]]:
    """The search on the affected release, and the verdict of its finding on that release and on the fixed one."""
    address = "{server}" if bug.transport == "stdio" else "{url}"
    clients = [["--", *target.command, bug.transport, address] for target in bug.releases()]
    flags = _flags(seconds, bug.requirement, bug.transport, bug.revision)
    with tempfile.TemporaryDirectory() as folder:
        run = fuzz([*flags, *clients[0]], Path(folder), role="client")
        hunt = Hunt(bug.name, bug.requirement, f"{bug.transport}, {bug.revision}", run)
        replays = [_replay(hunt.finding, client) if hunt.finding else "" for client in clients]
    print(*hunt.cells(), *replays, sep="\t", flush=True)
    return hunt, [*replays, "no fix yet"][:2]


def fuzz_client_bugs(names: list[str], seconds: int, at_once: int, publish: bool) -> bool:
    entries = tomllib.loads((CLIENTS / "known-bugs.toml").read_text())
    bugs = [Bug(name=name, **entry) for name, entry in entries.items()]
    crashes = [bug for bug in bugs if bug.requirement.startswith(("client.survives.", "client.recovers."))]
    if unknown := set(names) - entries.keys():
        raise CannotRun(f"clients/known-bugs.toml has no {', '.join(sorted(unknown))}")
    chosen = [bug for bug in bugs if bug.name in names] or crashes
    for bug in chosen:
        bug.releases()
    with ThreadPoolExecutor(at_once) as pool:
        hunts = list(pool.map(lambda bug: _hunt_bug(bug, seconds), chosen))
    if publish:
        method = (
            "Each release that [a known bug](known-client-bugs.md) makes hang or quit gets `mcpassay fuzz client "
            f"--seed {SEED} {' '.join(_flags(seconds, 'REQUIREMENT', 'TRANSPORT', 'DATE'))}`, {at_once} at "
            "a time. Each case starts the client, and the times are of the whole command. The saved scenario is then "
            "given to `mcpassay replay`, on that release and on the one that mends it."
        )
        heading = ["Bug", "Requirement", "Spoken", *COSTS, "Affected", "Fixed"]
        table = markdown.table(heading, ([*hunt.cells(), *replays] for hunt, replays in hunts))
        title = "Known bugs of client SDKs that the fuzzer finds"
        page = markdown.page(title, f"fuzz-client-bugs --seconds {seconds} --publish", method, conditions(), table)
        (PUBLISHED / "fuzz-client-bugs.md").write_text(page)
    return all(hunt.finding and replays[1] not in ("fail", "warn") for hunt, replays in hunts)
