"""Certifies servers on other stacks with default options, and confirms each failure by a raw exchange."""

import shutil
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from . import install, markdown
from .places import CACHE, INTEROP, PUBLISHED, REPORTS, SERVERS
from .program import Run, attempt
from .raw_exchange import Table, confirm, start_command
from .targets import choose

FOLDER = INTEROP / "stacks"


@dataclass(frozen=True)
class Outcome:
    """What the certification of one server came to."""

    run: Run
    # The features that never worked.
    gaps: list[str]
    # For each rule that failed, why that is not confirmed.
    problems: dict[str, str | None]


def _install(name: str, server: Table) -> Path:
    home = CACHE / "stacks" / name
    install.pinned(home, server["registry"], server["pins"])
    for file in [SERVERS / "loopback.mjs", *(FOLDER / file for file in server.get("files", []))]:
        shutil.copy(file, home)
    return home


def _certify(name: str, server: Table, exchanges: Table) -> Outcome:
    home, report = _install(name, server), REPORTS / f"stacks.{name}.json"
    url = ["--url", server["url"]] if "url" in server else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        run = attempt(["certify", "server"], report, [*url, "--", *start_command(server, home, scratch)])
    problems = {
        rule: confirm(exchanges[rule], server, home) if rule in exchanges else "it has no raw exchange"
        for rule in sorted({result.id for result in run.having("fail")})
    }
    print(f"{name:16}{run.counts()}")
    for rule, problem in problems.items():
        if problem:
            print(f"    {rule} is not confirmed: {problem}", flush=True)
    return Outcome(run, sorted({it.id for it in run.results if it.never_worked}), problems)


def stacks(names: list[str], publish: bool) -> bool:
    servers = tomllib.loads((FOLDER / "servers.toml").read_text())
    exchanges = tomllib.loads((FOLDER / "confirmations.toml").read_text())
    chosen = choose(list(servers), names, str)
    outcomes = {name: _certify(name, servers[name], exchanges.get(name, {})) for name in chosen}
    if any(problem for outcome in outcomes.values() for problem in outcome.problems.values()):
        return False
    if publish:
        summary = [
            [
                name,
                servers[name]["stack"],
                f"`{servers[name]['pins'][0]}`",
                servers[name]["transport"],
                outcome.run.counts(),
                ", ".join(f"`{gap}`" for gap in outcome.gaps),
            ]
            for name, outcome in outcomes.items()
        ]
        failures = [
            [name, f"`{rule}`", exchanges[name][rule]["why"]] for name, it in outcomes.items() for rule in it.problems
        ]
        page = markdown.page(
            "Servers on other stacks",
            "stacks --publish",
            f"{len(outcomes)} servers are certified with default options. They break {len(failures)} rules between "
            "them, and each breach is confirmed by a raw exchange that is played without mcpassay. That an exchange "
            "breaks the specification is model-labelled. A verdict is counted once for each revision.",
            markdown.table(["Server", "Stack", "Release", "Transport", "Verdicts", "Never worked"], summary),
            markdown.table(["Server", "Requirement", "What it does"], failures),
        )
        (PUBLISHED / "stacks.md").write_text(page)
    return True
