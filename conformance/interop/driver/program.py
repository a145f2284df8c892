"""Runs mcpassay, and reads its reports."""

import json
import os
import resource
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .places import REPOSITORY, CannotRun

PROFILES = ("paper", "hardened")
VERDICTS = ("pass", "warn", "fail", "inconclusive")
NEVER = "never-worked"
# A Python server can take longer than the usual timeout to start on a machine that is building other things.
TIMEOUT_SECONDS = 60
ENVIRONMENT = os.environ | {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_TELEMETRY_MODE": "off",
    "OTEL_SDK_DISABLED": "true",
    # A stdio server is started many times, and takes several times longer without its byte code.
    "PYTHONDONTWRITEBYTECODE": "",
}


@dataclass(frozen=True)
class Result:
    """One verdict of a report."""

    id: str
    revision: str
    verdict: str
    observed: str
    never_worked: bool = False


@dataclass(frozen=True)
class Run:
    """What one certification found."""

    results: list[Result]
    seconds: float
    # What it printed, if it ended with 3.
    incomplete: str = field(default="", kw_only=True)

    def having(self, *verdicts: str) -> list[Result]:
        return [result for result in self.results if result.verdict in verdicts]

    def counts(self) -> str:
        return ", ".join(f"{len(self.having(verdict))} {verdict}" for verdict in VERDICTS)

    def revisions(self) -> list[str]:
        """Those that the server spoke."""
        return sorted({result.revision for result in self.having("pass")})


def read_results(report: Path) -> list[Result]:
    rows = json.loads(report.read_text())["results"]
    return [
        Result(row["id"], row.get("revision", ""), row["verdict"], row.get("observed", ""), row.get("gap") == NEVER)
        for row in rows
    ]


@cache
def mcpassay(profile: str = "dev") -> str:
    """The program that MCPASSAY names, or else a fresh build."""
    if chosen := os.environ.get("MCPASSAY"):
        return str(Path(shutil.which(chosen) or chosen).resolve())
    build = ["cargo", "build", "--quiet", "--package", "mcpassay", "--profile", profile, "--message-format", "json"]
    done = subprocess.run(build, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True, check=False)
    built = [json.loads(line).get("executable") for line in done.stdout.splitlines()]
    program = next((path for path in built if path and Path(path).name == "mcpassay"), None)
    if done.returncode or program is None:
        raise CannotRun("mcpassay does not build: run cargo build")
    return str(program)


def execute(
    words: Sequence[str | Path],
    statuses: Sequence[int] = (0, 1),
    cwd: Path | None = None,
    environment: Mapping[str, str] = ENVIRONMENT,
    profile: str = "dev",
) -> subprocess.CompletedProcess[str]:
    """Runs mcpassay, which must end with one of `statuses`."""
    command = [mcpassay(profile), *map(str, words)]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    if done.returncode not in statuses:
        raise CannotRun(f"status {done.returncode} from {' '.join(command)}:\n{done.stdout[-3000:]}{done.stderr}")
    return done


def attempt(
    verb: Sequence[str],
    report: Path,
    words: Sequence[str],
    environment: Mapping[str, str] = ENVIRONMENT,
    profile: str = "dev",
) -> Run:
    """Runs a command that gives verdicts, and leaves its report at `report`."""
    report.parent.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    done = execute([*verb, "--json", report, *words], (0, 1, 3), environment=environment, profile=profile)
    return Run(read_results(report), time.monotonic() - began, incomplete=done.stdout if done.returncode == 3 else "")


def judge(verb: Sequence[str], report: Path, words: Sequence[str], environment: Mapping[str, str] = ENVIRONMENT) -> Run:
    """As `attempt`, for a run that must be complete."""
    run = attempt(verb, report, words, environment)
    # A sound server may refuse all of our invented arguments.
    is_excused = any(result.never_worked for result in run.results)
    if run.incomplete and ("cut_short" in json.loads(report.read_text()) or not is_excused):
        raise CannotRun(f"the run that wrote {report} is incomplete:\n{run.incomplete[-3000:]}")
    return run


def server_id(name: str) -> str:
    return f"example.com/{name}"


def authority(folder: Path, profile: str, servers: Mapping[str, str]) -> None:
    """Makes a CA in the new `folder`, which certifies each server with its capabilities."""
    folder.mkdir()
    execute(["attest", "ca", "ca.example", "--profile", profile, "--out", "ca"], [0], folder)
    for name, capabilities in servers.items():
        issue = ["attest", "issue", server_id(name), "--ca", "ca", "--capabilities", capabilities, "--out", name]
        execute(issue, [0], folder)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
