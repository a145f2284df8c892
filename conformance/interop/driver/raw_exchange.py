"""Confirms a server's breach without mcpassay: starts it, plays a raw exchange and checks the wrong outcome."""

import contextlib
import http.client
import json
import os
import re
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

PATIENCE = 20.0
INITIALIZED = '{"jsonrpc":"2.0","method":"notifications/initialized"}'

Table = dict[str, Any]


class NotConfirmed(Exception):
    """The server did something other than what the entry states."""


@dataclass(frozen=True)
class Step:
    """What is sent, and what must come of it."""

    send: str = ""
    times: int = 1
    pause: float = 0
    verb: str = "POST"
    headers: dict[str, str] = field(default_factory=dict)
    meanwhile: Table | None = None
    status: int | None = None
    has: list[str] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)
    exits: bool = False
    wait: float = PATIENCE

    def found_in(self, text: str) -> bool:
        return all(re.search(pattern, text) for pattern in self.has)

    def check(self, text: str, status: int | None = None, exited: bool = False) -> None:
        forbidden = any(re.search(pattern, text) for pattern in self.lacks)
        if forbidden or not self.found_in(text) or exited != self.exits or self.status not in (None, status):
            raise NotConfirmed(f"after {self.send[:200]!r}: status {status}, exited {exited}, {text[:600]!r}")


class Stdio:
    """Plays steps on a process's standard input and output."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.process, self.input, self.output = process, process.stdin, process.stdout
        self.last_id = ""

    def play(self, step: Step) -> str:
        send = step.send.replace("{id}", self.last_id)
        lines = [line for n in range(step.times) for line in send.replace("{n}", str(n)).split("\n")]
        with contextlib.suppress(BrokenPipeError):
            for line in lines:
                self.input.write(f"{line}\n".encode())
                time.sleep(step.pause)
        deadline = time.monotonic() + step.wait
        received, exited = b"", False
        while select.select([self.output], [], [], max(0, deadline - time.monotonic()))[0]:
            chunk = self.output.read(1 << 16)
            if not chunk:
                self.process.wait(PATIENCE)
                exited = True
                break
            received += chunk
            if step.has and not step.exits and received.endswith(b"\n") and step.found_in(decode(received)):
                break
        step.check(decode(received), exited=exited)
        self.last_id = "".join(re.findall(r'"id":\s*("[^"]*"|\d+)', decode(received))[-1:])
        return decode(received)


class Http:
    """Plays steps on a Streamable HTTP endpoint, keeping the first session id that it gives."""

    def __init__(self, url: str) -> None:
        self.url = urlsplit(url)
        self.headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

    def play(self, step: Step) -> str:
        port = str(self.url.port)
        headers = {name: text.replace("{port}", port) for name, text in (self.headers | step.headers).items() if text}
        status, received = None, b""
        with contextlib.closing(http.client.HTTPConnection(self.url.netloc, timeout=step.wait)) as connection:
            connection.request(step.verb, self.url.path, step.send.encode() * step.times or None, headers)
            if step.meanwhile:
                time.sleep(step.pause)
                self.play(Step(**step.meanwhile))
            with contextlib.suppress(TimeoutError, ConnectionError, http.client.IncompleteRead):
                response = connection.getresponse()
                status = response.status
                if session := response.getheader("Mcp-Session-Id"):
                    self.headers.setdefault("Mcp-Session-Id", session)
                received = "".join(f"{name.lower()}: {value}\n" for name, value in response.getheaders()).encode()
                received += b"\n"
                while chunk := response.read1():
                    received += chunk
        step.check(decode(received), status)
        return decode(received)


def decode(received: bytes) -> str:
    return received.decode(errors="replace")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def await_listener(process: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise NotConfirmed("the server did not start")


def start_command(server: Table, home: Path, scratch: str) -> list[str]:
    return [word.replace("{home}", str(home)).replace("{scratch}", scratch) for word in server["command"]]


@contextlib.contextmanager
def started(server: Table, home: Path) -> Iterator[Stdio | Http]:
    """Runs the server in a process group of its own, which is killed afterwards."""
    port = free_port()
    on_http = server["transport"] == "http"
    pipe = subprocess.DEVNULL if on_http else subprocess.PIPE
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        command = [word.replace("{port}", str(port)) for word in start_command(server, home, scratch)]
        with subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        ) as process:
            try:
                if on_http:
                    await_listener(process, port)
                yield Http(server["url"].replace("{port}", str(port))) if on_http else Stdio(process)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def shake_hands(peer: Stdio | Http, revision: str) -> None:
    params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "confirm", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params})
    peer.play(Step(request, has=[rf'"protocolVersion":\s*"{revision}"']))
    if isinstance(peer, Http) and revision >= "2025-06-18":
        peer.headers["Mcp-Protocol-Version"] = revision
    peer.play(Step(INITIALIZED, wait=PATIENCE if isinstance(peer, Http) else 0.2))


def confirm(entry: Table, server: Table, home: Path) -> str | None:
    """Plays an entry of confirmations.toml, and gives what went otherwise than it states."""
    problem = None
    for _ in range(entry.get("tries", 1)):
        try:
            with started(server, home) as peer:
                if "handshake" in entry:
                    shake_hands(peer, entry["handshake"])
                for step in entry["steps"]:
                    peer.play(Step(**step))
            return None
        except (NotConfirmed, OSError, subprocess.TimeoutExpired) as error:
            problem = str(error)
    return problem
