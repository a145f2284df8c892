"""The confirmed failures of real programs: a minimal replay of each, and what lets mcpassay recognise them."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import clients, expected, install, markdown
from .places import CLIENTS, INTEROP, PUBLISHED, REPORTS, REPOSITORY
from .program import read_results
from .targets import Target, fits, select

REPLAYS = PUBLISHED / "replays"
KNOWN = REPOSITORY / "conformance" / "harness" / "known-failures.json"
# The servers that are nothing but their SDK, and the language of each.
SDKS = {
    "typescript-1": "TypeScript",
    "typescript-2": "TypeScript",
    "typescript-2-sessions": "TypeScript",
    "python-1": "Python",
    "python-2": "Python",
    "fastmcp": "Python",
    "rmcp": "Rust",
}
SEARCH = ["--seed", "1", "--time", "4m", "--max-findings", "1", "--jobs", "1"]


@dataclass(frozen=True)
class Case:
    """One requirement of a confirmed failure, and the targets on which it is replayed."""

    rule: str
    failure: expected.Failure
    targets: list[Target]

    @property
    def file(self) -> Path:
        return REPLAYS / f"{self.rule}.{self.targets[0].server}.{self.targets[0].transport}.json"


def _server_cases() -> Iterator[Case]:
    for failure in expected.load(INTEROP):
        targets = [target for target in select([]) if fits(target.name, failure.targets)]
        targets = [target for target in targets if target.server in SDKS] or targets
        yield from (Case(rule, failure, targets) for rule in failure.requirements)


def _client_cases() -> Iterator[Case]:
    for failure in expected.load(CLIENTS):
        runs = [
            it for it in clients.select([]) if fits(it.name, failure.targets) and it.revisions[0] in failure.revisions
        ]
        # A file names its revision, and shows the failure under that one.
        runs = [run for run in runs if run.revisions == runs[0].revisions]
        yield from (Case(rule, failure, runs) for rule in failure.requirements)


def _find(case: Case) -> None:
    """Has the fuzzer find the failure again, and keeps what its shrinker leaves."""
    with tempfile.TemporaryDirectory() as out:
        options = [*SEARCH, "--only", case.rule, "--revision", case.failure.revisions[-1], "--out", out]
        case.targets[0].certify(options, Path(out) / "report", ["fuzz", "server"])
        for path in Path(out).glob("*.json"):
            if json.loads(path.read_text())["fuzz"] == "server":
                REPLAYS.mkdir(exist_ok=True)
                shutil.copyfile(path, case.file)


def _shown_on(case: Case, on_server: bool) -> list[Target]:
    report = REPORTS / "replays" / case.file.name

    def shows(target: Target) -> bool:
        verb = ["replay", str(case.file)]
        run = target.certify([], report, verb) if on_server else clients.replay(target, case.file, report)
        return any(result.id == case.rule for result in run.having("fail"))

    return [target for target in case.targets if case.file.exists() and shows(target)]


def replays(publish: bool, find: bool = False) -> bool:
    """A file must show its failure on every target that has it. For a race one will do, or there may be no file."""
    install.everything()
    clients.prepare(clients.select([]))
    tables, is_right = [], True
    for on_server, cases in ((True, _server_cases()), (False, _client_cases())):
        rows = []
        for case in cases:
            if find and on_server and not case.file.exists():
                _find(case)
            shown = _shown_on(case, on_server)
            is_right &= bool(shown) == case.file.exists() if case.failure.race else shown == case.targets
            print(f"{case.file.name}: shown on {len(shown)} of {len(case.targets)} targets", flush=True)
            places = ", ".join(dict.fromkeys(f"`{target.release}` ({target.transport})" for target in shown))
            name = f"[{case.rule}](replays/{case.file.name})" if shown else f"None yet for `{case.rule}`, a rare race"
            rows.append([name, case.failure.story, places])
        tables.append(markdown.table(["Replay file", "What happens", "Shown on"], rows))
    if publish and is_right:
        page = markdown.page(
            "Replays of the confirmed failures",
            "sdk-failures --publish",
            "Each file holds the few messages that show one failure, shrunk by the fuzzer or written from the check "
            "that found it. Each was played on the releases beside it, in the "
            "small programs of `conformance/interop`. The judgements are model-labelled.",
            "## Servers",
            "    mcpassay replay FILE -- python server.py\n"
            "    mcpassay replay FILE --url 'http://127.0.0.1:{port}/mcp' -- python server.py {port}",
            tables[0],
            "## Clients",
            "    mcpassay replay FILE -- python client.py {url}      # on stdio, {server}",
            tables[1],
        )
        (PUBLISHED / "sdk-failures.md").write_text(page)
    return is_right


def write_known() -> None:
    """Writes how each SDK's server fails, for the hint in a user's report."""
    servers = []
    for target in select(list(SDKS)):
        failed = [result for result in read_results(target.report) if result.verdict == "fail"]
        failures = [
            {
                "id": rule,
                "revisions": failure.revisions,
                "race": failure.race,
                "observed": [] if failure.race else sorted({result.observed for result in failed if result.id == rule}),
            }
            for failure in expected.load(INTEROP)
            if fits(target.name, failure.targets)
            for rule in failure.requirements
        ]
        facts = json.loads(target.report.read_text())["subjects"][0]["facts"]
        sdk = f"{target.release} ({SDKS[target.server]})"
        if failures:
            servers.append(
                {"sdk": sdk, "transport": facts["transport"], "revisions": facts["revisions"], "failures": failures}
            )
    KNOWN.write_text(json.dumps(servers, indent=1, ensure_ascii=False) + "\n")
