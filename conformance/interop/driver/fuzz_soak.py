"""Long searches on the clean reference server, which must find nothing and must not grow."""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import markdown
from .fuzzing import SEED, Fuzzed, conditions, fuzz, reference
from .places import PUBLISHED
from .program import mcpassay

# The share of the cases that each transport gets. Those on stdio alone are the number asked for.
SHARES = {"stdio": 1.0, "http": 0.1, "sse": 0.02}
MARKS = (0.1, 0.25, 0.5, 0.75, 1.0)
MOST_GROWTH = 1.2
# Many lanes make for more races, and keep the fuzzer busy.
JOBS = "12"


@dataclass(frozen=True)
class Soak:
    """One search, and the fuzzer's peak memory in MB after so many cases."""

    transport: str
    run: Fuzzed
    peaks: dict[int, float]

    def peak(self, mark: float) -> float:
        return self.peaks[min(self.peaks, key=lambda cases: abs(cases - mark * self.run.cases))]

    def is_sound(self) -> bool:
        return self.run.status == 0 and not self.run.alarms and self.peak(1.0) <= MOST_GROWTH * self.peak(0.25)

    def cells(self) -> list[str]:
        run = self.run
        counts = [f"{count:,.0f}" for count in (run.cases, run.messages, len(run.alarms), run.cpu_seconds)]
        return [self.transport, *counts, *(f"{self.peak(mark):.1f}" for mark in MARKS)]


def _soak(transport: str, cases: int) -> Soak:
    peaks: dict[int, float] = {}

    def watch(process: int, so_far: int) -> None:
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
            peaks[so_far] = int(peak[1]) * 1024 / 1e6

    with tempfile.TemporaryDirectory() as folder:
        run = fuzz(["--cases", str(cases), "--jobs", JOBS, *reference(transport)], Path(folder), watch)
    for alarm in run.alarms:
        print(f"{transport}: {alarm}")
    return Soak(transport, run, peaks or {0: 0.0})


def fuzz_soak(cases: int, publish: bool) -> bool:
    mcpassay("release")
    with ThreadPoolExecutor() as pool:
        soaks = list(pool.map(_soak, SHARES, (max(1, round(cases * share)) for share in SHARES.values())))
    heading = ["Transport", "Cases", "Messages", "Findings", "CPU seconds", *(f"MB at {mark:.0%}" for mark in MARKS)]
    table = markdown.table(heading, (soak.cells() for soak in soaks))
    print(table)
    if publish:
        method = (
            f"`mcpassay fuzz server --seed {SEED} --cases N --jobs {JOBS}` on the reference server with no fault, in "
            "every revision. Warnings count as findings. The CPU time includes the server's. The memory is the "
            "fuzzer's peak resident size so far, read from `/proc` at the line of progress nearest to each mark."
        )
        page = markdown.page("The fuzzer on a clean server", "fuzz-soak --publish", method, conditions(), table)
        (PUBLISHED / "fuzz-soak.md").write_text(page)
    return all(soak.is_sound() for soak in soaks)
