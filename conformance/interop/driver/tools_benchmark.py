"""Shows that `mcpassay tools` takes time in proportion to its input."""

import json
import tempfile
from pathlib import Path

from . import markdown
from .places import PUBLISHED
from .program import children_cpu_seconds, execute, mcpassay
from .tools import CORPUS

# The first size shows what starting up costs.
SIZES = (2, 1_000, 10_000)
# Ten times the input may take this many times as long.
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


def _seconds(line: str, folder: Path) -> float:
    before = children_cpu_seconds()
    statuses = (0, 1) if line.startswith("scan") else (0,)
    execute(["tools", *line.split(), "--json", "report.json"], statuses, folder, profile="release")
    return children_cpu_seconds() - before


def tools_benchmark(publish: bool) -> bool:
    """Whether every command is linear."""
    program = Path(mcpassay("release"))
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
                times[name].append(_seconds(line, Path(scratch)))
    ratios = {name: (large - start) / (small - start) for name, (start, small, large) in times.items()}
    rows = [[name, *(f"{time:.2f} s" for time in times[name]), f"{ratio:.1f}"] for name, ratio in ratios.items()]
    table = markdown.table(["Command", *(f"{size:,} tools" for size in SIZES), "Ratio"], rows)
    print(table)
    if publish:
        method = (
            "CPU time of one run of the whole command with its JSON report, on renamed copies of the corpus's tuning "
            f"part. A {program.parent.name} build; {markdown.machine()}. The ratio is that of the last two columns, "
            "each less the first: 10 for a linear cost, and 100 for a quadratic one."
        )
        page = markdown.page("The cost of `mcpassay tools`", "tools-benchmark --publish", method, table)
        (PUBLISHED / "tools-benchmark.md").write_text(page)
    return max(ratios.values()) <= GREATEST_RATIO
