"""Certifies clients on real SDKs, holds their failures to the confirmed ones, and times the runs."""

import os
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import expected, install, markdown
from .places import CACHE, CLIENTS, PUBLISHED, REPORTS, CannotRun
from .program import ENVIRONMENT, Run, judge, mcpassay, read_results
from .targets import Target, choose

RMCP_MANIFEST = CLIENTS / "rmcp" / "Cargo.toml"
RMCP = ["--manifest-path", str(RMCP_MANIFEST), "--target-dir", str(CACHE / "rmcp-client"), "--locked"]
AT_ONCE = 3


@dataclass(frozen=True)
class TimedRun(Run):
    """A run, with the CPU seconds of mcpassay and of all that it started."""

    own: float
    started: float


def command(target: Target) -> list[str]:
    return [*target.command, target.transport, "{server}" if target.transport == "stdio" else "{url}"]


def saved_report(target: Target) -> Path:
    return REPORTS / f"client.{target.server}.{target.transport}.{target.revisions[0]}.json"


def certify(target: Target, options: Sequence[str], report: Path) -> TimedRun:
    report.parent.mkdir(parents=True, exist_ok=True)
    words = [mcpassay(), "certify", "client", "--transport", target.transport, "--json", str(report), *options]
    words += ["--revision", *target.revisions, "--", *command(target)]
    with tempfile.TemporaryFile("w+") as errors:
        began = time.monotonic()
        process = subprocess.Popen(words, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=errors)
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
    return judge(["replay", str(file)], report, ["--", *command(target)])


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
    return choose(targets, patterns, lambda target: target.name)


def prepare(targets: Sequence[Target]) -> None:
    install.packages()
    if any(target.server == "rmcp" for target in targets):
        install.call("cargo", "build", "--quiet", *RMCP)


def clients(patterns: Sequence[str], quick: bool, publish: bool) -> bool:
    targets = select(patterns)
    if quick:
        targets = list({target.server: target for target in reversed(targets)}.values())
    prepare(targets)
    mcpassay()
    failures = expected.load(CLIENTS)
    runs = expected.hold(targets, lambda target: certify(target, [], saved_report(target)), failures, AT_ONCE)
    if runs and publish:
        (PUBLISHED / "clients.md").write_text(_page(runs, failures))
    return runs is not None


def _page(runs: list[tuple[Target, TimedRun]], failures: list[expected.Failure]) -> str:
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
        expected.summary(runs, "Client", "Revision"),
        *expected.sections(runs, failures, "Clients", with_revisions=False),
        "## CPU time",
        f"In seconds, user and system, of the same runs; {markdown.machine()}; mcpassay is a debug build unless "
        "`MCPASSAY` names another. Runs on stdio are left out, since there our relays count as the client's children.",
        markdown.table(["Client", "Revision", "mcpassay", "The client", "Ratio"], times),
    )
