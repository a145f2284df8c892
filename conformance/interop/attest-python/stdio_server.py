"""An MCP server of both eras that speaks AttestMCP on standard input and output."""

import argparse
import secrets
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from attestmcp import Moment, Object, Refusal, Server, ServerConfig, files
from attestmcp.data import jcs
from attestmcp.message import answer_to, is_request, is_response
from attestmcp.server import Received

WITH_HANDSHAKE, WITHOUT_HANDSHAKE = "2025-11-25", "2026-07-28"
TAKES_TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS: list[Object] = [
    {"name": "echo", "description": "Returns the text.", "inputSchema": TAKES_TEXT},
    {"name": "ask_model", "description": "Returns what the host's model says to the text.", "inputSchema": TAKES_TEXT},
]
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


def _write(message: Object) -> None:
    sys.stdout.buffer.write(jcs(message) + b"\n")
    sys.stdout.buffer.flush()


def _at(value: object, *names: str) -> object:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _has_no_handshake(request: Received) -> bool:
    return _at(request.message, "params", "_meta", "io.modelcontextprotocol/protocolVersion") == WITHOUT_HANDSHAKE


def _tool_result(text: object) -> Object:
    if not isinstance(text, str):
        return {"content": [{"type": "text", "text": "No text was given."}], "isError": True}
    return {"content": [{"type": "text", "text": text}]}


class Application:
    def __init__(self, server: Server, write: Callable[[Object], None]) -> None:
        self._server, self._write = server, write
        self._calls_awaiting_model: dict[str, Received] = {}

    def _send(self, members: Object, after: Received) -> None:
        self._write(self._server.send({"jsonrpc": "2.0", **members}, Moment(), after))

    def _succeed(self, request: Received, result: Object) -> None:
        kind = {"resultType": "complete"} if _has_no_handshake(request) else {}
        self._send({"id": request.message["id"], "result": kind | result}, request)

    def _fail(self, request: Received, code: int, text: str) -> None:
        self._send({"id": request.message["id"], "error": {"code": code, "message": text}}, request)

    def take(self, received: Received) -> None:
        message = received.message
        for warning in received.warnings:
            print(f"warning: {warning}", file=sys.stderr)
        if is_request(message):
            self._answer(received)
        elif is_response(message) and (call := self._calls_awaiting_model.pop(message.get("id", ""), None)):
            self._succeed(call, _tool_result(_at(message, "result", "content", "text")))

    def _answer(self, request: Received) -> None:
        offer: Object = {"capabilities": {"tools": {}}}
        match request.message["method"]:
            case "initialize":
                info = {"name": "attest-python", "version": "1"}
                self._succeed(request, {**offer, "protocolVersion": WITH_HANDSHAKE, "serverInfo": info})
            case "server/discover":
                self._succeed(request, {**offer, "supportedVersions": [WITHOUT_HANDSHAKE], **UNCACHED})
            case "ping":
                self._succeed(request, {})
            case "tools/list":
                self._succeed(request, {"tools": TOOLS, **(UNCACHED if _has_no_handshake(request) else {})})
            case "tools/call":
                self._call(request, request.message.get("params", {}))
            case _:
                self._fail(request, -32601, "Unknown method")

    def _call(self, call: Received, params: Object) -> None:
        try:
            call.check_tool(next((tool for tool in TOOLS if tool["name"] == params.get("name")), None))
        except Refusal as refusal:
            self._send(answer_to(call.message, refusal.reason) or {}, call)
            return
        text = _at(params, "arguments", "text")
        if params.get("name") not in ("echo", "ask_model"):
            self._fail(call, -32602, "Unknown tool")
        elif params["name"] == "echo" or not isinstance(text, str):
            self._succeed(call, _tool_result(text))
        elif "inputResponses" in params:
            self._succeed(call, _tool_result(_at(params, "inputResponses", "model", "content", "text")))
        else:
            self._ask_model(call, text)

    def _ask_model(self, call: Received, text: str) -> None:
        token = secrets.token_hex(8)
        messages = [{"role": "user", "content": {"type": "text", "text": text}}]
        request = {"method": "sampling/createMessage", "params": {"messages": messages, "maxTokens": 100}}
        if _has_no_handshake(call):
            asked = {"resultType": "input_required", "inputRequests": {"model": request}, "requestState": token}
            self._succeed(call, asked)
        else:
            self._calls_awaiting_model[token] = call
            self._send({"id": token, **request}, call)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--credentials", type=Path, required=True)
    parser.add_argument("--key", type=Path, required=True)
    parser.add_argument("--client", action="append", metavar="PUBLIC_KEY", help="serve only these enrolled clients")
    arguments = parser.parse_args()
    try:
        profile, credentials = files.read_credentials(arguments.credentials)
        server = Server(ServerConfig(profile, credentials, files.read_key(arguments.key), clients=arguments.client))
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # A client that has left needs no traceback.
    application = Application(server, _write)
    for line in sys.stdin.buffer:
        try:
            application.take(server.receive(line, Moment()))
        except Refusal as refusal:
            print(f"refused: {refusal.reason}", file=sys.stderr)
            if refusal.answer:
                _write(refusal.answer)


if __name__ == "__main__":
    main()
