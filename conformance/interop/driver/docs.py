"""Holds the manual to the program: runs its commands, and follows its links."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path

from . import install
from .pages import Command, Page
from .places import INTEROP, REPOSITORY, CannotRun
from .program import mcpassay
from .reader import MANUAL, Note, Reader

Problem = tuple[int, str]

DRIVER = "conformance/interop/run"
PLACEHOLDER = re.compile(r"[A-Z_]+|\[.*|.*\.\.\.|[<>|].*")
CARGO_TARGETS = ("--test", "--bench", "--example")


def _complaint(*command: str) -> str | None:
    """Both parsers judge the arguments before `--help`, and then do nothing."""
    done = subprocess.run([*command, "--help"], capture_output=True, text=True, check=False)
    return f"the arguments are refused:\n{done.stderr}" if done.returncode else None


@cache
def _cargo_targets() -> dict[str, set[tuple[str, str]]]:
    metadata = ["cargo", "metadata", "--no-deps", "--offline", "--format-version", "1"]
    packages = json.loads(subprocess.run(metadata, cwd=REPOSITORY, capture_output=True, check=True).stdout)["packages"]
    return {it["name"]: {(f"--{each['kind'][0]}", each["name"]) for each in it["targets"]} for it in packages}


def _cargo_complaint(words: Sequence[str]) -> str | None:
    packages = _cargo_targets()
    named = [name for flag, name in pairwise(words) if flag in ("-p", "--package")]
    if unknown := set(named) - packages.keys():
        return f"there is no package {', '.join(unknown)}"
    targets = {target for name in named or packages for target in packages[name]}
    for flag, name in pairwise(words):
        if flag in CARGO_TARGETS and (flag, name) not in targets:
            return f"there is no {flag[2:]} {name}"
        if flag == "--path" and not (REPOSITORY / name / "Cargo.toml").exists():
            return f"there is no crate in {name}"
    return None


@cache
def _refusal(program: str, *words: str) -> str | None:
    """Why a command that is not run could not be, as far as that shows without running it."""
    own = list(takewhile(lambda word: word != "--", words))
    if program == "mcpassay":
        return _complaint(mcpassay(), *own)
    if program == DRIVER:
        return _complaint(sys.executable, str(INTEROP / "run"), *own)
    if program == "cargo":
        return _cargo_complaint(own)
    return f"there is no {program}" if "/" in program and not (REPOSITORY / program).is_file() else None


def _mention_refusal(text: str) -> str | None:
    """A command in a sentence may be a mere pattern, so it is read up to its first placeholder."""
    words = text.split()
    literal = list(takewhile(lambda word: not PLACEHOLDER.fullmatch(word), words))
    return _refusal(*(literal[:-1] if literal != words and literal[-1].startswith("-") else literal))


class Manual:
    """Checks pages, and keeps count of what it has done."""

    def __init__(self) -> None:
        table = tomllib.loads((MANUAL / "commands.toml").read_text())
        self.notes = [Note(**entry) for entry in table["command"]]
        self.no_commands: list[str] = table["no-commands"]
        self.met: list[Note] = []

    def _note(self, page: Page, command: Command) -> Note:
        fitting = (it for it in self.notes if it.has in command.text and it.page in ("", page.path.name))
        note = next(fitting, Note(""))
        self.met.append(note)
        return note

    def problems(self, page: Page) -> Iterator[Problem]:
        yield from page.broken_links()
        for mention in page.mentions():
            is_ours = mention.text.startswith(("mcpassay ", f"{DRIVER} ", "cargo "))
            if is_ours and mention.text not in self.no_commands and (problem := _mention_refusal(mention.text)):
                yield mention.line, f"`{mention.text}`: {problem}"
        with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
            reader = Reader(page, Path(folder), cleanup)
            for command in page.commands():
                note = self._note(page, command)
                if problem := _refusal(*shlex.split(command.text)) if note.not_run else reader.run(command, note):
                    yield command.line, f"`{command.text}`: {problem}"


def _misses() -> list[str]:
    """Shows that the check can fail: it must find fault with just those lines of broken.md that say `wrong`."""
    page = Page(MANUAL / "broken.md")
    planted = {number for number, line in enumerate(page.text.splitlines(), 1) if "wrong" in line}
    found = {line for line, _ in Manual().problems(page)}
    return [f"manual/broken.md:{line}: the check misjudges this line" for line in sorted(planted ^ found)]


def _unindexed(pages: Sequence[Page]) -> list[str]:
    rows = re.findall(r"^\| \[[^]]*\]\(([^)]*)\)", (REPOSITORY / "README.md").read_text(), re.MULTILINE)
    names = [str(page.path.relative_to(REPOSITORY)) for page in pages]
    return [f"README.md: the index lacks {name}" for name in names if name not in [*rows, "README.md"]]


def docs(names: Sequence[str]) -> bool:
    paths = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
    if unknown := set(names) - {path.name for path in paths}:
        raise CannotRun(f"the manual has no {', '.join(sorted(unknown))}")
    pages = [Page(path) for path in paths if not names or path.name in names]
    install.packages()
    mcpassay()
    manual = Manual()

    def check(page: Page) -> list[str]:
        return [f"{page.path.relative_to(REPOSITORY)}:{line}: {problem}" for line, problem in manual.problems(page)]

    # Much of a page's time is spent waiting.
    with ThreadPoolExecutor(4) as pool:
        problems = [problem for found in pool.map(check, pages) for problem in found] + _unindexed(pages)
    if not names:
        problems += [f"commands.toml: no command has `{it.has}`" for it in manual.notes if it not in manual.met]
        problems += _misses()
    listed = sum(bool(note.not_run) for note in manual.met)
    changed = sum(bool(note.change) for note in manual.met)
    counts = f"{len(manual.met) - listed} commands were run ({changed} of them changed), and {listed} only read"
    print(*problems, f"In {len(pages)} pages, {counts}. Problems: {len(problems)}.", sep="\n")
    return not problems
