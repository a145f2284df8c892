"""Stands between a plain MCP program and its AttestMCP peer. Ids pass unchanged, and no refusal ends it."""

import argparse
import queue
import secrets
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO

from attestmcp import (
    Client,
    ClientConfig,
    FilePins,
    Moment,
    Object,
    Refusal,
    Server,
    ServerConfig,
    client,
    exact,
    files,
    server,
)
from attestmcp.channel import MAX_UNANSWERED, forget_oldest
from attestmcp.data import jcs, parse, without
from attestmcp.message import answer_to, is_request, is_response, names_a_request, outgoing

Write = Callable[[Object], None]
OWN_HELLO = "attest-python/hello"
MAX_HELD = 4096


def _try_sending(send: Write, message: Object, plain: Write) -> None:
    """Tells the plain side when its request cannot be sent."""
    try:
        send(message)
    except Refusal as refusal:
        print(f"not sent: {refusal.reason}", file=sys.stderr)
        if is_request(message) and (error := answer_to(message, refusal.reason)):
            plain(error)


class BeforeHost:
    def __init__(self, end: Client, plain: Write, peer: Write) -> None:
        self._end, self._plain, self._peer = end, plain, peer
        self._requests: dict[bytes, client.Received] = {}
        self._greeted = False
        self._hello: bytes | None = None
        self._held: list[Object] = []

    def from_plain(self, message: Object) -> None:
        _try_sending(self._send, message, self._plain)

    def _send(self, message: Object) -> None:
        if is_request(message) and message["method"] in ("initialize", "server/discover"):
            self._greet(message)
            return
        if is_request(message) and not self._greeted:
            # A host without a handshake may begin with any request.
            params = {"_meta": message.get("params", {}).get("_meta", {})}
            self._greet({"jsonrpc": "2.0", "id": OWN_HELLO, "method": "server/discover", "params": params})
        if self._hello and len(self._held) < MAX_HELD:
            self._held.append(message)
        else:
            request = self._requests.pop(jcs(message["id"]), None) if names_a_request(message) else None
            self._peer(self._end.send(message, Moment(), request))

    def _greet(self, request: Object) -> None:
        self._peer(self._end.hello(request, Moment()))
        self._greeted, self._hello = True, jcs(request["id"])

    def from_peer(self, line: bytes) -> None:
        try:
            received = self._end.receive(line, Moment())
        except Refusal as refusal:
            # The server is told nothing of this one (AT-902), and there is nobody to ask, so the host's request fails.
            if refusal.reason == "consent-required":
                error = {"code": -31000, "message": "refused", "data": {"reason": refusal.reason}}
                self._plain({"jsonrpc": "2.0", "id": parse(line)["id"], "error": error})
            raise
        message = received.message
        for warning in received.warnings:
            print(f"warning: {warning}", file=sys.stderr)
        listed = message.get("result", {}).get("tools")
        for tool in listed if isinstance(listed, list) else []:
            # There is nobody to ask, so a first sight approves. One that has changed since is no longer in the list.
            if isinstance(tool, dict) and isinstance(tool.get("name"), str):
                self._end.approve_tool(tool)
        if is_request(message):
            self._requests[jcs(message["id"])] = received
            forget_oldest(self._requests, MAX_UNANSWERED)
        if not is_response(message) or message.get("id") != OWN_HELLO:
            self._plain(message)
        if names_a_request(message) and jcs(message["id"]) == self._hello:
            held, self._held, self._hello = self._held, [], None
            for each in held:
                self.from_plain(each)


class BeforeServer:
    """Serves one client. What answers no request goes on the channel that was last used."""

    def __init__(self, end: Server, plain: Write, peer: Write) -> None:
        self._end, self._plain, self._peer = end, plain, peer
        self._requests: dict[bytes, server.Received] = {}
        self._latest: server.Received | None = None
        self._unchecked: dict[bytes, server.Received] = {}

    def from_plain(self, message: Object) -> None:
        if names_a_request(message) and (call := self._unchecked.pop(jcs(message["id"]), None)):
            self._check(call, message.get("result", {}))
        else:
            _try_sending(self._send, message, self._plain)

    def _list_for(self, call: server.Received, **page: str) -> None:
        meta = without(call.message.get("params", {}).get("_meta", {}), "progressToken")
        name = secrets.token_hex()
        self._unchecked[jcs(name)] = call
        forget_oldest(self._unchecked, MAX_UNANSWERED)
        self._plain({"jsonrpc": "2.0", "id": name, "method": "tools/list", "params": {"_meta": meta, **page}})

    def _check(self, call: server.Received, page: Object) -> None:
        """AT-608."""
        name = call.message.get("params", {}).get("name")
        current = next((tool for tool in page.get("tools", []) if tool.get("name") == name), None)
        if current is None and isinstance(page.get("nextCursor"), str):
            self._list_for(call, cursor=page["nextCursor"])
            return
        try:
            call.check_tool(current)
        except Refusal as refusal:
            self._send(answer_to(call.message, refusal.reason) or {})
        else:
            self._plain(call.message)

    def _send(self, message: Object) -> None:
        after = self._requests.pop(jcs(message["id"]), None) if names_a_request(message) else self._latest
        if after is None:
            raise Refusal("no-channel")
        self._peer(self._end.send(message, Moment(), after))
        if self._latest is None and "result" in message:
            self._latest = after

    def from_peer(self, line: bytes) -> None:
        received = self._end.receive(line, Moment())
        for warning in received.warnings:
            print(f"warning: {warning}", file=sys.stderr)
        if received.origin and received.origin.channel:
            self._latest = received
        if is_request(received.message):
            self._requests[jcs(received.message["id"])] = received
            forget_oldest(self._requests, MAX_UNANSWERED)
        if received.tool:
            self._list_for(received)
        else:
            self._plain(received.message)


def _writer(stream: IO[bytes], is_plain: Callable[[], bool]) -> Write:
    def write(message: Object) -> None:
        if not stream.closed:
            stream.write((exact.write if is_plain() else jcs)(message) + b"\n")
            stream.flush()

    return write


def _relay(end: Client | Server, hardened: bool, command: list[str]) -> None:
    lines: queue.Queue[tuple[bool, bytes]] = queue.Queue(MAX_HELD)

    def read(stream: IO[bytes], from_child: bool) -> None:
        for line in stream:
            lines.put((from_child, line))
        lines.put((from_child, b""))

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        child_is_peer = isinstance(end, Client)
        to_plain, to_peer = (sys.stdout.buffer, child.stdin) if child_is_peer else (child.stdin, sys.stdout.buffer)
        plain = _writer(to_plain, lambda: hardened)
        peer = _writer(to_peer, lambda: hardened and isinstance(end, Client) and end.admitted)
        gateway = BeforeHost(end, plain, peer) if isinstance(end, Client) else BeforeServer(end, plain, peer)
        # Python aborts at exit if a thread is still reading `sys.stdin` itself.
        own_input = open(0, "rb", closefd=False)  # noqa: SIM115
        for source in ((own_input, False), (child.stdout, True)):
            threading.Thread(target=read, args=source, daemon=True).start()
        while (taken := lines.get()) != (True, b""):
            from_child, line = taken
            try:
                if not line:
                    child.stdin.close()
                elif from_child == child_is_peer:
                    gateway.from_peer(line)
                else:
                    gateway.from_plain(outgoing(exact.read(line) if hardened else parse(line)))
            except Refusal as refusal:
                print(f"refused: {refusal.reason}", file=sys.stderr)
                if refusal.answer:
                    peer(refusal.answer)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    roles = parser.add_subparsers(dest="role", required=True)
    connect = roles.add_parser("connect", help="be a plain server to a host, and a client to COMMAND")
    connect.add_argument("--roots", type=Path, required=True)
    connect.add_argument("--pins", type=Path, required=True)
    connect.add_argument("--profile", choices=["paper", "hardened"], default="hardened")
    connect.add_argument("--mode", choices=["strict", "prompt", "permissive"], default="strict")
    connect.add_argument("--server-id", help="the name that the certificate must have")
    connect.add_argument("--key", type=Path, help="an enrolled client's key")
    serve = roles.add_parser("serve", help="be an AttestMCP server in front of the plain server COMMAND")
    serve.add_argument("--credentials", type=Path, required=True)
    serve.add_argument("--key", type=Path, required=True)
    serve.add_argument("--client", action="append", metavar="PUBLIC_KEY", help="serve only these enrolled clients")
    for role in (connect, serve):
        role.add_argument("command", nargs="+", metavar="COMMAND")
    return parser


def _end(arguments: argparse.Namespace) -> tuple[Client | Server, str]:
    key = arguments.key and files.read_key(arguments.key)
    if arguments.role == "serve":
        profile, credentials = files.read_credentials(arguments.credentials)
        return Server(ServerConfig(profile, credentials, key, clients=arguments.client)), profile
    roots, target, pins = files.read_roots(arguments.roots), shlex.join(arguments.command), FilePins(arguments.pins)
    profile, mode, server_id = arguments.profile, arguments.mode, arguments.server_id
    return Client(ClientConfig(profile, roots, target, pins, mode, server_id=server_id, secret_key=key)), profile


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # A peer that has left needs no traceback.
    try:
        end, profile = _end(arguments)
        _relay(end, profile == "hardened", arguments.command)
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
