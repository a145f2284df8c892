"""Certifies the Python implementation of AttestMCP, and then copies of it with a bug planted in each."""

import json
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import install
from .attest_python import PYTHON, SOURCE
from .places import CannotRun
from .targets import ENVIRONMENT, mcpassay

# In the order of a report: least privilege, origin authenticity, replay resistance, downgrade pinning.
PROPERTIES = {
    ("server", "paper"): ["pass", "pass", "warn", "pass"],
    ("client", "paper"): ["warn", "warn", "warn", "warn"],
    ("server", "hardened"): ["pass"] * 4,
    ("client", "hardened"): ["pass"] * 4,
}


@dataclass(frozen=True)
class Bug:
    """Replaces `old` by `new` in `module`, which must then fail `requirement`."""

    requirement: str
    role: str
    profile: str
    module: str
    old: str
    new: str


BUGS = [
    Bug("AT-203", "client", "paper", "credentials", "require(all(link.issuer_signed", "require(any(link.issuer_signed"),
    Bug("AT-204", "client", "paper", "credentials", 'now < link.certificate["expires_at"]', "True"),
    Bug("AT-206", "client", "hardened", "credentials", "require(not any(link.is_rev", "require(not all(link.is_rev"),
    Bug("AT-412", "client", "hardened", "client", "now < self.credentials.lapses_at", "True"),
    Bug("AT-503", "server", "paper", "channel", "hmac.compare_digest(claimed,", "max(claimed,"),
    Bug("AT-504", "server", "paper", "channel", 'abs(envelope["timestamp"] - now)', 'now - envelope["timestamp"]'),
    Bug("AT-505", "client", "paper", "channel", "WINDOW = 1000", "WINDOW = 999"),
    Bug("AT-506", "server", "hardened", "channel", "not self._seen & bit", "True"),
    Bug("AT-601", "server", "hardened", "capabilities", 'capability in certificate["capabilities"]', "True"),
    Bug("AT-703", "client", "hardened", "client", "pins[config.target] = pin", "pass"),
    Bug("AT-704", "client", "hardened", "client", 'old["epoch"] <= new["epoch"]', "True"),
]


def _certify(source: Path, role: str, profile: str, *options: str) -> Any:
    gateway = [str(PYTHON), str(source / "stdio_gateway.py")]
    if role == "client":
        options += ("--gateway",)
        files = ["--profile", "{profile}", "--roots", "{roots}", "--pins", "{pins}", "--mode", "{mode}"]
        program = [*gateway, "connect", *files, "--", "{server}"]
    else:
        files = ["--credentials", "{credentials}", "--key", "{key}"]
        program = [*gateway, "serve", *files, "--", mcpassay(), "reference", "server"]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [mcpassay(), "certify", role, "--attest", profile, "--timeout", "60", "--json", str(report), *options]
        done = subprocess.run([*command, "--", *program], env=ENVIRONMENT, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise CannotRun(f"mcpassay ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
        return json.loads(report.read_text())


def _conforms(role: str, profile: str) -> bool:
    report = _certify(SOURCE, role, profile)
    settled = ("pass", "not-applicable")
    # A requirement for which there is no trial stays open. One whose trial could not be played must not.
    rows = [row for row in report["results"] if not row.get("observed", "").startswith("No trial")]
    problems = [f"{row['id']}: {row['observed']}" for row in rows if row["verdict"] not in settled]
    for row, expected in zip(report["properties"], PROPERTIES[role, profile], strict=True):
        if row["verdict"] != expected:
            problems.append(f"{row['id']} is {row['verdict']}, not {expected}: {row['observed']}")
    passed = sum(row["verdict"] == "pass" for row in rows)
    print(f"{role}, {profile}: {passed} requirements pass", *problems, sep="\n    ", flush=True)
    return not problems


def _is_caught(bug: Bug) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(SOURCE, Path(folder) / "copy", ignore=shutil.ignore_patterns(".*", "__pycache__"))
        module = copy / "attestmcp" / f"{bug.module}.py"
        if module.read_text().count(bug.old) != 1:
            raise CannotRun(
                f"{module.name} no longer has exactly one {bug.old!r}: update the bug for {bug.requirement}"
            )
        module.write_text(module.read_text().replace(bug.old, bug.new))
        [row] = _certify(copy, bug.role, bug.profile, "--only", bug.requirement)["results"]
    caught: bool = row["verdict"] == "fail"
    print(f"{'caught' if caught else 'MISSED'} {bug.requirement}: {row['observed']}", flush=True)
    return caught


def attest_certify() -> bool:
    install.packages()
    mcpassay()
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(_conforms, role, profile) for role, profile in PROPERTIES]
        runs += [pool.submit(_is_caught, bug) for bug in BUGS]
    return all(run.result() for run in runs)
