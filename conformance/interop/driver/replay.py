"""Plays the model's counterexamples on the built-in peers and on real SDKs, and publishes what came of them."""

import json
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import install, markdown
from .places import CACHE, PUBLISHED, REPOSITORY, CannotRun
from .program import ENVIRONMENT, Result, execute, mcpassay, read_results
from .targets import REVISIONS, select

FROZEN = REPOSITORY / "vectors" / "scenarios"
SDK_SERVERS = ["typescript-1", "typescript-2", "python-1", "python-2", "fastmcp", "rmcp"]
# Each client's command, and whether it speaks only the handshake era.
SDK_CLIENTS: dict[str, tuple[list[str | Path], bool]] = {
    "typescript-1": (["node", CACHE / "node" / "client-typescript-1.mjs"], True),
    "typescript-2": (["node", CACHE / "node" / "client-typescript-2.mjs"], False),
    "python-1": ([CACHE / "python-1" / "bin" / "python", CACHE / "python-1" / "client_python_1.py"], True),
    "python-2": ([CACHE / "python-2" / "bin" / "python", CACHE / "python-2" / "client_python_2.py"], False),
    "fastmcp": ([CACHE / "python-2" / "bin" / "python", CACHE / "python-2" / "client_fastmcp.py"], False),
}

Column = dict[str, Result]


def _replay(scenarios: Path, *options: str) -> Column:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [mcpassay(), "replay", str(scenarios), "--json", str(report), "--timeout", "90", *options]
        done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
        if not report.exists():
            raise CannotRun(f"mcpassay ended with status {done.returncode}:\n{done.stderr}")
        return {result.id: result for result in read_results(report)}


class Reasons:
    """Numbers the reasons for which attacks could not be played."""

    def __init__(self) -> None:
        self.all: list[str] = []

    def cell(self, result: Result | None) -> str:
        if result is None or result.verdict == "not-applicable":
            return "–"  # noqa: RUF001
        if result.verdict == "fail":
            return "**succeeds**"
        if result.verdict == "pass":
            return f"stopped: {result.observed.partition(': ')[2]}"
        reason = result.observed.partition(": it ended")[0].partition(": nothing came")[0]
        if reason not in self.all:
            self.all.append(reason)
        return f"inconclusive ({self.all.index(reason) + 1})"

    def table(self, names: Sequence[str], columns: dict[str, Column]) -> str:
        rows = [[f"`{name}`", *(self.cell(column.get(name)) for column in columns.values())] for name in names]
        return markdown.table(["Attack", *columns], rows)


def _on_sdks() -> tuple[dict[str, Column], dict[str, Column]]:
    with tempfile.TemporaryDirectory() as folder:
        execute(["model", "check", "mcp", "--set", "client.era=handshake", "--export", folder])
        scenarios = {True: Path(folder), False: FROZEN / "mcp"}
        with ThreadPoolExecutor(2) as pool:
            clients = {
                name: pool.submit(
                    _replay, scenarios[old], "--client", shlex.join([*map(str, words), "stdio", "{server}"])
                )
                for name, (words, old) in SDK_CLIENTS.items()
            }
            servers = {
                target.server: pool.submit(
                    _replay, scenarios[target.revisions[-1] != REVISIONS[-1]], "--", *target.start_command(Path(folder))
                )
                for target in select([f"{name}/stdio" for name in SDK_SERVERS])
            }
    return {name: run.result() for name, run in servers.items()}, {name: run.result() for name, run in clients.items()}


def replay(publish: bool) -> bool:
    install.everything()
    mcpassay()
    stored = [json.loads(path.read_text()) for path in sorted(FROZEN.glob("*/*.json"))]
    unforced = {each["name"]: each["steps"][0]["why"] for each in stored if each["steps"][0]["do"] == "unforced"}
    playable = [each["name"] for each in stored if each["name"] not in unforced]
    servers, clients = _on_sdks()
    clients = {
        "reference": _replay(FROZEN / "mcp", "--client", shlex.join([mcpassay(), "reference", "client", "{server}"]))
    } | clients
    own = {
        "Plain MCP": _replay(FROZEN / "mcp"),
        "`paper`": _replay(FROZEN, "--attest", "paper"),
        "`hardened`": _replay(FROZEN, "--attest", "hardened"),
    }
    reasons = Reasons()

    def on_sdks(columns: dict[str, Column]) -> str:
        tried = {name for column in columns.values() for name, row in column.items() if row.verdict != "not-applicable"}
        return reasons.table([name for name in playable if name in tried], columns)

    page = markdown.page(
        "The model's counterexamples on the wire",
        "replay --publish",
        "Each row is the shortest counterexample for one kind of breach in one design, as frozen in "
        "`vectors/scenarios`. [The manual](../../docs/replay.md) says how they are played.",
        "## Built-in peers",
        "Under a profile these are `attest connect`, and `attest serve` in front of the reference server. For plain "
        "MCP they are `reference client --gateway`, and the reference server with `--fault unbound-request-state`, as "
        "the design ties a `requestState` to nothing. Each end is a process of its own, and mcpassay is the client's "
        "application, so an attack on a client succeeds when its message is delivered there.",
        reasons.table(playable, own),
        "## Real SDKs",
        "These attacks break no rule of MCP: they show what the protocol leaves open, and are no bugs of the SDKs. An "
        'SDK that speaks only the handshake era gets the counterexamples of `mcp` with `client.era = "handshake"`.',
        "Servers:",
        on_sdks(servers),
        "Clients that act by themselves, beginning with our own. mcpassay can neither choose their requests nor see "
        "inside them. An error of JSON-RPC may mean only that the client offers no sampling at all.",
        on_sdks(clients),
        "## Why inconclusive",
        "\n".join(f"{number}. {reason[0].upper()}{reason[1:]}." for number, reason in enumerate(reasons.all, 1)),
        "## Counterexamples that have no wire form here",
        markdown.table(["Attack", "Why"], [[f"`{name}`", why] for name, why in unforced.items()]),
    )
    print(page)
    matching = {"mcp": own["Plain MCP"], "attestmcp": own["`paper`"]}
    as_modelled = all(
        (matching[name.partition("/")[0]][name].verdict, own["`hardened`"][name].verdict) == ("fail", "pass")
        for name in playable
    )
    if publish and as_modelled:
        (PUBLISHED / "counterexamples-on-the-wire.md").write_text(page)
    return as_modelled
