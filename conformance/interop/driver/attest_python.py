"""Tests the Python implementation of AttestMCP on the vectors, and against the Rust one."""

import subprocess

from . import install
from .places import CACHE, INTEROP, REPORTS
from .program import ENVIRONMENT, mcpassay, read_results

SOURCE = INTEROP / "attest-python"
PYTHON = CACHE / "attest-python" / "bin" / "python"


def attest_python() -> bool:
    install.packages()
    report = REPORTS / "attest-python.json"
    report.parent.mkdir(parents=True, exist_ok=True)
    vectors = [mcpassay(), "vectors", "run", "--json", str(report), "--", str(PYTHON), "vector_adapter.py"]
    if subprocess.run(vectors, cwd=SOURCE, check=False).returncode:
        return False
    # A case that the adapter calls unsupported does not fail the command.
    if {result.verdict for result in read_results(report)} != {"pass"}:
        return False
    sessions = [str(CACHE / "python-2" / "bin" / "python"), str(INTEROP / "attest_sessions.py")]
    programs = {"MCPASSAY": mcpassay(), "ATTEST_PYTHON": str(PYTHON)}
    return subprocess.run(sessions, env=ENVIRONMENT | programs, check=False).returncode == 0
