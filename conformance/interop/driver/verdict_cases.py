"""The runs whose verdicts `run verdicts` holds still: the built-in peers, clean and faulty, in every mode."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from .places import REPOSITORY
from .targets import ENDPOINTS

TESTS = REPOSITORY / "conformance" / "cli" / "tests"
CORPUS = REPOSITORY / "conformance" / "tools" / "corpus"
TRANSPORTS = ("stdio", "http", "sse")
PATIENT = "--timeout 60"
SERVER, CLIENT, HOST = (f"mcpassay reference {role}" for role in ("server", "client", "host"))
SERVE = "mcpassay attest serve --credentials {credentials} --key {key}"
CONNECT = (
    "mcpassay attest connect --profile {profile} --roots {roots} --pins {pins} --mode {mode} --server-id {server_id} "
    "--ask nobody -- {server}"
)


@dataclass(frozen=True)
class Case:
    """Command lines that run in one new folder. The last gives the verdicts."""

    name: str
    line: str
    setup: tuple[str, ...] = ()
    # Which rules a search gets to exercise depends on timing, so of a search only the failures and warnings count.
    alarms_only: bool = False


def _table(role: str) -> list[list[str]]:
    lines = (TESTS / f"{role}_faults" / "table.txt").read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def _path(*parts: str) -> str:
    return shlex.quote(str(REPOSITORY.joinpath(*parts)))


def _server(transport: str) -> str:
    if transport == "stdio":
        return f"-- {SERVER}"
    return f"--url {ENDPOINTS[transport]} -- {SERVER} --transport {transport} --port {{port}}"


def _servers() -> Iterator[Case]:
    for transport in TRANSPORTS:
        yield Case(f"server/clean/{transport}", f"certify server {_server(transport)}")
    for revision in ("2025-11-25", "2026-07-28"):
        yield Case(f"server/clean/only-{revision}", f"certify server {_server('http')} --revision {revision}")
    for rule, fault, revision, transport, *alone in _table("server"):
        spoken = f"--revision {revision}" if alone else ""
        # Many faults are silences, and each costs one timeout.
        line = f"certify server --revision {revision} --only {rule} --timeout 3 {_server(transport)} {spoken}"
        yield Case(f"server/{fault}/{rule}/{transport}/{revision}", f"{line} --fault {fault}")


def _clients() -> Iterator[Case]:
    for transport in TRANSPORTS:
        yield Case(f"client/clean/{transport}", f"certify client --transport {transport} -- {CLIENT}")
    for fault, rule, transport, revision, scenario in _table("client"):
        ours, theirs = 30 if scenario.endswith("endless") else 4, 2 if scenario.startswith("no-answer") else 60
        scope = f"--transport {transport} --revision {revision} --only {rule} --scenario {scenario}"
        line = f"certify client {scope} --timeout {ours} -- {CLIENT} --timeout {theirs} --fault {fault}"
        yield Case(f"client/{fault}/{rule}/{transport}/{revision}", line)


def _hosts() -> Iterator[Case]:
    yield Case("host/clean", f"certify host -- {HOST}")
    for faults, rules, *_ in _table("host"):
        flags = " ".join(f"--fault {fault}" for fault in faults.split("+"))
        line = f"certify host --revision 2025-11-25 --revision 2026-07-28 --only {rules} -- {HOST} {flags}"
        yield Case(f"host/{faults}/{rules}", line)


def _attested() -> Iterator[Case]:
    lax_client = "env MODE={mode} " + CONNECT.replace("{mode}", "permissive")
    forgetful_client = "env PINS={pins} " + CONNECT.replace("{pins}", "{pins}.other")
    for profile in ("paper", "hardened"):
        server, client = (f"certify {role} --attest {profile} {PATIENT}" for role in ("server", "client"))
        lines = {
            "server/clean/stdio": f"{server} -- {SERVE} -- {{server}}",
            "server/clean/http": f"{server} --url {ENDPOINTS['http']} -- {SERVE} --port {{port}} -- {{server}}",
            "server/own-application": f"{server} -- {SERVE} -- {SERVER}",
            "server/allows-unsigned": f"{server} --only AT-501 -- {SERVE} --allow-unsigned -- {{server}}",
            "client/clean": f"{client} --gateway -- {CONNECT}",
            "client/ignores-mode": f"{client} --gateway --only AT-701 -- {lax_client}",
            "client/forgets-pins": f"{client} --gateway --only 'AT-70*' -- {forgetful_client}",
        }
        for transport in TRANSPORTS:
            lines[f"server/plain/{transport}"] = f"{server} {_server(transport)}"
            lines[f"client/plain/{transport}"] = f"{client} --transport {transport} -- {CLIENT} {PATIENT}"
        yield from (Case(f"attest/{profile}/{name}", line) for name, line in lines.items())


def _replays() -> Iterator[Case]:
    every, plain = (f"replay {_path('vectors', 'scenarios', design)} {PATIENT}" for design in ("", "mcp"))
    yield Case("replay/built-in/plain", plain)
    for profile in ("paper", "hardened"):
        yield Case(f"replay/built-in/{profile}", f"{every} --attest {profile}")
        on_http = f"--url {ENDPOINTS['http']} -- {SERVE} --port {{port}} -- {SERVER}"
        yield Case(f"replay/server/{profile}", f"{every} --attest {profile} {on_http}")
    for transport in TRANSPORTS:
        yield Case(f"replay/server/{transport}", f"{plain} {_server(transport)}")
    yield Case("replay/server/unbound-request-state", f"{plain} -- {SERVER} --fault unbound-request-state")
    for place in ("server", "url"):
        yield Case(f"replay/client/{place}", f"{plain} --client '{CLIENT} {{{place}}}'")


def _tools() -> Iterator[Case]:
    calls = "--tools echo,check_printer,refresh"
    for transport in TRANSPORTS:
        yield Case(f"tools/scan/{transport}", f"tools scan {calls} {_server(transport)}")
    pin = (f"tools pin --tools none -- {SERVER}",)
    yield Case("tools/check/same", f"tools check --tools none -- {SERVER}", pin)
    yield Case("tools/check/other", f"tools check --file {_path(str(TESTS), 'stored', 'format-1', 'tools.json')}", pin)
    for name in ("poisoned", "benign"):
        line = f"tools scan --file {_path(str(CORPUS), 'tuning', f'{name}.json')}"
        yield Case(f"tools/corpus/{name}", line, alarms_only=True)


def _vectors() -> Iterator[Case]:
    yield Case("vectors/library", "vectors run")
    yield Case("vectors/echo", "vectors run --only 'primitive.hkdf.*' -- cat")


def _searches() -> Iterator[Case]:
    server = "fuzz server --seed 1 --revision 2025-11-25"
    client = "fuzz client --seed 1 --revision 2025-11-25 --timeout 5"
    first, attest = "--max-findings 1 --fail-on warn", f"--seed 1 {PATIENT} --attest"
    lines = {
        "attest/server": f"fuzz server {attest} hardened --cases 8 -- {SERVE} -- {{server}}",
        "attest/client": f"fuzz client {attest} paper --gateway --cases 16 -- {CONNECT}",
        "attest/allows-unsigned": f"fuzz server {attest} paper --cases 400 {first} -- {SERVE} --allow-unsigned -- "
        "{server}",
    }
    for transport in TRANSPORTS:
        lines[f"server/clean/{transport}"] = f"fuzz server --seed 1 --cases 300 {_server(transport)}"
        lines[f"client/clean/{transport}"] = f"{client} --transport {transport} --cases 40 -- {CLIENT}"
        for fault in ("crashes-on-bad-json", "bad-json-is-internal"):
            lines[f"server/{fault}/{transport}"] = f"{server} --cases 120 {_server(transport)} --fault {fault}"
    for fault in ("crashes-on-bad-json", "stops-at-empty-page"):
        lines[f"client/{fault}"] = f"{client} --transport stdio --cases 2000 {first} -- {CLIENT} --fault {fault}"
    yield from (Case(f"fuzz/{name}", line, alarms_only=True) for name, line in lines.items())


def _stored() -> Iterator[Case]:
    """The frozen examples of the stored types must also go on meaning the same."""
    for path in sorted((TESTS / "stored" / "format-1").glob("*variants/*.json")):
        targets = {
            "server": _server("http" if "http" in path.stem else "stdio"),
            "client": f"-- {CLIENT} --timeout 5",
            "attest": f"-- {SERVE} -- {{server}}" if path.stem == "attest-server" else f"-- {CONNECT}",
            "attack": "--attest hardened",
            "transcript": "",
        }
        if (target := targets.get(path.stem.partition("-")[0])) is not None:
            yield Case(f"stored/{path.parent.name}/{path.stem}", f"replay {_path(str(path))} {PATIENT} {target}")


def cases() -> list[Case]:
    modes = (_attested, _replays, _clients, _servers, _hosts, _searches, _stored, _tools, _vectors)
    return list({case.name: case for mode in modes for case in mode()}.values())
