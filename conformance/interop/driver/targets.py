"""A server on one transport, and one run of mcpassay on it."""

import json
import os
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from . import install
from .places import CACHE, INTEROP, REPOSITORY, CannotRun

REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
ENDPOINTS = {"http": "http://127.0.0.1:{port}/mcp", "sse": "http://127.0.0.1:{port}/sse"}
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


@dataclass(frozen=True)
class Run:
    """What one certification found."""

    results: list[Result]
    seconds: float

    def having(self, *verdicts: str) -> list[Result]:
        return [result for result in self.results if result.verdict in verdicts]

    def revisions(self) -> list[str]:
        """Those that the server spoke."""
        return sorted({result.revision for result in self.having("pass")})


@dataclass(frozen=True)
class Target:
    """A server on one transport."""

    server: str
    transport: str
    release: str
    command: list[str]
    tools: list[str]
    revisions: list[str]

    @property
    def name(self) -> str:
        return f"{self.server}/{self.transport}"

    def start_command(self, scratch: Path) -> list[str]:
        folders = {name: CACHE / name for name in ("node", *install.PYTHONS)}
        places = {**folders, "rmcp": CACHE / "rmcp" / "debug" / "rmcp-server", "scratch": scratch}
        port = "{port}" if self.transport in ENDPOINTS else "0"
        return [word.format(port=port, **places) for word in self.command]

    def certify(self, options: Sequence[str], report: Path, verb: Sequence[str] = ("certify", "server")) -> Run:
        """Runs mcpassay's `verb` with `options`, and leaves its report at `report`."""
        report.parent.mkdir(parents=True, exist_ok=True)
        command = [mcpassay(), *verb, "--json", str(report), "--timeout", str(TIMEOUT_SECONDS), *options]
        if self.tools:
            command += ["--tools", ",".join(self.tools)]
        if self.transport in ENDPOINTS:
            command += ["--url", ENDPOINTS[self.transport]]
        with tempfile.TemporaryDirectory() as scratch:
            install.call("git", "init", "--quiet", scratch)
            started = time.monotonic()
            done = subprocess.run(
                [*command, "--", *self.start_command(Path(scratch))],
                env=ENVIRONMENT,
                capture_output=True,
                text=True,
                check=False,
            )
            seconds = time.monotonic() - started
        if done.returncode not in (0, 1):
            raise CannotRun(f"mcpassay ended with status {done.returncode} on {self.name}:\n{done.stderr}")
        return Run(read_results(report), seconds)


def read_results(report: Path) -> list[Result]:
    rows = json.loads(report.read_text())["results"]
    return [Result(row["id"], row.get("revision", ""), row["verdict"], row.get("observed", "")) for row in rows]


@cache
def mcpassay(profile: str = "dev") -> str:
    """The program that MCPASSAY names, or else a fresh build."""
    if chosen := os.environ.get("MCPASSAY"):
        return chosen
    build = ["cargo", "build", "--quiet", "--package", "mcpassay", "--profile", profile, "--message-format", "json"]
    done = subprocess.run(build, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True, check=False)
    built = [json.loads(line).get("executable") for line in done.stdout.splitlines()]
    program = next((path for path in built if path and Path(path).name == "mcpassay"), None)
    if done.returncode or program is None:
        raise CannotRun("mcpassay does not build: run cargo build")
    return str(program)


def _spoken(transport: str, newest: str) -> list[str]:
    """HTTP+SSE needs a handshake."""
    carried = REVISIONS[:-1] if transport == "sse" else REVISIONS
    return [revision for revision in carried if revision <= newest]


def select(patterns: Sequence[str]) -> list[Target]:
    """The targets of servers.toml that match a server's name or a glob such as */stdio; all if none is given."""
    targets = [
        Target(
            server,
            transport,
            f"{entry['package']} {install.pinned_version(entry['package'], entry['command'])}",
            [*entry["command"], *arguments],
            entry.get("tools", []),
            _spoken(transport, entry.get("newest", REVISIONS[-1])),
        )
        for server, entry in tomllib.loads((INTEROP / "servers.toml").read_text()).items()
        for transport, arguments in entry["transports"].items()
    ]
    for pattern in patterns:
        if not any(matches(target, [pattern]) for target in targets):
            raise CannotRun(f"no target matches {pattern}; there are {', '.join(target.name for target in targets)}")
    return [target for target in targets if not patterns or matches(target, patterns)]


def matches(target: Target, patterns: Sequence[str]) -> bool:
    return any(pattern == target.server or fnmatch(target.name, pattern) for pattern in patterns)
