"""Certifies the same servers many times on a busy machine, and compares the verdicts."""

import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from . import install
from .places import REPORTS
from .program import mcpassay
from .targets import Target

# It stops when its parent has gone, however that ended.
SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


@contextmanager
def _busy(processes: int) -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", SPIN]) for _ in range(processes)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def _steady(target: Target, runs: int) -> bool:
    seen: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    loads = []
    for number in range(runs):
        report = REPORTS / "repeat" / f"{target.server}.{target.transport}.{number}.json"
        for result in target.certify(["--revision", target.revisions[-1]], report).results:
            seen[result.id, result.revision][result.verdict] += 1
        loads.append(os.getloadavg()[0])
    unsteady = [f"{key[0]}: {dict(counts)}" for key, counts in seen.items() if list(counts.values()) != [runs]]
    summary = f"{len(seen)} verdicts, {len(unsteady)} unsteady in {runs} runs, mean load {sum(loads) / runs:.1f}"
    print(f"{target.name:28}{target.revisions[-1]}  {summary}", *unsteady, sep="\n    ", flush=True)
    return not unsteady


def repeat(targets: list[Target], runs: int, load: int) -> bool:
    install.everything()
    mcpassay()
    with _busy(load):
        steady = [_steady(target, runs) for target in targets]
    return all(steady)
