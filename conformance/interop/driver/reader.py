"""Types the commands of one page into a shell, as its reader would, in a folder that holds the reader's programs."""

import os
import re
import shlex
import signal
import subprocess
import time
import tomllib
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .attest_python import PYTHON
from .benchmark import free_port, listening
from .pages import Command, Page
from .places import CACHE, INTEROP, REPOSITORY
from .program import mcpassay

MANUAL = INTEROP / "manual"
SECONDS = 300
PORT = re.compile(r"(?:(?<=--port )|(?<=127\.0\.0\.1:))\d+")
ELSEWHERE = re.compile(r"--allow-remote|://(?!127\.0\.0\.1:(\d+|\{port\})/)")


@dataclass(frozen=True)
class Note:
    """One entry of manual/commands.toml, which explains its members."""

    has: str
    page: str = ""
    not_run: str = ""
    exits: int = 0
    before: str = ""
    beside: str = ""
    change: dict[str, str] = field(default_factory=dict)
    stays: bool = False
    prints: list[str] = field(default_factory=list)


@cache
def _stand_ins() -> dict[str, dict[str, str]]:
    return tomllib.loads((MANUAL / "stand-ins.toml").read_text())


class Reader:
    """What it starts in the background is ended by `cleanup`."""

    def __init__(self, page: Page, folder: Path, cleanup: ExitStack) -> None:
        self.folder, self.cleanup = folder, cleanup
        self.ports: dict[str, int] = {}
        self.public_key = ""
        files = dict(_stand_ins()["files"])
        named = page.listings("toml") + page.listings("text")
        files |= {it[2:].partition("\n")[0]: it for it in named if re.match(r"# \S+\n", it)}
        files["listing.py"] = "".join(page.listings("python"))
        files |= {f"bin/{name}/{name}": f"#!/bin/sh\n{it}\n" for name, it in _stand_ins()["programs"].items()}
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            (folder / name).chmod(0o700)
        (folder / "target" / "debug").mkdir(parents=True)
        (folder / "target" / "debug" / "mcpassay").symlink_to(mcpassay())

    def _start(self, line: str, more_path: str = "") -> tuple[subprocess.Popen[bytes], Path]:
        """The PATH has only mcpassay and the stand-ins that `line` names, so no installed program is run."""
        path = [self.folder / "target" / "debug", *(self.folder / "bin" / name for name in _named_programs(line))]
        environment = {
            "PATH": os.pathsep.join(filter(None, [*map(str, path), more_path])),
            "HOME": str(self.folder),
            "REPOSITORY": str(REPOSITORY),
            "SDK_PYTHON": str(CACHE / "python-2" / "bin" / "python"),
            "ATTEST_PYTHON": str(PYTHON),
        }
        line = PORT.sub(lambda port: str(self.ports.setdefault(port[0], free_port())), line)
        line = re.sub(r"\b(BASE64|PUBLIC_KEY)\b", lambda _: shlex.quote(self.public_key), line)
        log = self.folder / f"{time.monotonic_ns()}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                ["/bin/sh", "-ec", line],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.cleanup.callback(_end, process)
        return process, log

    def _finish(self, line: str, more_path: str = "") -> tuple[int | None, str]:
        process, log = self._start(line, more_path)
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS)
        return process.returncode, log.read_text()

    def _serve(self, line: str) -> str | None:
        """Leaves it running once it listens on its port, or has printed something if it names none."""
        process, log = self._start(line)
        port, deadline = PORT.search(line), time.monotonic() + SECONDS
        while not (listening(self.ports[port[0]]) if port else log.stat().st_size):
            if process.poll() is not None or time.monotonic() > deadline:
                return f"`{line}` did not begin to serve:\n{log.read_text()}"
            time.sleep(0.05)
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
            return f"`{line}` did not stay:\n{log.read_text()}"
        return None

    def run(self, command: Command, note: Note) -> str | None:
        """What went wrong, if anything."""
        line = command.text
        for old, new in note.change.items():
            if old not in line:
                return f"it no longer has `{old}`, which commands.toml changes"
            line = line.replace(old, new, 1)
        if ELSEWHERE.search(line):
            return "it names another host, so it was not run: list it in commands.toml"
        if not re.match(r"(target/debug/)?mcpassay ", line):
            return "it is neither a command of mcpassay nor listed in commands.toml"
        if note.before and (prepared := self._finish(note.before, os.defpath))[0] != 0:
            return f"its preparation in commands.toml failed:\n{prepared[1]}"
        if note.beside and (problem := self._serve(note.beside)):
            return problem
        if note.stays:
            return self._serve(line)
        status, output = self._finish(line)
        if " attest key " in line:
            self.public_key = output.strip()
        if status != note.exits:
            ending = f"it ran for over {SECONDS} s" if status is None else f"it ended with {status}, not {note.exits}"
            return f"{ending}:\n{output[-1500:]}"
        rest = output
        for shown in [*command.prints, *note.prints]:
            if shown != "...":
                _, found, rest = rest.partition(shown)
                if not found:
                    return f"it does not print `{shown}`:\n{output[-1500:]}"
        return None


def _named_programs(line: str) -> set[str]:
    return _stand_ins()["programs"].keys() & re.findall(r"[\w-]+", line)


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()
