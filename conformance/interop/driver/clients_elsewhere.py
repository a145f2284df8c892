"""Certifies clients on other stacks than the checks were written against, with the default options."""

import json
import shutil
import subprocess
import tomllib
from collections.abc import Sequence
from pathlib import Path

from . import expected, install, markdown
from .clients import command
from .places import CACHE, CLIENTS, PINS, PUBLISHED, REPORTS, CannotRun
from .program import Run, judge, mcpassay
from .targets import Target, choose

OTHERS = CLIENTS / "others"
HOMES = {"npm": CACHE / "other-clients", "debian": CACHE / "other-clients-debian"}
DEBIAN_PINS = PINS / "other-clients.debian.txt"
SUITE = "forky"


def _unpack_debian(home: Path) -> None:
    """The packages are plain Ruby and Perl. They come from the machine's own mirror, and are not installed."""
    pins = DEBIAN_PINS.read_text()
    if install.holds(home, pins):
        return
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    if not mirrors:
        raise CannotRun("this needs Debian's apt, after apt-get update")
    with install.replacing(home, pins):
        (home / "lists" / "partial").mkdir(parents=True)
        key = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (home / "sources.list").write_text(f"deb [signed-by={key}] {mirrors[0]} {SUITE} main\n")
        places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": ""}
        apt = ["apt-get", "-qq", *(f"-oDir::{name}={home / path}" for name, path in places.items())]
        install.call(*apt, "update")
        install.call(*apt, "download", *pins.split(), cwd=home)
        for package in home.glob("*.deb"):
            install.call("dpkg-deb", "--extract", package, home)


def _prepare(targets: Sequence[Target]) -> None:
    for target in targets:
        if not shutil.which(target.command[0]):
            raise CannotRun(f"{target.name} needs {target.command[0]} on the path")
        program = Path(target.command[-1])
        if program.parent == HOMES["npm"]:
            shutil.copy(CLIENTS / "steps.mjs", install.locked_npm(program.parent.name))
        else:
            _unpack_debian(program.parent)
        shutil.copy(OTHERS / program.name, program)


def _targets() -> list[Target]:
    versions = json.loads((PINS / "other-clients" / "package.json").read_text())["dependencies"]
    versions |= dict(pin.split("=") for pin in DEBIAN_PINS.read_text().split())
    return [
        Target(
            name,
            entry["transport"],
            f"{entry['package']} {versions[entry['package']]}",
            [word.format(home=HOMES[entry["source"]]) for word in entry["command"]],
            [],
            entry["revisions"],
        )
        for name, entry in tomllib.loads((OTHERS / "clients.toml").read_text()).items()
    ]


def _certify(target: Target) -> Run:
    report = REPORTS / f"other-client.{target.server}.json"
    return judge(["certify", "client"], report, ["--transport", target.transport, "--", *command(target)])


def other_clients(patterns: Sequence[str], publish: bool) -> bool:
    targets = choose(_targets(), patterns, lambda target: target.name)
    _prepare(targets)
    mcpassay()
    failures = expected.load(OTHERS)
    runs = expected.hold(targets, _certify, failures, at_once=2)
    if runs and publish:
        page = markdown.page(
            "Clients on other stacks",
            "other-clients --publish",
            "The programs are the small ones in `conformance/interop/clients/others`. Each lists tools, calls the "
            "first and reads a resource. Each row is one run with the default options, in every revision that the "
            "client speaks. Each failure was also seen against a small server that shares no code with mcpassay.",
            expected.summary(runs, "Client", "Revisions"),
            *expected.sections(runs, failures, "Clients", with_revisions=True),
        )
        (PUBLISHED / "other-clients.md").write_text(page)
    return runs is not None
