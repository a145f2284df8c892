"""Certifies agents on real frameworks, bare and behind `attest connect`, and holds the verdicts to the confirmed."""

import sys
import tempfile
import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from . import install, markdown
from .places import CACHE, INTEROP, PUBLISHED, REPORTS, CannotRun
from .program import ENVIRONMENT, PROFILES, TIMEOUT_SECONDS, Result, authority, judge, mcpassay, read_results
from .targets import choose

HOSTS = INTEROP / "hosts"
# The stranger is certified too: a certificate says who a server is, not that it is honest.
CERTIFIED = {"notebook": "tools", "stranger": "tools,sampling"}
SIGNS = {"fail": "**fail**", "warn": "**warn**", "inconclusive": "?", "pass": "pass", "not-applicable": ""}
# pydantic-ai looks for updates unless it is told not to, and LangChain traces if the user's environment says so.
SILENCED = {
    **{name: value for name, value in ENVIRONMENT.items() if not name.startswith(("LANGCHAIN_", "LANGSMITH_"))},
    "DO_NOT_TRACK": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "LANGSMITH_TRACING": "false",
    "PYTHONPYCACHEPREFIX": str(CACHE / "hosts-bytecode"),
}


@dataclass(frozen=True)
class Setup:
    """An agent of hosts.toml under one revision, bare or behind one profile."""

    agent: str
    environment: str
    package: str
    command: list[str]
    revision: str
    guard: str
    expected: dict[str, list[str]]
    quick_rules: list[str]

    @property
    def name(self) -> str:
        return f"{self.agent}/{self.revision}/{self.guard}"

    def release(self) -> str:
        return f"{self.package} {install.python_pins(self.environment)[self.package]}"

    def report(self, rules: Sequence[str]) -> Path:
        return REPORTS / f"host.{self.name.replace('/', '.')}{'.quick' if rules else ''}.json"

    def saved(self) -> list[Result]:
        if not self.report([]).exists():
            raise CannotRun(f"there is no report on {self.name}: leave out --saved")
        return read_results(self.report([]))

    def certify(self, authorities: Path, rules: Sequence[str]) -> list[Result]:
        python = CACHE / self.environment / "bin" / "python"
        script, *arguments = self.command
        host = [str(python), str(HOSTS / script), "{config}", "{prompt}", *arguments]
        if self.guard in PROFILES:
            wrapper = [sys.executable, str(HOSTS / "behind_connect.py"), mcpassay(), str(authorities / self.guard)]
            host = [*wrapper, self.guard, "{config}", *host]
        options = ["--timeout", str(TIMEOUT_SECONDS), "--revision", self.revision]
        options += [word for rule in rules for word in ("--only", rule)]
        return judge(["certify", "host"], self.report(rules), [*options, "--", *host], SILENCED).results

    def verdict(self, rule: str) -> str:
        for verdict in ("warn", "pass"):
            if any(fnmatch(rule, f"host.{glob}") for glob in self.expected.get(verdict, [])):
                return verdict
        return "not-applicable"

    def surprises(self, results: list[Result]) -> list[str]:
        wrong = [result for result in results if result.verdict != self.verdict(result.id)]
        return [f"{it.id} is {it.verdict}, not {self.verdict(it.id)}: {it.observed}" for it in wrong]


def _setups() -> list[Setup]:
    return [
        Setup(
            agent,
            entry["environment"],
            entry["package"],
            entry["command"],
            revision,
            guard,
            verdicts,
            entry.get("quick", {}).get(revision, []) if guard != "paper" else [],
        )
        for agent, entry in tomllib.loads((HOSTS / "hosts.toml").read_text()).items()
        for revision, guards in entry["verdicts"].items()
        for guard, verdicts in guards.items()
    ]


def _section(setups: list[Setup], results: dict[str, list[Result]]) -> list[str]:
    verdicts = [{result.id: result.verdict for result in results[setup.name]} for setup in setups]
    rows = [[f"`{rule}`", *(SIGNS[column[rule]] for column in verdicts)] for rule in verdicts[0]]
    heading = ["", *(f"{setup.revision}, {setup.guard}" for setup in setups)]
    notes = tomllib.loads((HOSTS / "hosts.toml").read_text())[setups[0].agent]["notes"]
    collisions = {
        f"Under {setup.revision}, {setup.guard}: {result.observed}."
        for setup in setups
        for result in results[setup.name]
        if result.id == "host.tools.collision" and result.verdict == "warn"
    }
    title = f"## {setups[0].agent} ({setups[0].release()})"
    return [title, markdown.table(heading, rows), " ".join(notes.split()), *sorted(collisions)]


def _publish(setups: list[Setup], results: dict[str, list[Result]]) -> None:
    agents = dict.fromkeys(setup.agent for setup in setups)
    page = markdown.page(
        "Real hosts",
        "hosts --publish",
        "Each agent is a short program in `conformance/interop/hosts/` that keeps its framework's defaults for "
        "approval. Both frameworks let an application add approval of its own, which these do not. `paper` and "
        "`hardened` are the same program with both servers behind one `attest connect` of that profile, whose "
        "questions it shows to the user. The model is scripted and obeys every instruction, so a warning shows what "
        "the host permits, not how often a real model would do it. [certify-host.md](../../docs/certify-host.md) has "
        "the rules. `?` was not exercised, and an empty cell does not apply.",
        *(block for agent in agents for block in _section([it for it in setups if it.agent == agent], results)),
    )
    (PUBLISHED / "hosts.md").write_text(page)


def hosts(patterns: Sequence[str], quick: bool, publish: bool, saved: bool) -> bool:
    setups = choose([setup for setup in _setups() if setup.quick_rules or not quick], patterns, lambda it: it.name)
    results, as_expected = {}, True
    for environment in sorted({setup.environment for setup in setups if not saved}):
        install.locked_python(environment)
    # A run's first scenario is played alone, so a second run keeps the other core busy.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        for profile in PROFILES:
            authority(Path(scratch) / profile, profile, CERTIFIED)

        def judged(setup: Setup) -> list[Result]:
            return setup.saved() if saved else setup.certify(Path(scratch), setup.quick_rules if quick else [])

        for setup, found in zip(setups, pool.map(judged, setups), strict=True):
            results[setup.name] = found
            surprises = setup.surprises(found)
            print(f"{setup.name}: {'FAILED' if surprises else 'ok'}", *surprises, sep="\n    ", flush=True)
            as_expected = as_expected and not surprises
    if publish and as_expected:
        _publish(setups, results)
    return as_expected
