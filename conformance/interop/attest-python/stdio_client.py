"""Starts an AttestMCP server, calls one tool and prints the response. Exits with 1 at the first refusal."""

import argparse
import itertools
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import IO

from attestmcp import Client, ClientConfig, FilePins, Moment, Object, Refusal, exact, files
from attestmcp.data import jcs, parse
from attestmcp.message import is_request, is_response

WITH_HANDSHAKE, WITHOUT_HANDSHAKE = "2025-11-25", "2026-07-28"
INFO = {"name": "attest-python", "version": "1"}
CAPABILITIES: Object = {"elicitation": {"form": {}}}
META = {
    "io.modelcontextprotocol/protocolVersion": WITHOUT_HANDSHAKE,
    "io.modelcontextprotocol/clientInfo": INFO,
    "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
}
MAX_ROUNDS = 10


class Session:
    def __init__(self, client: Client, to_server: IO[bytes], from_server: IO[bytes], form: Object | None) -> None:
        self._client = client
        self._to_server = to_server
        self._from_server = from_server
        self._elicited: Object = {"action": "decline"} if form is None else {"action": "accept", "content": form}
        self._ids = itertools.count(1)
        self._meta: Object = {}

    def _write(self, message: Object) -> None:
        self._to_server.write(jcs(message) + b"\n")
        self._to_server.flush()

    def _request(self, method: str, params: Object, hello: bool = False) -> Object:
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self._write(self._client.hello(request, Moment()) if hello else self._client.send(request, Moment()))
        for line in self._from_server:
            message = self._take(line)
            if is_response(message) and message.get("id") == request["id"]:
                return message
        raise ConnectionError(f"the server ended before it answered {method}")

    def _take(self, line: bytes) -> Object:
        try:
            received = self._client.receive(line, Moment())
        except Refusal as refusal:
            if refusal.answer:
                self._write(refusal.answer)
            refusal.add_note(f"in {line[:300]!r}")
            raise
        message = received.message
        for warning in received.warnings:
            print(f"warning: {warning}", file=sys.stderr)
        if is_request(message):
            result = {"ping": {}, "elicitation/create": self._elicited}.get(message["method"])
            body = {"error": {"code": -32601, "message": "Unknown method"}} if result is None else {"result": result}
            self._write(self._client.send({"jsonrpc": "2.0", "id": message["id"], **body}, Moment(), received))
        return message

    def open(self, revision: str) -> None:
        """A server that knows no `server/discover` gets the handshake, after its signed error (AT-409)."""
        if revision == WITHOUT_HANDSHAKE and "result" in self._request("server/discover", {"_meta": META}, hello=True):
            self._meta = META
            return
        offer = {"protocolVersion": WITH_HANDSHAKE, "capabilities": CAPABILITIES, "clientInfo": INFO}
        if "error" in self._request("initialize", offer, hello=True):
            raise ConnectionError("the server answered initialize with an error")
        self._write(self._client.send({"jsonrpc": "2.0", "method": "notifications/initialized"}, Moment()))

    def call(self, tool: str, arguments: Object) -> Object:
        call = {"name": tool, "arguments": arguments, "_meta": {**self._meta, "progressToken": "call"}}
        retry: Object = {}
        for _ in range(MAX_ROUNDS):
            response = self._request("tools/call", call | retry)
            result = response.get("result", {})
            if result.get("resultType") != "input_required":
                return response
            asked = result.get("inputRequests", {})
            if any(request["method"] != "elicitation/create" for request in asked.values()):
                raise ConnectionError("the server asked for more than elicitation, which is all that was declared")
            retry = {"inputResponses": dict.fromkeys(asked, self._elicited)}
            if "requestState" in result:
                retry["requestState"] = result["requestState"]
        raise ConnectionError(f"the server still wants input after {MAX_ROUNDS} rounds")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--roots", type=Path, required=True)
    parser.add_argument("--pins", type=Path, required=True)
    parser.add_argument("--server-id", help="the name that the certificate must have")
    parser.add_argument("--key", type=Path, help="an enrolled client's key")
    parser.add_argument("--profile", choices=["paper", "hardened"], default="hardened")
    parser.add_argument("--revision", choices=[WITH_HANDSHAKE, WITHOUT_HANDSHAKE], default=WITHOUT_HANDSHAKE)
    parser.add_argument("--tool", required=True)
    parser.add_argument("--arguments", default="{}", metavar="JSON")
    parser.add_argument("--form", type=json.loads, metavar="JSON", help="the answer to any elicitation")
    parser.add_argument("command", nargs="+", help="the server, after --")
    return parser


def _run(arguments: argparse.Namespace) -> Object:
    roots, key = files.read_roots(arguments.roots), arguments.key and files.read_key(arguments.key)
    target, pins = shlex.join(arguments.command), FilePins(arguments.pins)
    client = Client(ClientConfig(arguments.profile, roots, target, pins, server_id=arguments.server_id, secret_key=key))
    with subprocess.Popen(arguments.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        session = Session(client, server.stdin, server.stdout, arguments.form)
        session.open(arguments.revision)
        read = exact.read if arguments.profile == "hardened" else parse
        return session.call(arguments.tool, read(arguments.arguments.encode()))


def main() -> None:
    parser = _parser()
    try:
        arguments = parser.parse_args()
        write = exact.write if arguments.profile == "hardened" else jcs
        sys.stdout.buffer.write(write(_run(arguments)) + b"\n")
    except Refusal as refusal:
        details = [f"({refusal.__cause__})"] if refusal.__cause__ else getattr(refusal, "__notes__", [])
        parser.exit(1, f"refused: {refusal.reason} {' '.join(details)}\n")
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
