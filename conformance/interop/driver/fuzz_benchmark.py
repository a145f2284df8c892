"""Runs a bare ping loop, mcpassay fuzz and mcp-fuzzer, one after another, on the same SDK server."""

import http.client
import itertools
import json
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from . import install, markdown
from .benchmark import serving
from .fuzzing import SEED, Fuzzed, conditions, fuzz, target_words
from .places import PUBLISHED, CannotRun
from .targets import ENVIRONMENT, Target, mcpassay

REVISION = "2025-11-25"
PING_SECONDS = 10
WARM_UP_PINGS = 2000
BASELINE_CASES = 4000
# mcp-fuzzer is timed on two numbers of cases, so that its start-up drops out.
PEER_CASES = {"stdio": (20, 2020), "http": (20, 320)}
LEAST_OF_PINGS = 0.7
LEAST_OF_PEER = 10

OPENING = {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": {"name": "ping-loop", "version": "1"}}
INITIALIZE = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": OPENING}).encode()
INITIALIZED = b'{"jsonrpc":"2.0","method":"notifications/initialized"}'


def _loop(exchange: Callable[[bytes], bytes]) -> float:
    """Pings a second, each sent when the last is answered, once the server is warm."""
    ids = itertools.count(1)

    def ping() -> None:
        if b'"result"' not in (answer := exchange(b'{"jsonrpc":"2.0","id":%d,"method":"ping"}' % next(ids))):
            raise CannotRun(f"a ping got {answer!r}")

    for _ in range(WARM_UP_PINGS):
        ping()
    started, count = time.monotonic(), 0
    while (seconds := time.monotonic() - started) < PING_SECONDS:
        ping()
        count += 1
    return count / seconds


def _pings_on_stdio(target: Target, scratch: Path) -> float:
    pipe = subprocess.PIPE
    with subprocess.Popen(target.start_command(scratch), env=ENVIRONMENT, stdin=pipe, stdout=pipe) as server:

        def exchange(line: bytes) -> bytes:
            assert server.stdin and server.stdout
            server.stdin.write(line + b"\n")
            server.stdin.flush()
            return server.stdout.readline()

        try:
            exchange(INITIALIZE)
            exchange(INITIALIZED + b'\n{"jsonrpc":"2.0","id":"ready","method":"ping"}')
            return _loop(exchange)
        finally:
            server.kill()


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
    server = target_words(target.transport, target.start_command(scratch))
    fuzz([*flags, "--update-baseline", "--cases", str(BASELINE_CASES), *server], scratch / "first")
    return fuzz([*flags, "--time", str(seconds), *server], scratch / "timed")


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


def _row(target: Target, peer: Path, seconds: int) -> tuple[list[str], bool]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        pings = (_pings_on_stdio if target.transport == "stdio" else _pings_on_http)(target, scratch)
        run = _ours(target, seconds, scratch)
        few, many = PEER_CASES[target.transport]
        spent = [_peer_seconds(peer, target, cases, scratch) for cases in (few, many)]
    theirs = (many - few) / (spent[1] - spent[0] if spent[1] > spent[0] else spent[1])
    messages, cases = run.messages / run.seconds, run.cases / run.seconds
    ceiling = pings * run.cases / max(run.messages, 1)
    fast, ahead = (
        messages >= LEAST_OF_PINGS * pings,
        cases >= LEAST_OF_PEER * theirs or ceiling < LEAST_OF_PEER * theirs,
    )
    cells = [
        f"`{target.release}`, {target.transport}",
        f"{pings:,.0f}",
        f"{messages:,.0f}",
        f"{messages / pings:.0%}" if fast else f"**{messages / pings:.0%}**",
        f"{theirs:,.0f}",
        f"{cases:,.0f}",
        f"{cases / theirs:.1f}" if ahead else f"**{cases / theirs:.1f}**",
        f"{ceiling / theirs:.1f}",
        f"{run.cpu_seconds / run.seconds:.1f}",
    ]
    print(*cells, sep="\t", flush=True)
    return cells, fast and ahead


def fuzz_benchmark(targets: list[Target], seconds: int, publish: bool) -> bool:
    if odd := [target.name for target in targets if not target.server.startswith(("typescript", "python"))]:
        raise CannotRun(f"only our own servers on the SDKs are safe for mcp-fuzzer, and not {', '.join(odd)}")
    if any(target.transport == "sse" for target in targets):
        raise CannotRun("the benchmark is on stdio and http")
    install.packages()
    peer = install.locked_python("mcp-fuzzer") / "bin" / "mcp-fuzzer"
    mcpassay("release")
    rows = [_row(target, peer, seconds) for target in targets]
    if publish:
        heading = [
            "Server",
            "Pings/s",
            "Our messages/s",
            "Share",
            "mcp-fuzzer's cases/s",
            "Our cases/s",
            "Ratio",
            "Ceiling",
            "Cores",
        ]
        method = (
            "- The ping loop has one warm connection, and sends each ping when the last is answered, for "
            f"{PING_SECONDS} s.\n"
            f"- `mcpassay fuzz server --revision {REVISION} --time {seconds}` has its four lanes, and so four "
            f"processes on stdio. Its baseline comes from a first run of {BASELINE_CASES:,} cases. The rates are of "
            "the whole command, with the survey and every start of the server. *Cores* is the CPU time of fuzzer and "
            "server over that time.\n"
            "- mcp-fuzzer 0.7.0 calls the quickest tool with its `realistic` values, and its start-up is left out. "
            "A case of its own is one message; one of ours is a conversation.\n"
            "- *Ceiling* is the ratio that we would reach at the ping loop's rate of messages."
        )
        aims = (
            f"The aims are a share of {LEAST_OF_PINGS:.0%}, and a ratio of {LEAST_OF_PEER} where the ceiling allows. "
            "A miss is in bold."
        )
        table = markdown.table(heading, (cells for cells, _ in rows))
        page = markdown.page("The speed of the fuzzer", "fuzz-benchmark --publish", aims, table, method, conditions())
        (PUBLISHED / "fuzz-benchmark.md").write_text(page)
    return all(met for _, met in rows)
