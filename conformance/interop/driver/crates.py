"""Checks the workspace's manifests: the judge is independent of the peers, and no test is switched off unseen."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .places import REPOSITORY, CannotRun

JUDGES = ("mcpassay-harness", "mcpassay-spec")
KEPT_APART = {"mcpassay-model", "mcpassay-peer", "mcpassay-proxy", "mcpassay-reference"}
# A manifest's switch, and the first line of a test that it turns off. An example marked `text` is none.
SWITCHES = {"test": r"^\s*#\[(tokio::)?test\b", "doctest": r"^\s*//[/!] ```(rust|no_run|should_panic|compile_fail)?\n"}


def _cargo(*words: str) -> str:
    done = subprocess.run(["cargo", *words, "--locked"], cwd=REPOSITORY, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CannotRun(f"cargo {words[0]} failed:\n{done.stderr}")
    return done.stdout


def _forbidden_dependencies() -> Iterator[str]:
    for judge in JUDGES:
        tree = _cargo("tree", "--package", judge, "--edges", "normal,build", "--all-features", "--prefix", "none")
        for name in sorted(KEPT_APART & {line.partition(" ")[0] for line in tree.splitlines()}):
            yield f"{judge} depends on {name}: see cargo tree --package {judge} --invert {name}"


def _hidden_tests(package: Any) -> Iterator[str]:
    folder = Path(package["manifest_path"]).parent
    for target in (target for target in package["targets"] if target["kind"] == ["lib"]):
        for path in sorted(set((folder / "src").rglob("*.rs")) - {folder / "src" / "main.rs"}):
            text = re.sub(r"(?s)```text.*?```", "", path.read_text())
            for switch, pattern in SWITCHES.items():
                if not target[switch] and re.search(pattern, text, re.MULTILINE):
                    yield f"{path} has a test that never runs: remove `{switch} = false` from {package['name']}"
    if (main := folder / "tests" / "main.rs").exists():
        built = {Path(target["src_path"]) for target in package["targets"]}
        for path in sorted(main.parent.iterdir()):
            is_rust = path.suffix == ".rs" or any(path.glob("*.rs"))
            if is_rust and path not in built and f"mod {path.stem};" not in main.read_text():
                yield f"{path} is never built: add `mod {path.stem};` to {main}"


def crates() -> bool:
    packages = json.loads(_cargo("metadata", "--no-deps", "--format-version", "1"))["packages"]
    problems = [*_forbidden_dependencies(), *(problem for package in packages for problem in _hidden_tests(package))]
    print("\n".join(problems) or f"{len(packages)} crates are in order")
    return not problems
