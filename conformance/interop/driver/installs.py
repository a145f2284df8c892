"""Installs mcpassay as a user would, outside the checkout, and uses each copy."""

import json
import subprocess
import tarfile
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .install import call
from .places import REPOSITORY


def _settings(prefix: str, table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _settings(f"{prefix}.{key}", value)
        else:
            yield from ("--config", f"{prefix}.{key}={json.dumps(value)}")


def _packaged(folder: Path, members: list[dict[str, Any]]) -> list[str]:
    """The arguments that install from the .crate files. Each stands in for its entry in the registry."""
    published = [member for member in members if member["publish"] != []]
    chosen = [word for member in published for word in ("--package", member["name"])]
    call("cargo", "package", "--quiet", "--no-verify", "--target-dir", folder, *chosen, cwd=REPOSITORY)
    for crate in (folder / "package").glob("*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(folder / "crates", filter="data")
    paths = {
        member["name"]: {"path": str(folder / "crates" / f"{member['name']}-{member['version']}")}
        for member in published
    }
    program = paths.pop("mcpassay")["path"]
    # A package has no profile of its own, and with ours the dependencies need not be built again.
    profile = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["profile"]["dev"]
    return ["--path", program, *_settings("patch.crates-io", paths), *_settings("profile.dev", profile)]


def installs() -> bool:
    metadata = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    workspace = json.loads(subprocess.run(metadata, cwd=REPOSITORY, capture_output=True, check=True).stdout)
    # From git, cargo reuses our build of the same crates without looking at the sources. So that build is brought up to
    # date here, and `cargo package` refuses a tree that differs from the commit. The packages are compiled afresh.
    call("cargo", "build", "--quiet", "--locked", "--package", "mcpassay", cwd=REPOSITORY)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sources = {
            "package": _packaged(folder, workspace["packages"]),
            "git": ["--git", REPOSITORY.as_uri(), "mcpassay"],
        }
        for name, source in sources.items():
            quickly = ["--debug", "--target-dir", workspace["target_directory"]]
            call("cargo", "install", "--locked", "--root", folder / name, *quickly, *source, cwd=folder)
            program, page = str(folder / name / "bin" / "mcpassay"), folder / f"{name}.html"
            server = [program, "reference", "server"]
            certify = ["certify", "server", "--revision", "2026-07-28", "--html", str(page), "--", *server]
            for command in (["demo"], certify):
                done = subprocess.run([program, *command], cwd=folder, capture_output=True, text=True, check=False)
                print(
                    f"From {name}, {command[0]} ended with {done.returncode}: {done.stdout.splitlines()[-1:]}",
                    flush=True,
                )
                if done.returncode:
                    print(done.stdout, done.stderr)
                    return False
            if "survives.bad-json" not in page.read_text():
                return False
    return True
