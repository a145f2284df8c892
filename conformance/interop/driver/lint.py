"""Lints all the Python and JavaScript in the repository, and the server on rmcp."""

import subprocess

from . import install
from .places import CACHE, INTEROP, REPOSITORY, SERVERS

TOOLS = CACHE / "python-2" / "bin"


def _tracked(*patterns: str) -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.run(listing, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout.split("\0")
    return [name for name in names if (REPOSITORY / name).is_file()]


def _mypy(environment: str, files: list[str]) -> list[str]:
    python = CACHE / environment / "bin" / "python"
    settings = ["--strict", "--python-executable", str(python), "--cache-dir", str(CACHE / environment / "mypy")]
    return [str(TOOLS / "mypy"), *settings, *files]


def lint() -> bool:
    install.packages()
    python = _tracked("*.py", "conformance/interop/run")
    # The two major versions of the Python SDK cannot share an environment.
    on_first_sdk = _tracked("*python_1*.py")
    on_no_sdk = _tracked("conformance/interop/attest-python/*.py")
    # The agent frameworks' own types take a minute to read, and `run hosts` shows that they are used rightly.
    on_a_framework = _tracked("conformance/interop/hosts/on_*.py")
    ruff = ["--config", str(INTEROP / "ruff.toml"), "--no-cache", *python]
    commands = [
        [str(TOOLS / "ruff"), "check", *ruff],
        [str(TOOLS / "ruff"), "format", "--check", *ruff],
        _mypy("python-1", on_first_sdk),
        _mypy("attest-python", on_no_sdk),
        _mypy("python-2", [name for name in python if name not in on_first_sdk + on_no_sdk + on_a_framework]),
        _mypy("attest-python", ["--ignore-missing-imports", *on_a_framework]),
        [str(CACHE / "node" / "node_modules" / ".bin" / "oxlint"), "--deny-warnings", *_tracked("*.js", "*.mjs")],
        ["cargo", "fmt", "--check", "--manifest-path", str(SERVERS / "rmcp" / "Cargo.toml")],
        ["cargo", "fmt", "--check", "--manifest-path", str(INTEROP / "clients" / "rmcp" / "Cargo.toml")],
        ["rustfmt", "--check", "--edition", "2024", *_tracked("conformance/interop/examples/*.rs")],
        ["cargo", "clippy", "--quiet", *install.RMCP, "--", "-D", "warnings"],
    ]
    statuses = [subprocess.run(command, cwd=REPOSITORY, check=False).returncode for command in commands]
    return not any(statuses)
