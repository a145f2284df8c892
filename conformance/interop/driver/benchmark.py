"""Times mcpassay and the official conformance suite, in turns, on the same HTTP server."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import install, markdown
from .places import SERVERS, CannotRun
from .program import ENVIRONMENT, mcpassay, read_results
from .targets import ENDPOINTS, Target

START_SECONDS = 60


@dataclass(frozen=True)
class Cost:
    """What one process took."""

    seconds: float
    cpu_seconds: float
    megabytes: float


@contextmanager
def serving(target: Target, scratch: Path) -> Iterator[str]:
    """Starts the server afresh, so that neither tool inherits the other's sessions or warm-up, and gives its URL."""
    port = free_port()
    command = [word.replace("{port}", str(port)) for word in target.start_command(scratch)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=quiet, stderr=quiet) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise CannotRun(f"{target.name} did not start")
                time.sleep(0.05)
            yield ENDPOINTS["http"].format(port=port)
        finally:
            server.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _measure(command: list[str], scratch: Path) -> tuple[Cost, str]:
    """GNU time measures, since a child of this process would start with our own peak of memory."""
    figures = scratch / "time"
    timed = ["time", "--quiet", "--format", "%e %U %S %M", "--output", str(figures), *command]
    done = subprocess.run(timed, cwd=scratch, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise CannotRun(f"{command[0]} ended with status {done.returncode}:\n{done.stderr}")
    seconds, user, system, kibibytes = map(float, figures.read_text().split())
    return Cost(seconds, user + system, kibibytes * 1024 / 1e6), done.stdout


def _ours(target: Target, revision: str, scratch: Path) -> Cost:
    report = scratch / "report.json"
    with serving(target, scratch) as url:
        options = ["--revision", revision, "--json", str(report), "--url", url]
        cost, _ = _measure([mcpassay("release"), "certify", "server", *options], scratch)
    if not any(result.verdict == "pass" for result in read_results(report)):
        raise CannotRun(f"mcpassay exercised nothing on {target.name}")
    return cost


def _official(suite: list[str], target: Target, revision: str, scratch: Path) -> Cost:
    with serving(target, scratch) as url:
        cost, output = _measure([*suite, "server", "--url", url, "--requirements", revision], scratch)
    if "passed" not in output:
        raise CannotRun(f"the official suite did not run on {target.name}; it needs Node 22 or later (see --node)")
    return cost


def _compared(ours: list[float], official: list[float], digits: int) -> str:
    mine, theirs = median(ours), median(official)
    return f"{mine:.{digits}f} / {theirs:.{digits}f} = {mine / theirs:.2f}"


def benchmark(targets: list[Target], runs: int, node: str) -> bool:
    install.everything()
    program = install.locked_npm("official-suite") / "node_modules" / ".bin" / "conformance"
    suite = [node, "--import", str(SERVERS / "loopback.mjs"), str(program)]
    mcpassay("release")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for target in targets:
            # The suite calls tools by name and by trial, so it meets only servers whose every tool is harmless.
            if target.transport != "http" or target.tools:
                raise CannotRun(f"{target.name} is not an HTTP server whose tools are all harmless")
            for revision in (revision for revision in target.revisions if revision >= "2025-11-25"):
                ours, official = [], []
                for _ in range(runs):
                    ours.append(_ours(target, revision, Path(folder)))
                    official.append(_official(suite, target, revision, Path(folder)))
                ratios = [
                    _compared(
                        [getattr(cost, name) for cost in ours], [getattr(cost, name) for cost in official], digits
                    )
                    for name, digits in (("seconds", 2), ("cpu_seconds", 2), ("megabytes", 0))
                ]
                rows.append([target.server, revision, *ratios])
    print(f"mcpassay / official suite, medians of {runs} runs; {markdown.machine()}, load {os.getloadavg()[0]:.1f}\n")
    print(markdown.table(["Server", "Revision", "Wall time, s", "CPU time, s", "Peak memory, MB"], rows))
    return True
