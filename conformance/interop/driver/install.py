"""Installs pinned packages, each set in a folder of its own outside the repository."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .places import BLIND, BUG_CACHE, CACHE, CLIENTS, PINS, SERVERS, CannotRun

PYTHONS = ("python-1", "python-2")
RMCP = ["--manifest-path", str(SERVERS / "rmcp" / "Cargo.toml"), "--target-dir", str(CACHE / "rmcp"), "--locked"]
NPM_QUIETLY = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]


def call(*command: str | Path, cwd: Path | None = None) -> None:
    if subprocess.run(command, cwd=cwd, stdout=sys.stderr, check=False).returncode:
        raise CannotRun(f"this failed: {' '.join(map(str, command))}")


def holds(home: Path, pins: str) -> bool:
    stamp = home / "installed"
    return stamp.exists() and stamp.read_text() == pins


@contextmanager
def replacing(home: Path, pins: str) -> Iterator[None]:
    """The stamp is written last, so that an interrupted installation is done again."""
    print(f"installing {home.name}", file=sys.stderr)
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    yield
    (home / "installed").write_text(pins)


def _uv() -> Path:
    home, pins = CACHE / "uv", (PINS / "uv.txt").read_text()
    if not holds(home, pins):
        with replacing(home, pins):
            call(sys.executable, "-m", "venv", home)
            call(home / "bin" / "pip", "install", "-q", "--disable-pip-version-check", *pins.split())
    return home / "bin" / "uv"


def _python(home: Path, pins: str) -> None:
    if not holds(home, pins):
        uv = _uv()
        with replacing(home, pins):
            call(uv, "venv", "-q", "--python", sys.executable, home)
            (home / "pins.txt").write_text(pins)
            call(uv, "pip", "install", "-q", "--python", home, "-r", home / "pins.txt")


def locked_python(name: str) -> Path:
    _python(CACHE / name, (PINS / f"{name}.txt").read_text())
    return CACHE / name


def locked_npm(name: str) -> Path:
    home, pins = CACHE / name, (PINS / name / "package-lock.json").read_text()
    if not holds(home, pins):
        with replacing(home, pins):
            shutil.copytree(PINS / name, home, dirs_exist_ok=True)
            call("npm", "ci", *NPM_QUIETLY, cwd=home)
    return home


def _add_programs(home: Path, pattern: str) -> None:
    """Node finds packages from a script's own folder, so our servers and clients are copied to their packages."""
    for program in [*SERVERS.glob(pattern), *CLIENTS.glob(pattern), *BLIND.glob(pattern)]:
        copy = home / program.name
        if not copy.exists() or copy.read_bytes() != program.read_bytes():
            shutil.copyfile(program, copy)


def packages() -> None:
    """Brings the npm and Python packages, and the linters among them, up to date with their pins."""
    _add_programs(locked_npm("node"), "*.mjs")
    for name in PYTHONS:
        _add_programs(locked_python(name), "*.py")
    locked_python("attest-python")


def everything() -> None:
    packages()
    call("cargo", "build", "--quiet", *RMCP)


def screened() -> None:
    """Installs the servers of screened.toml, which only `run tools` needs."""
    locked_npm("screened-node")
    locked_python("screened-python")


def pinned(home: Path, registry: str, pins: list[str]) -> None:
    """Installs packages of pypi, npm or conda-forge in `home`."""
    listed = "\n".join(pins)
    if registry == "pypi":
        _python(home, listed)
    elif not holds(home, listed):
        with replacing(home, listed):
            if registry == "npm":
                (home / "package.json").write_text("{}")
                call("npm", "install", *NPM_QUIETLY, *pins, cwd=home)
            else:
                home.rmdir()
                call("micromamba", "create", "--quiet", "--yes", "--prefix", home, "--channel", registry, *pins)


def release(script: str, pins: list[str]) -> list[str]:
    """Installs one release of an SDK, and returns the command that starts `script` on it."""
    home = BUG_CACHE / re.sub(r"[^\w.+-]+", "_", "+".join(pins)).strip("_")
    is_python = script.endswith(".py")
    pinned(home, "pypi" if is_python else "npm", pins)
    _add_programs(home, "*.py" if is_python else "*.mjs")
    return [str(home / "bin" / "python") if is_python else "node", str(home / script)]


def python_pins(environment: str) -> dict[str, str]:
    return dict(re.findall(r"^(\S+)==(\S+)", (PINS / f"{environment}.txt").read_text(), re.MULTILINE))


def pinned_version(package: str, command: list[str]) -> str:
    """The version of `package` in the environment that a command of servers.toml names."""
    for name in PYTHONS:
        if f"{{{name}}}" in command[0]:
            return python_pins(name)[package]
    if command == ["{rmcp}"]:
        manifest = tomllib.loads((SERVERS / "rmcp" / "Cargo.toml").read_text())
        return str(manifest["dependencies"][package]["version"]).lstrip("=")
    return str(json.loads((PINS / "node" / "package.json").read_text())["dependencies"][package])
