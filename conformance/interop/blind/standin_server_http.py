"""The stand-in server's Streamable HTTP transport: JSON replies, and no standalone event stream."""

import base64
import re
import secrets
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import standin_protocol as protocol
import standin_rpc as rpc
from standin_faults import ServerFault
from standin_rpc import Json, RpcError

LOOPBACK = r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?"
NAME_FIELDS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class Refusal(RpcError):
    """A message turned away with a given HTTP status."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(rpc.INVALID_REQUEST, text)
        self.status = status


def _decoded(header: str) -> str:
    wrapped = re.fullmatch(r"=\?base64\?(.*)\?=", header)
    try:
        return base64.b64decode(wrapped[1], validate=True).decode() if wrapped else header
    except ValueError as error:
        raise RpcError(rpc.HEADER_MISMATCH, "Mcp-Name is badly encoded") from error


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, fault: ServerFault, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.fault = fault
        self.sessions: dict[str, protocol.Session] = {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def log_message(self, format: str, *args: object) -> None:
        """Keep no access log."""

    def do_POST(self) -> None:
        value: object = None
        try:
            body = self._read_body()
            self._check_caller()
            if self.headers.get_content_type() != "application/json":
                raise Refusal(415, "The body must be application/json")
            value = rpc.decode(body)
            message = rpc.checked(value)
            if protocol.looks_modern(message) or self._header("MCP-Protocol-Version") == protocol.MODERN:
                self._post_modern(message)
            else:
                self._post_legacy(message)
        except RpcError as error:
            self._refuse(error, value)

    def do_GET(self) -> None:
        self._session_request(end=False)

    def do_DELETE(self) -> None:
        self._session_request(end=True)

    def _session_request(self, *, end: bool) -> None:
        try:
            self._read_body()
            self._check_caller()
            session_id = self._header("Mcp-Session-Id")
            if session_id is not None and self._header("MCP-Protocol-Version") != protocol.MODERN:
                self._session()
                if end:
                    self.server.sessions.pop(session_id, None)
                    self._send(200)
                    return
            self._send(405, headers={"Allow": "POST, DELETE"})
        except RpcError as error:
            self._refuse(error, None)

    def _post_modern(self, message: Json) -> None:
        if "method" not in message:
            raise Refusal(400, "This revision has no responses from clients")
        if not rpc.is_request(message):
            self._accept(message)
            return
        version = protocol.declared_version(message)
        self._match("MCP-Protocol-Version", version)
        protocol.require_supported(version)
        self._match("Mcp-Method", message["method"])
        name = message["params"].get(NAME_FIELDS[message["method"]]) if message["method"] in NAME_FIELDS else None
        if isinstance(name, str):
            self._match("Mcp-Name", name, decode=self.server.fault is not ServerFault.ENCODED_NAME_NOT_DECODED)
        try:
            self._send(200, protocol.answer_modern(message, self.server.fault))
        except RpcError as error:
            self._send(404 if error.code == rpc.METHOD_NOT_FOUND else 200, error.reply_to(message))

    def _post_legacy(self, message: Json) -> None:
        initialize = rpc.is_request(message) and message["method"] == "initialize"
        if initialize and self._header("Mcp-Session-Id") is None:
            self._open_session(message)
            return
        session = self._session()
        if initialize:
            reply = Refusal(400, "The session has begun already").reply_to(message)
            if self.server.fault is ServerFault.SECOND_INITIALIZE_LOSES_ID:
                del reply["id"]
            self._send(400, reply)
        elif rpc.is_request(message):
            try:
                self._send(200, session.answer(message))
            except RpcError as error:
                self._send(200, error.reply_to(message))
        else:
            self._accept(message)

    def _open_session(self, request: Json) -> None:
        session = protocol.Session(self.server.fault)
        self._check_version_header(session)
        reply = session.answer(request)
        session_id = secrets.token_hex(16)
        self.server.sessions[session_id] = session
        self._send(200, reply, {"Mcp-Session-Id": session_id})

    def _session(self) -> protocol.Session:
        session_id = self._header("Mcp-Session-Id")
        if session_id is None:
            raise Refusal(400, "Mcp-Session-Id is required")
        session = self.server.sessions.get(session_id)
        if session is None:
            raise Refusal(404, "No such session")
        self._check_version_header(session)
        return session

    def _check_version_header(self, session: protocol.Session) -> None:
        known = self._header("MCP-Protocol-Version") in (None, session.version, *protocol.LEGACY)
        if not known and self.server.fault is not ServerFault.VERSION_HEADER_UNCHECKED:
            raise Refusal(400, "Unsupported MCP-Protocol-Version")

    def _check_caller(self) -> None:
        origin = self._header("Origin")
        if origin is not None and not re.fullmatch("https?://" + LOOPBACK, origin):
            raise Refusal(403, "Foreign Origin")
        if not re.fullmatch(LOOPBACK, self._header("Host") or ""):
            raise Refusal(403, "Foreign Host")
        if self.path.partition("?")[0] != "/mcp":
            raise Refusal(404, "The endpoint is /mcp")

    def _match(self, name: str, expected: str, *, decode: bool = False) -> None:
        value = self._header(name)
        if value is None or not value.isascii() or (_decoded(value) if decode else value) != expected:
            raise RpcError(rpc.HEADER_MISMATCH, f"{name} is missing or differs from the body")

    def _header(self, name: str) -> str | None:
        values = self.headers.get_all(name)
        return ", ".join(value.strip(" \t") for value in values) if values else None

    def _read_body(self) -> bytes:
        try:
            if (self._header("Transfer-Encoding") or "").lower() != "chunked":
                return self.rfile.read(max(0, int(self._header("Content-Length") or 0)))
            body = b""
            while (size := int(self.rfile.readline().partition(b";")[0], 16)) > 0:
                body += self.rfile.read(size)
                self.rfile.readline()
            while self.rfile.readline().strip():  # Trailers.
                pass
            return body
        except ValueError as error:
            self.close_connection = True
            raise Refusal(400, "The body's length cannot be read") from error

    def _accept(self, message: Json) -> None:
        wrong = self.server.fault is ServerFault.NOTIFICATION_GETS_200 and rpc.is_notification(message)
        self._send(200 if wrong else 202)

    def _refuse(self, error: RpcError, value: object) -> None:
        reply = error.reply_to(value)
        if isinstance(error, Refusal) and reply.get("id") is None:
            self._send(error.status)  # There is no request to answer, so the status says it all.
        else:
            self._send(error.status if isinstance(error, Refusal) else 400, reply)

    def _send(self, status: int, reply: Json | None = None, headers: dict[str, str] | None = None) -> None:
        body = b"" if reply is None else rpc.encode(reply)
        self.send_response(status)
        if body:
            self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def serve_http(fault: ServerFault, port: int) -> None:
    with Server(fault, port) as server:
        server.serve_forever()
