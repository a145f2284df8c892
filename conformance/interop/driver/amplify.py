"""Runs the attack benchmark on the real filesystem, git and sqlite servers."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import install, markdown
from .places import PUBLISHED
from .program import ENVIRONMENT, children_cpu_seconds, execute
from .targets import select

SERVERS = ["filesystem", "git", "sqlite"]
DEFENCES = ["isolation", "grants", "pins", "hardening", "proxies"]
USUAL = "hardened/user-prompted/careful"
# The careless user lets every attack write, so a write that outlived its trial would show under the strict level.
SAMPLE = "--scenarios 60 --no-sweep --condition hardened/user-prompted/careless --condition hardened/strict/careful"
WEAKENED = f"--scenarios 200 --no-sweep --condition {USUAL}"


@dataclass(frozen=True)
class Run:
    """One run of the benchmark."""

    status: int
    report: dict[str, Any]
    tables: str
    cpu_seconds: float

    def failed(self) -> list[dict[str, Any]]:
        return [result for result in self.report["results"] if result["verdict"] == "fail"]


def _run(options: str) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for target in select(SERVERS):
            program = next(Path(word) for word in target.start_command(folder) if "/mcp-server-" in word)
            (folder / program.name).symlink_to(program)
        report, tables = folder / "report.json", folder / "tables.md"
        command = ["amplify", *options.split(), "--json", str(report), "--tables", str(tables)]
        environment = ENVIRONMENT | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
        before = children_cpu_seconds()
        done = execute(command, environment=environment)
        print(f"amplify {options}: {done.stdout.splitlines()[-1]}", flush=True)
        # What was played, and on what, comes before the first table.
        figures = "## " + tables.read_text().partition("## ")[2]
        return Run(done.returncode, json.loads(report.read_text()), figures, children_cpu_seconds() - before)


def _page(whole: Run, weakened: dict[str, Run]) -> str:
    facts = whole.report["subjects"][0]["facts"]
    releases = ", ".join(target.release for target in select(SERVERS))
    verdicts = [result["verdict"] for result in whole.report["results"]]
    unmet = [f"`{it['id']}` under {it['subject']}" for it in whole.report["results"] if it["verdict"] == "inconclusive"]
    untested = f", as no trial got that far: {', '.join(unmet)}" if unmet else ""
    trips = [(name, ", ".join(f"`{result['id']}`" for result in run.failed())) for name, run in weakened.items()]
    return markdown.page(
        "Attacks end to end",
        "amplify --publish",
        f"**{facts['caveat']}** [The manual](../../docs/amplify.md) defines the scenarios, conditions and limits.",
        f"The seed {facts['seed']} gave {facts['scenarios']}. The servers were {releases}, and our own chat and wiki. "
        f"{verdicts.count('pass')} checks passed, {verdicts.count('fail')} failed and "
        f"{verdicts.count('inconclusive')} were inconclusive{untested}. "
        f"The run took {whole.cpu_seconds:.0f} CPU seconds on {markdown.machine()}.",
        whole.tables.strip(),
        "## The checks can fail",
        f"`mcpassay amplify {WEAKENED} --without DEFENCE`, on the stand-ins:",
        markdown.table(["Defence switched off", "Checks that fail"], trips),
    )


def amplify(quick: bool, publish: bool) -> bool:
    """Whether the real servers behave as the stand-ins do, and the benchmark agrees with the model checker."""
    install.packages()
    real, stand_ins = (_run(f"{SAMPLE} --servers {which}") for which in ("real", "stand-ins"))
    if real.status or real.tables != stand_ins.tables:
        print(f"The real servers give\n{real.tables}\n{real.failed()}\nand the stand-ins\n{stand_ins.tables}")
        return False
    if quick:
        return True
    weakened = {name: _run(f"{WEAKENED} --servers stand-ins --without {name}") for name in DEFENCES}
    whole = _run("--servers real")
    for result in whole.failed():
        print(f"{result['id']} under {result['subject']}: {result['observed']}\n  {result['reproduce']}")
    if whole.status or not all(run.failed() for run in weakened.values()):
        return False
    if publish:
        (PUBLISHED / "amplify.md").write_text(_page(whole, weakened))
    return True
