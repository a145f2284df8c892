"""Runs a bare ping loop, mcpassay fuzz and mcp-fuzzer, one after another, on the same SDK server."""

import http.client
import itertools
import json
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from . import install, markdown
from .benchmark import serving
from .fuzzing import SEED, Fuzzed, conditions, fuzz, target_words
from .places import PUBLISHED, CannotRun
from .program import ENVIRONMENT, mcpassay
from .targets import Target

REVISION = "2025-11-25"
WARM_UP_SECONDS = 3
LOOP_SECONDS = 5
BASELINE_CASES = {"stdio": 6000, "http": 2000}
# mcp-fuzzer is timed on two numbers of cases, so that its start-up drops out.
PEER_CASES = {"stdio": (20, 2020), "http": (20, 320)}
LEAST_OF_PINGS = 0.7
LEAST_OF_PEER = 10

OPENING = {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": {"name": "ping-loop", "version": "1"}}
INITIALIZE = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": OPENING}).encode()
INITIALIZED = b'{"jsonrpc":"2.0","method":"notifications/initialized"}'
PLAIN_PING = re.compile(rb'\{"id":(\d{3,6}),"jsonrpc":"2.0","method":"ping"\}')


def _rate(step: Callable[[], int]) -> float:
    """Messages a second, once the server is warm. Each `step` waits for its answer, and says how many it sent."""

    def during(seconds: int) -> float:
        started, count = time.monotonic(), 0
        while (spent := time.monotonic() - started) < seconds:
            count += step()
        return count / spent

    during(WARM_UP_SECONDS)
    return during(LOOP_SECONDS)


def _loop(exchange: Callable[[bytes], bytes]) -> float:
    ids = itertools.count(1)

    def ping() -> int:
        if b'"result"' not in (answer := exchange(b'{"jsonrpc":"2.0","id":%d,"method":"ping"}' % next(ids))):
            raise CannotRun(f"a ping got {answer!r}")
        return 1

    return _rate(ping)


@contextmanager
def _opened(target: Target, scratch: Path) -> Iterator[tuple[Callable[[bytes], bytes], Callable[[], bytes]]]:
    """A session on stdio: a function that writes lines and reads one, and a function that reads another."""
    command, pipe = target.start_command(scratch), subprocess.PIPE
    with subprocess.Popen(command, env=ENVIRONMENT, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        assert server.stdin and server.stdout
        write, flush, read = server.stdin.write, server.stdin.flush, server.stdout.readline

        def exchange(lines: bytes) -> bytes:
            write(lines + b"\n")
            flush()
            return read()

        try:
            exchange(INITIALIZE)
            exchange(INITIALIZED + b'\n{"jsonrpc":"2.0","id":"ready","method":"ping"}')
            yield exchange, read
        finally:
            server.kill()


def _pings_on_stdio(target: Target, scratch: Path) -> float:
    with _opened(target, scratch) as (exchange, _):
        return _loop(exchange)


def _runs(recording: bytes) -> Iterator[tuple[bytes, int, re.Pattern[bytes]]]:
    """What was sent after the handshake, cut after each plain ping: the lines, their number, and that ping's answer."""
    lines: list[bytes] = []
    for line in recording.split(b'"notifications/initialized"}\n', 1)[1].split(b"\n"):
        # A bare loop cannot answer the question that this tool asks.
        if b'"greet"' not in line and b'"action"' not in line:
            lines.append(line)
        if ping := PLAIN_PING.fullmatch(line):
            yield b"\n".join(lines), len(lines), re.compile(b'"id":%s[,}]' % ping[1])
            lines = []


def _replayed(target: Target, scratch: Path) -> float:
    """The rate at which one process takes the fuzzer's own messages, when nothing makes or judges them."""
    runs = itertools.cycle(_runs(max((path.read_bytes() for path in scratch.glob("sent.*")), key=len)))
    with _opened(target, scratch) as (exchange, read):

        def step() -> int:
            lines, count, awaited = next(runs)
            answer = exchange(lines)
            while not awaited.search(answer):
                if not (answer := read()):
                    raise CannotRun(f"{target.name} stopped on the fuzzer's messages")
            return count

        return _rate(step)


def _pings_on_http(target: Target, scratch: Path) -> float:
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with serving(target, scratch) as url:
        connection = http.client.HTTPConnection(urlsplit(url).netloc)

        def exchange(body: bytes) -> bytes:
            connection.request("POST", urlsplit(url).path, body, headers)
            response = connection.getresponse()
            if session := response.getheader("Mcp-Session-Id"):
                headers["Mcp-Session-Id"] = session
            return response.read()

        exchange(INITIALIZE)
        headers["Mcp-Protocol-Version"] = REVISION
        exchange(INITIALIZED)
        return _loop(exchange)


def _ours(target: Target, seconds: int, scratch: Path) -> Fuzzed:
    flags = ["--revision", REVISION, "--fail-on", "warn", "--baseline", str(scratch / "baseline.json")]
    command = target.start_command(scratch)
    recorded = ["sh", "-c", f"tee {shlex.quote(str(scratch))}/sent.$$ | {shlex.join(command)}"]
    first = target_words(target.transport, recorded if target.transport == "stdio" else command)
    fuzz([*flags, "--update-baseline", "--cases", str(BASELINE_CASES[target.transport]), *first], scratch / "first")
    return fuzz([*flags, "--time", str(seconds), *target_words(target.transport, command)], scratch / "timed")


def _peer_seconds(program: Path, target: Target, cases: int, scratch: Path) -> float:
    on_stdio = target.transport == "stdio"
    with nullcontext(shlex.join(target.start_command(scratch))) if on_stdio else serving(target, scratch) as endpoint:
        place = ["--protocol", "stdio" if on_stdio else "streamablehttp", "--endpoint", endpoint, "--no-network"]
        # Its values may name real things, so it gets the one tool that only counts characters, and a home of its own.
        work = ["--mode", "tools", "--tool", "measure", "--phase", "realistic", "--runs", str(cases), "--seed", SEED]
        home = {"HOME": str(scratch), "MCP_FUZZER_FS_ROOT": str(scratch / "sandbox")}
        command = [str(program), *place, *work, "--fail-if-no-tools", "--fs-root", str(scratch / "sandbox")]
        started = time.monotonic()
        done = subprocess.run(command, cwd=scratch, env=ENVIRONMENT | home, capture_output=True, text=True, check=False)
        seconds = time.monotonic() - started
    if done.returncode or str(cases) not in done.stdout:
        raise CannotRun(f"mcp-fuzzer did not play its cases on {target.name}:\n{done.stdout}{done.stderr}")
    return seconds


@dataclass(frozen=True)
class Speeds:
    """What one server took in a second, from each sender."""

    name: str
    pings: float
    replayed: float | None
    peer_cases: float
    run: Fuzzed

    @property
    def share(self) -> float:
        return self.run.messages / self.run.seconds / self.pings

    @property
    def ratio(self) -> float:
        return self.run.cases / self.run.seconds / self.peer_cases

    @property
    def ceiling(self) -> float:
        return max(self.pings, self.replayed or 0, self.run.messages / self.run.seconds) / self.peer_cases

    def is_ahead(self) -> bool:
        return self.ratio >= LEAST_OF_PEER or self.ceiling < LEAST_OF_PEER

    def on_messages(self) -> list[str]:
        run, share = self.run, f"{self.share:.0%}"
        ours = run.messages / run.seconds
        return [
            self.name,
            f"{self.pings:,.0f}",
            f"{ours:,.0f}",
            share if self.share >= LEAST_OF_PINGS else f"**{share}**",
            f"{run.later_rate() / self.pings:.0%}",
            *([f"{self.replayed:,.0f}", f"{ours / self.replayed:.0%}"] if self.replayed else ["", ""]),
        ]

    def on_cases(self) -> list[str]:
        run, ratio = self.run, f"{self.ratio:.1f}"
        return [
            self.name,
            f"{self.peer_cases:,.0f}",
            f"{run.cases / run.seconds:,.0f}",
            ratio if self.is_ahead() else f"**{ratio}**",
            f"{self.ceiling:.1f}",
            f"{run.messages / run.cases:.1f}",
        ]


def _measure(target: Target, peer: Path, seconds: int) -> Speeds:
    on_stdio = target.transport == "stdio"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        pings = (_pings_on_stdio if on_stdio else _pings_on_http)(target, scratch)
        run = _ours(target, seconds, scratch)
        if not run.cases:
            raise CannotRun(f"no case was played on {target.name} in {seconds} s")
        replayed = _replayed(target, scratch) if on_stdio else None
        few, many = PEER_CASES[target.transport]
        spent = [_peer_seconds(peer, target, cases, scratch) for cases in (few, many)]
    theirs = (many - few) / (spent[1] - spent[0] if spent[1] > spent[0] else spent[1])
    speeds = Speeds(f"`{target.release}`, {target.transport}", pings, replayed, theirs, run)
    print(*speeds.on_messages(), *speeds.on_cases()[1:], sep="\t", flush=True)
    return speeds


def _page(rows: list[Speeds], seconds: int) -> str:
    messages = ["Server", "Ping loop", "Ours", "Share", "In the second half", "Bare replay", "Share of that"]
    cases = ["Server", "mcp-fuzzer", "Ours", "Ratio", "Ceiling", "Our messages a case"]
    return markdown.page(
        "The speed of the fuzzer",
        "fuzz-benchmark --publish",
        f"The aims are {LEAST_OF_PINGS:.0%} of a ping loop's messages, and {LEAST_OF_PEER} times mcp-fuzzer's cases "
        "where the ceiling allows. A miss is in bold.",
        conditions(),
        "## Messages a second",
        markdown.table(messages, (row.on_messages() for row in rows)),
        "- The ping loop, in Python, has one connection and sends each ping when the last is answered. It is timed for "
        f"{LOOP_SECONDS} s, after {WARM_UP_SECONDS} s of warming up.\n"
        f"- Ours is `mcpassay fuzz server --revision {REVISION} --time {seconds}`. It has four lanes, and so four "
        "processes on stdio and four sessions on HTTP. A first run gives it a baseline, so known findings are not "
        "shrunk again. The rate is of the whole command, with the survey and every start and warm-up of the server. It "
        "counts every message sent, the pings that check the server's health too.\n"
        "- The bare replay is timed as the ping loop is. It sends one process what the first run had sent, up to a "
        "ping at a time, and judges nothing. It leaves out the one tool that asks a question.",
        "## Cases a second",
        markdown.table(cases, (row.on_cases() for row in rows)),
        "- mcp-fuzzer 0.7.0 calls the quickest tool with its `realistic` values, and its start-up is left out. "
        "A case of its own is one message; one of ours is a conversation.\n"
        "- *Ceiling* is the ratio of a fuzzer whose every case is one message, at the best rate of the first table.",
    )


def fuzz_benchmark(targets: list[Target], seconds: int, publish: bool) -> bool:
    if odd := [target.name for target in targets if not target.server.startswith(("typescript", "python"))]:
        raise CannotRun(f"only our own servers on the SDKs are safe for mcp-fuzzer, and not {', '.join(odd)}")
    if any(target.transport == "sse" for target in targets):
        raise CannotRun("the benchmark is on stdio and http")
    install.packages()
    peer = install.locked_python("mcp-fuzzer") / "bin" / "mcp-fuzzer"
    mcpassay("release")
    rows = [_measure(target, peer, seconds) for target in targets]
    if publish:
        (PUBLISHED / "fuzz-benchmark.md").write_text(_page(rows, seconds))
    return all(row.share >= LEAST_OF_PINGS and row.is_ahead() for row in rows)
