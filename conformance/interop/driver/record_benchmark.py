"""What `record` adds to a round trip, and how its memory and that of `replay` grow with a session."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from .places import CannotRun
from .program import mcpassay

ROUNDS = 40
TRIPS = 500
# How many times what `cat` adds is allowed, and by how much ten times the messages may raise memory and time for each.
MOST_ADDED = 2
MOST_GROWTH = 1.5
SIZES = (100_000, 1_000_000)
IN_FLIGHT = 10
BACKLOG = 5000
VERSION = '"protocolVersion":"2025-11-25"'
PEER = '{"name":"benchmark","version":"1"}'
OPENING = (
    f'{{"jsonrpc":"2.0","id":0,"method":"initialize","params":{{{VERSION},"capabilities":{{}},"clientInfo":{PEER}}}}}\n'
)
READY = '{"jsonrpc":"2.0","method":"notifications/initialized"}\n'
LISTING = '{"jsonrpc":"2.0","id":"list","method":"tools/list"}\n'
# A server that answers at once, so that only the relay's cost is left.
SERVER = f"""
import os, sys
for line in sys.stdin.buffer:
    start, _, rest = line.partition(b',"method":')
    if rest.startswith(b'"initialize"'):
        os.write(1, start + b',"result":{{{VERSION},"capabilities":{{"tools":{{}}}},"serverInfo":{PEER}}}}}\\n')
    elif rest.startswith(b'"tools/list"'):
        os.write(1, start + b',"result":{{"tools":[{{"name":"echo","inputSchema":{{"type":"object"}}}}]}}}}\\n')
    elif b'"id"' in start:
        os.write(1, start + b',"result":{{"content":[{{"type":"text","text":"hi"}}]}}}}\\n')
"""


def _call(number: int) -> bytes:
    params = '{"name":"echo","arguments":{"text":"hi"}}'
    return f'{{"jsonrpc":"2.0","id":{number},"method":"tools/call","params":{params}}}\n'.encode()


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def _exchange(process: subprocess.Popen[bytes], lines: bytes, answers: int = 1) -> None:
    assert process.stdin and process.stdout
    process.stdin.write(lines)
    while answers > 0:
        if not (read := process.stdout.read(1 << 16)):
            raise CannotRun(f"{process.args!r} has ended")
        answers -= read.count(b"\n")


def _record(recording: Path) -> list[str]:
    return [mcpassay("release"), "record", "--out", str(recording), "--"]


def latency() -> bool:
    """The server is `cat` too. The three take turns, so that all meet the same machine."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        commands = {
            "direct": ["cat"],
            "cat": ["sh", "-c", "cat | cat | cat"],
            "record": [*_record(Path(scratch) / "session.jsonl"), "cat"],
        }
        processes = {name: stack.enter_context(_start(command)) for name, command in commands.items()}
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(ROUNDS):
            for name, process in processes.items():
                for line in map(_call, range(TRIPS)):
                    began = time.perf_counter()
                    _exchange(process, line)
                    times[name].append((time.perf_counter() - began) * 1e6)
                # What is still being written is not to slow the next.
                time.sleep(0.05)
    medians = {name: statistics.median(trips) for name, trips in times.items()}
    for name, trips in times.items():
        slow = statistics.quantiles(trips, n=100)[-1]
        print(f"{name:8}median {medians[name]:6.1f} µs, mean {statistics.mean(trips):6.1f} µs, 99% {slow:7.1f} µs")
    ratio = (medians["record"] - medians["direct"]) / (medians["cat"] - medians["direct"])
    print(f"record adds {ratio:.2f} times what cat adds to the median of {ROUNDS * TRIPS} round trips")
    return ratio <= MOST_ADDED


def _cost(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    """The peak memory in MiB and the CPU seconds of a process, once it has ended."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise CannotRun(f"{process.args!r} ended with {process.returncode}")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def _costs(messages: int, folder: Path) -> dict[str, tuple[float, float]]:
    recording, report = folder / f"{messages}.jsonl", folder / "report.json"
    recording.touch()
    (folder / "server.py").write_text(SERVER)
    recorder = _start([*_record(recording), "python3", str(folder / "server.py")])
    _exchange(recorder, OPENING.encode())
    _exchange(recorder, (READY + LISTING).encode())
    with recording.open("rb") as file:
        written = 0
        for first in range(1, messages // 2, IN_FLIGHT):
            _exchange(recorder, b"".join(map(_call, range(first, first + IN_FLIGHT))), IN_FLIGHT)
            # A flood that outruns the writer would leave gaps, and less to judge.
            while 2 * first - written > BACKLOG:
                time.sleep(0.005)
                written += file.read().count(b"\n")
    assert recorder.stdin
    recorder.stdin.close()
    recorded = _cost(recorder)
    replay = [mcpassay("release"), "replay", str(recording), "--json", str(report)]
    judged = _cost(subprocess.Popen(replay, stdout=subprocess.DEVNULL))
    judgment = json.loads(report.read_text())
    if judgment.get("limits") or judgment["tools"][0]["successes"] != messages // 2:
        raise CannotRun(f"not every call was judged: {judgment.get('limits')}, {judgment['tools']}")
    return {"record": recorded, "replay": judged}


def scale() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (_costs(messages, Path(scratch)) for messages in SIZES)
    for command in small:
        for messages, (memory, seconds) in zip(SIZES, (small[command], large[command]), strict=True):
            print(f"{command:8}{messages:10,} messages {memory:6.1f} MiB {seconds:7.1f} CPU s")
    more = SIZES[1] / SIZES[0]
    return all(
        large[it][0] <= MOST_GROWTH * small[it][0] and large[it][1] <= MOST_GROWTH * more * small[it][1] for it in small
    )
