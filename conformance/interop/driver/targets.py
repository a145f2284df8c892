"""The real servers, each on one transport, and how some are chosen by name."""

import tempfile
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeVar

from . import install
from .places import CACHE, INTEROP, REPORTS, CannotRun
from .program import TIMEOUT_SECONDS, Run, judge

REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
ENDPOINTS = {"http": "http://127.0.0.1:{port}/mcp", "sse": "http://127.0.0.1:{port}/sse"}

T = TypeVar("T")


@dataclass(frozen=True)
class Target:
    """A server or a client on one transport."""

    server: str
    transport: str
    release: str
    command: list[str]
    tools: list[str]
    revisions: list[str]

    @property
    def name(self) -> str:
        return f"{self.server}/{self.transport}"

    @property
    def report(self) -> Path:
        """Where the report of a server's last whole run is kept."""
        return REPORTS / f"{self.server}.{self.transport}.json"

    def start_command(self, scratch: Path) -> list[str]:
        folders = {name: CACHE / name for name in ("node", *install.PYTHONS)}
        places = {**folders, "rmcp": CACHE / "rmcp" / "debug" / "rmcp-server", "scratch": scratch}
        port = "{port}" if self.transport in ENDPOINTS else "0"
        return [word.format(port=port, **places) for word in self.command]

    def certify(self, options: Sequence[str], report: Path, verb: Sequence[str] = ("certify", "server")) -> Run:
        """Runs mcpassay's `verb` with `options`, and leaves its report at `report`."""
        words = ["--timeout", str(TIMEOUT_SECONDS), *options]
        if self.tools:
            words += ["--tools", ",".join(self.tools)]
        if self.transport in ENDPOINTS:
            words += ["--url", ENDPOINTS[self.transport]]
        with tempfile.TemporaryDirectory() as scratch:
            install.call("git", "init", "--quiet", scratch)
            return judge(verb, report, [*words, "--", *self.start_command(Path(scratch))])


def _spoken(transport: str, newest: str) -> list[str]:
    """HTTP+SSE needs a handshake."""
    carried = REVISIONS[:-1] if transport == "sse" else REVISIONS
    return [revision for revision in carried if revision <= newest]


def select(patterns: Sequence[str]) -> list[Target]:
    """The targets of servers.toml that match a server's name or a glob such as */stdio; all if none is given."""
    targets = [
        Target(
            server,
            transport,
            f"{entry['package']} {install.pinned_version(entry['package'], entry['command'])}",
            [*entry["command"], *arguments],
            entry.get("tools", []),
            _spoken(transport, entry.get("newest", REVISIONS[-1])),
        )
        for server, entry in tomllib.loads((INTEROP / "servers.toml").read_text()).items()
        for transport, arguments in entry["transports"].items()
    ]
    return choose(targets, patterns, lambda target: target.name)


def fits(name: str, patterns: Sequence[str]) -> bool:
    """A pattern is a glob, or the name's first part."""
    return any(pattern == name.partition("/")[0] or fnmatch(name, pattern) for pattern in patterns)


def choose(items: list[T], patterns: Sequence[str], name: Callable[[T], str]) -> list[T]:
    """Those that fit a pattern, or all if there is none. Each pattern must fit something."""
    names = dict.fromkeys(map(name, items))
    for pattern in patterns:
        if not any(fits(it, [pattern]) for it in names):
            raise CannotRun(f"nothing matches {pattern}; there are {', '.join(names)}")
    return [item for item in items if not patterns or fits(name(item), patterns)]
