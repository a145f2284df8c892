"""One run of mcpassay fuzz server, and what it cost."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import markdown
from .places import CannotRun
from .program import ENVIRONMENT, Result, mcpassay, read_results
from .targets import ENDPOINTS

PROGRESS = re.compile(r"([\d.]+) s: ([\d,]+) cases .*, ([\d,]+) messages")
SEED = "1"


@dataclass(frozen=True)
class Finding:
    """A saved scenario."""

    path: Path
    rule: str
    steps: int
    replays: str


@dataclass(frozen=True)
class Fuzzed:
    """What one search did. The CPU time is that of the fuzzer and its servers together."""

    cases: int
    messages: int
    seconds: float
    cpu_seconds: float
    status: int
    alarms: list[Result]
    findings: list[Finding]
    # The seconds and the messages at each line of progress.
    marks: list[tuple[float, int]]

    def later_rate(self) -> float:
        """Messages a second in the second half of the run."""
        (half, so_far), (end, in_all) = (
            min(self.marks, key=lambda mark: abs(mark[0] - self.seconds / 2)),
            self.marks[-1],
        )
        return (in_all - so_far) / (end - half) if end > half else self.messages / self.seconds


def target_words(transport: str, command: Sequence[str]) -> list[str]:
    return [*(["--url", ENDPOINTS[transport]] if transport in ENDPOINTS else []), "--", *command]


def reference(transport: str, *flags: str) -> list[str]:
    port = ["--port", "{port}"] if transport in ENDPOINTS else []
    return target_words(
        transport, [mcpassay("release"), "reference", "server", "--transport", transport, *port, *flags]
    )


def _finding(path: Path) -> Finding:
    saved = json.loads(path.read_text())
    replays = saved.get("replays")
    rate = f"{replays['shown']} of {replays['runs']}" if replays else "none"
    return Finding(path, saved["rule"], len(saved["case"]["steps"]), rate)


def fuzz(
    arguments: Sequence[str], folder: Path, watch: Callable[[int, int], None] | None = None, role: str = "server"
) -> Fuzzed:
    """Runs in `folder`. `watch` gets the process id and the cases so far, at each line of progress."""
    folder.mkdir(parents=True, exist_ok=True)
    report, out = folder / "report.json", folder / "findings"
    command = [mcpassay("release"), "fuzz", role, "--seed", SEED, "--json", str(report), "--out", str(out)]
    started, cases, messages, said = time.monotonic(), 0, 0, ""
    marks: list[tuple[float, int]] = []
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen([*command, *arguments], env=ENVIRONMENT, stdout=quiet, stderr=pipe, text=True) as fuzzer:
        for line in fuzzer.stderr or []:
            if counts := PROGRESS.match(line):
                cases, messages = (int(count.replace(",", "")) for count in counts.groups()[1:])
                marks.append((float(counts[1]), messages))
                if watch:
                    watch(fuzzer.pid, cases)
            else:
                said += line
        _, status, usage = os.wait4(fuzzer.pid, 0)
        fuzzer.returncode = os.waitstatus_to_exitcode(status)
    if fuzzer.returncode not in (0, 1, 3):
        raise CannotRun(f"mcpassay ended with status {fuzzer.returncode} on {' '.join(arguments)}:\n{said}")
    alarms = [result for result in read_results(report) if result.verdict in ("fail", "warn")]
    findings = [_finding(path) for path in sorted(out.glob("*.json"))]
    seconds, cpu_seconds = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    return Fuzzed(cases, messages, seconds, cpu_seconds, fuzzer.returncode, alarms, findings, marks)


def conditions() -> str:
    build = " an unoptimised build and" if Path(mcpassay("release")).parent.name == "debug" else ""
    return f"Measured on {markdown.machine()}, with{build} a load average of {os.getloadavg()[1]:.0f}."
