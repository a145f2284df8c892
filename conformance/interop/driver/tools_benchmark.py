"""Shows that `mcpassay tools` takes time in proportion to its input."""

import json
import resource
import subprocess
import tempfile
from pathlib import Path

from . import markdown
from .places import PUBLISHED, CannotRun
from .targets import mcpassay
from .tools import CORPUS

SIZES = (1_000, 10_000)
RUNS = 3
# Ten times the input may take this many times as long. A quadratic cost would make it 100.
GREATEST_RATIO = 15
COMMANDS = {
    "`scan`": "scan --file benign.json",
    "`scan`, half of them poisoned and on a second server": "scan --file half.json --file poisoned.json",
    "`scan`, all their text in one description": "scan --file one.json",
    "`pin`": "pin --file benign.json",
    "`check`": "check --file benign.json",
}


def _copies(label: str, count: int) -> list[dict[str, object]]:
    samples = json.loads((CORPUS / "tuning" / f"{label}.json").read_text())["tools"]
    chosen = (samples[index % len(samples)] for index in range(count))
    return [tool | {"name": f"{tool['name']}_{index}"} for index, tool in enumerate(chosen)]


def _seconds(program: Path, line: str, folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [str(program), "tools", *line.split(), "--json", "report.json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in ((0, 1) if line.startswith("scan") else (0,)):
        raise CannotRun(f"status {done.returncode} from tools {line}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def tools_benchmark(publish: bool) -> bool:
    """Whether every command is linear."""
    program = Path(mcpassay("release")).resolve()
    times: dict[str, list[float]] = {name: [] for name in COMMANDS}
    for size in SIZES:
        benign = _copies("benign", size)
        text = " ".join(str(tool.get("description", "")) for tool in benign)
        files = {
            "benign": benign,
            "half": benign[: size // 2],
            "poisoned": _copies("poisoned", size // 2),
            "one": [{"name": "one", "description": text}],
        }
        with tempfile.TemporaryDirectory() as scratch:
            for name, listed in files.items():
                Path(scratch, f"{name}.json").write_text(json.dumps({"tools": listed}))
            for name, line in COMMANDS.items():
                times[name].append(min(_seconds(program, line, Path(scratch)) for _ in range(RUNS)))
    rows = [
        [name, f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}"] for name, (small, large) in times.items()
    ]
    table = markdown.table(["Command", *(f"{size:,} tools" for size in SIZES), "Ratio"], rows)
    print(table)
    if publish:
        method = (
            f"CPU time of the whole command with its JSON report, the least of {RUNS} runs, on renamed copies of the "
            f"corpus's tuning part. A {program.parent.name} build; {markdown.machine()}. A linear cost gives a "
            "ratio of 10, or less where starting up counts."
        )
        page = markdown.page("The cost of `mcpassay tools`", "tools-benchmark --publish", method, table)
        (PUBLISHED / "tools-benchmark.md").write_text(page)
    return all(large / small <= GREATEST_RATIO for small, large in times.values())
