"""Records sessions between clients and servers on real SDKs, and judges both ends."""

import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import clients, expected, install, targets
from .places import CLIENTS, INTEROP, REPORTS, CannotRun
from .program import ENVIRONMENT, TIMEOUT_SECONDS, judge, mcpassay

AT_ONCE = 3
PLANT = INTEROP / "record" / "plant.mjs"
# The rule that the planted fault breaks at each end, and one that shows that a tool call was judged there.
PLANTED = {"client": "client.meta.keys", "server": "jsonrpc.message.meta-keys"}
EXERCISED = ["client.request.params", "tools.call.result"]


@dataclass(frozen=True)
class Session:
    """A client, a server on one transport, the revision that they agree on, and the end that gets a fault."""

    client: str
    server: str
    revision: str
    faulty: str = ""

    @property
    def name(self) -> str:
        return f"{self.client} on {self.server}" + (f", faulty {self.faulty}" if self.faulty else "")


SESSIONS = [
    Session("typescript-2", "python-2/stdio", "2026-07-28"),
    Session("typescript-2", "python-2/http", "2026-07-28"),
    # These clients try the newer era first.
    Session("typescript-2", "python-1/stdio", "2025-11-25"),
    Session("python-2", "typescript-1/http", "2025-11-25"),
    Session("python-2", "typescript-2/stdio", "2026-07-28"),
    Session("python-1", "typescript-2-sessions/http", "2025-11-25"),
    Session("typescript-1", "python-1/sse", "2025-11-25"),
    Session("typescript-1", "python-1/stdio", "2025-11-25", "client"),
    Session("typescript-2", "python-2/http", "2026-07-28", "client"),
    Session("python-1", "typescript-1/stdio", "2025-11-25", "server"),
    Session("python-1", "typescript-2-sessions/http", "2025-11-25", "server"),
]


@contextmanager
def _running(command: list[str], output: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=output, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def _await_port(port: int, server: subprocess.Popen[str]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise CannotRun(f"{server.args!r} does not listen")


@contextmanager
def _recorder(server: list[str], transport: str, recording: Path) -> Iterator[str]:
    """What the client is given in place of the server: an executable, or a URL."""
    record = [mcpassay(), "record", "--out", str(recording)]
    if transport == "stdio":
        executable = recording.with_name("server")
        executable.write_text(f"#!/bin/sh\nexec {shlex.join([*record, '--', *server])}\n")
        executable.chmod(0o700)
        yield str(executable)
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = targets.ENDPOINTS[transport].format(port=port)
    with (
        _running([word.replace("{port}", str(port)) for word in server]) as process,
        _running([*record, "--url", url], subprocess.PIPE) as recorder,
    ):
        _await_port(port, process)
        yield next(iter(recorder.stdout or []), "").strip()


def _confirmed(folder: Path, name: str) -> set[tuple[str, str]]:
    failures = [failure for failure in expected.load(folder) if targets.fits(name, failure.targets)]
    return {(rule, revision) for it in failures for rule in it.requirements for revision in it.revisions}


def _check(session: Session) -> bool:
    (server,), client = targets.select([session.server]), clients.select([session.client])[0]
    with tempfile.TemporaryDirectory() as scratch:
        recording = Path(scratch) / "session.jsonl"
        commands = {"client": list(client.command), "server": server.start_command(Path(scratch))}
        if session.faulty:
            commands[session.faulty][1:1] = ["--import", str(PLANT)]
        with _recorder(commands["server"], server.transport, recording) as address:
            words = [*commands["client"], server.transport, address]
            done = subprocess.run(
                words, env=ENVIRONMENT, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
            )
        if done.returncode:
            raise CannotRun(f"the client of {session.name} ended with {done.returncode}:\n{done.stderr[-2000:]}")
        name = session.name.replace("/", ".").replace(",", "").replace(" ", ".")
        run = judge(["replay", str(recording)], REPORTS / f"record.{name}.json", [])

    failed = {(result.id, result.revision) for result in run.having("fail")}
    passed = {(result.id, result.revision) for result in run.having("pass")}
    planted = {(PLANTED[session.faulty], session.revision)} if session.faulty else set()
    confirmed = _confirmed(INTEROP, server.name) | _confirmed(CLIENTS, f"{session.client}/{server.transport}")
    problems = [
        *(f"unconfirmed fail of {rule} in {revision}" for rule, revision in sorted(failed - confirmed - planted)),
        *(f"the planted fault did not fail {rule}" for rule, _ in planted - failed),
        *(f"{rule} did not pass" for rule in EXERCISED if (rule, session.revision) not in passed),
    ]
    print(f"{session.name:58}{run.counts()}", *problems, sep="\n    ", flush=True)
    return not problems


def record() -> bool:
    install.packages()
    mcpassay()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        is_sound = all(list(pool.map(_check, SESSIONS)))
    if not is_sound:
        print(f"The reports, with the messages behind each verdict, are in {REPORTS}.")
    return is_sound
