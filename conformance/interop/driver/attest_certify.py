"""Certifies the Python implementation of AttestMCP, and then copies of it with a bug planted in each."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import install
from .attest_bugs import BUGS, MORE_BUGS, Bug
from .attest_python import PYTHON, SOURCE
from .places import CannotRun
from .program import execute, mcpassay

# In the order of a report: least privilege, origin authenticity, replay resistance, downgrade pinning.
PROPERTIES = {
    ("server", "paper"): ["pass", "pass", "warn", "pass"],
    ("client", "paper"): ["warn", "warn", "warn", "warn"],
    ("server", "hardened"): ["pass"] * 4,
    ("client", "hardened"): ["pass"] * 4,
    ("http-server", "hardened"): ["pass"] * 4,
}
# They need an application behind the server, and `http_server.py` is its own.
UNSEEN = {"http-server": {"AT-302", "AT-303"}}


def _certify(source: Path, role: str, profile: str, *options: str) -> Any:
    gateway = [str(PYTHON), str(source / "stdio_gateway.py")]
    files = ["--credentials", "{credentials}", "--key", "{key}"]
    if role == "client":
        options += ("--gateway",)
        files = ["--profile", "{profile}", "--roots", "{roots}", "--pins", "{pins}", "--mode", "{mode}"]
        program = [*gateway, "connect", *files, "--server-id", "{server_id}", "--", "{server}"]
    elif role == "server":
        program = [*gateway, "serve", *files, "--", "{server}"]
    else:
        role, options = "server", (*options, "--url", "http://127.0.0.1:{port}/mcp")
        program = [str(PYTHON), str(source / "http_server.py"), *files, "--port", "{port}"]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = ["certify", role, "--attest", profile, "--timeout", "60", "--json", str(report), *options]
        execute([*command, "--", *program], (0, 1, 3))
        return json.loads(report.read_text())


def _conforms(role: str, profile: str) -> bool:
    report = _certify(SOURCE, role, profile)
    settled = ("pass", "not-applicable")
    rows = [row for row in report["results"] if row["id"] not in UNSEEN.get(role, ())]
    problems = [f"{row['id']}: {row['observed']}" for row in rows if row["verdict"] not in settled]
    for row, expected in zip(report["properties"], PROPERTIES[role, profile], strict=True):
        if row["verdict"] != expected:
            problems.append(f"{row['id']} is {row['verdict']}, not {expected}: {row['observed']}")
    passed = sum(row["verdict"] == "pass" for row in rows)
    print(f"{role}, {profile}: {passed} requirements pass", *problems, sep="\n    ", flush=True)
    return not problems


@contextmanager
def planted(bug: Bug) -> Iterator[Path]:
    """A copy of the implementation that has `bug`."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(SOURCE, Path(folder) / "copy", ignore=shutil.ignore_patterns(".*"))
        module = copy / "attestmcp" / f"{bug.module}.py"
        if module.read_text().count(bug.old) != 1:
            raise CannotRun(
                f"{module.name} no longer has exactly one {bug.old!r}: update the bug for {bug.requirement}"
            )
        module.write_text(module.read_text().replace(bug.old, bug.new))
        yield copy


def _is_caught(bug: Bug) -> bool:
    with planted(bug) as copy:
        [row] = _certify(copy, bug.role, bug.profile, "--only", bug.requirement)["results"]
    caught: bool = row["verdict"] == bug.verdict
    print(f"{'caught' if caught else 'MISSED'} {bug.requirement} in the {bug.role}: {row['observed']}", flush=True)
    return caught


def attest_certify(everything: bool) -> bool:
    """Without `everything`, it leaves out the server on HTTP and the later bugs, which take as long again."""
    install.packages()
    mcpassay()
    with ThreadPoolExecutor(2) as pool:
        runs = [
            pool.submit(_conforms, role, profile) for role, profile in PROPERTIES if everything or role != "http-server"
        ]
        runs += [pool.submit(_is_caught, bug) for bug in BUGS + MORE_BUGS * everything]
    return all(run.result() for run in runs)
