"""Certifies clients on real SDKs, holds their failures to the confirmed ones, and times the runs."""

import os
import shutil
import subprocess
import tempfile
import time
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import expected, install, markdown
from .places import CACHE, INTEROP, PUBLISHED, CannotRun
from .targets import ENVIRONMENT, Run, Target, matches, mcpassay, read_results

CLIENTS = INTEROP / "clients"
RMCP_MANIFEST = CLIENTS / "rmcp" / "Cargo.toml"
RMCP = ["--manifest-path", str(RMCP_MANIFEST), "--target-dir", str(CACHE / "rmcp-client"), "--locked"]
AT_ONCE = 3
VERDICTS = ("pass", "warn", "fail", "inconclusive")


@dataclass(frozen=True)
class TimedRun(Run):
    """A run, with the CPU seconds of mcpassay and of all that it started."""

    own: float
    started: float


def add_clients(home: Path) -> None:
    """Node finds packages from a script's own folder, so the clients are copied to their packages."""
    for client in [*CLIENTS.glob("*.mjs"), *CLIENTS.glob("*.py")]:
        shutil.copyfile(client, home / client.name)


def certify(target: Target, options: Sequence[str], report: Path) -> TimedRun:
    report.parent.mkdir(parents=True, exist_ok=True)
    address = "{server}" if target.transport == "stdio" else "{url}"
    command = [mcpassay(), "certify", "client", "--transport", target.transport, "--json", str(report), *options]
    command += ["--revision", *target.revisions, "--", *target.command, target.transport, address]
    with tempfile.TemporaryFile("w+") as errors:
        began = time.monotonic()
        process = subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=errors)
        # Until it is reaped, a process still shows its own time apart from its children's.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        own, started = (sum(map(int, pair)) / os.sysconf("SC_CLK_TCK") for pair in (ticks[:2], ticks[2:]))
        if process.wait() not in (0, 1):
            errors.seek(0)
            raise CannotRun(f"mcpassay ended with status {process.returncode} on {target.name}:\n{errors.read()}")
    return TimedRun(read_results(report), time.monotonic() - began, own, started)


def replay(target: Target, file: Path, report: Path) -> Run:
    """Plays the saved scenario `file`, which names its own transport and revision."""
    report.parent.mkdir(parents=True, exist_ok=True)
    address = "{server}" if target.transport == "stdio" else "{url}"
    began = time.monotonic()
    command = [mcpassay(), "replay", str(file), "--json", str(report), "--", *target.command, target.transport, address]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise CannotRun(f"mcpassay ended with status {done.returncode} on {target.name}:\n{done.stderr}")
    return Run(read_results(report), time.monotonic() - began)


def select(patterns: Sequence[str]) -> list[Target]:
    places = {name: CACHE / name for name in ("node", *install.PYTHONS)}
    places["rmcp"] = CACHE / "rmcp-client" / "debug" / "rmcp-client"
    targets = [
        Target(
            name,
            transport,
            f"{entry['package']} {install.pinned_version(entry['package'], entry['command'])}",
            [word.format(**places) for word in entry["command"]],
            [],
            [revision],
        )
        for name, entry in tomllib.loads((CLIENTS / "clients.toml").read_text()).items()
        for transport, revision in entry["runs"]
    ]
    chosen = [target for target in targets if not patterns or matches(target, patterns)]
    if not chosen:
        raise CannotRun(f"no client matches; there are {', '.join(target.name for target in targets)}")
    return chosen


def prepare(targets: Sequence[Target]) -> None:
    install.packages()
    for name in ("node", *install.PYTHONS):
        add_clients(CACHE / name)
    if any(target.server == "rmcp" for target in targets):
        install.call("cargo", "build", "--quiet", *RMCP)


def clients(patterns: Sequence[str], quick: bool, publish: bool) -> bool:
    targets = select(patterns)
    if quick:
        targets = list({target.server: target for target in reversed(targets)}.values())
    prepare(targets)
    mcpassay()
    failures = [expected.Failure(**it) for it in tomllib.loads((CLIENTS / "expected-fails.toml").read_text())["fail"]]

    def one(target: Target) -> tuple[TimedRun, list[str]]:
        name = f"client.{target.server}.{target.transport}.{target.revisions[0]}.json"
        run = certify(target, [], CACHE / "reports" / name)
        problems = expected.differences(target, run, target.revisions, failures)
        counts = ", ".join(f"{len(run.having(verdict))} {verdict}" for verdict in VERDICTS)
        print(
            f"{target.name:20}{target.revisions[0]}{run.seconds:6.0f} s  {counts}", *problems, sep="\n    ", flush=True
        )
        return run, problems

    with ThreadPoolExecutor(AT_ONCE) as pool:
        done = list(pool.map(one, targets))
    if any(problems for _, problems in done):
        print(f"The reports, with the messages behind each verdict, are in {CACHE / 'reports'}.")
        return False
    if publish:
        runs = [(target, run) for target, (run, _) in zip(targets, done, strict=True)]
        (PUBLISHED / "clients.md").write_text(_page(runs, failures))
    return True


def _page(runs: list[tuple[Target, TimedRun]], failures: list[expected.Failure]) -> str:
    summary = [
        [target.name, f"`{target.release}`", *target.revisions, *(len(run.having(name)) for name in VERDICTS)]
        for target, run in runs
    ]
    confirmed = [
        [
            ", ".join(f"`{requirement}`" for requirement in failure.requirements),
            ", ".join(f"`{name}`" for name in failure.targets),
            f"{failure.reason} [Specification]({failure.link})",
        ]
        for failure in failures
    ]
    warned: dict[str, dict[str, None]] = defaultdict(dict)
    for target, run in runs:
        for result in run.having("warn"):
            warned[result.id][target.name] = None
    times = [
        [target.name, *target.revisions, f"{run.own:.1f}", f"{run.started:.1f}", f"{run.own / run.started:.1%}"]
        for target, run in runs
        if target.transport != "stdio"
    ]
    return markdown.page(
        "Real clients",
        "clients --publish",
        "The clients are the small ones in `conformance/interop/clients`. Each lists tools, calls the first and reads "
        "a resource, with its SDK's default timeouts. Each row is a whole run in one revision.",
        markdown.table(["Client", "Release", "Revision", *(name.capitalize() for name in VERDICTS)], summary),
        "## Failures",
        "Each was checked against the specification and the raw exchange. The judgements are model-labelled.",
        markdown.table(["Requirement", "Clients", "What happens"], confirmed),
        "## Warnings",
        "`mcpassay explain ID` prints a requirement.",
        markdown.table(["Requirement", "Clients"], [[f"`{name}`", ", ".join(warned[name])] for name in sorted(warned)]),
        "## CPU time",
        f"In seconds, user and system, of the same runs; {markdown.machine()}; mcpassay is a debug build unless "
        "`MCPASSAY` names another. Runs on stdio are left out, since there our relays count as the client's children.",
        markdown.table(["Client", "Revision", "mcpassay", "The client", "Ratio"], times),
    )
