"""The server of `stdio_server.py` on Streamable HTTP, at 127.0.0.1. Each response is one JSON body, or none."""

import argparse
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from attestmcp import Moment, Object, Refusal, Server, ServerConfig, files
from attestmcp.data import jcs
from attestmcp.message import has_envelope
from stdio_server import Application

MAX_BODY = 32 << 20


class Endpoint(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, config: ServerConfig) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self._profile, self._end = config.profile, Server(config)
        self._written: list[Object] = []
        self._application = Application(self._end, self._written.append)
        self._turn = threading.Lock()

    def take(self, body: bytes) -> tuple[int, Object | None]:
        """The status and the body of the response (AT-904). No header has any say in them (AT-510)."""
        with self._turn:
            try:
                received = self._end.receive(body, Moment())
                self._application.take(received)
            except Refusal as refusal:
                if refusal.answer is None:
                    return 202, None
                return 200 if has_envelope(refusal.answer, self._profile) else 400, refusal.answer
            return (200, self._written.pop()) if self._written else (202, None)


class Handler(BaseHTTPRequestHandler):
    server: Endpoint

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if "Origin" in self.headers or not length.isdecimal() or int(length) > MAX_BODY:
            self.send_error(400)
            return
        status, message = self.server.take(self.rfile.read(int(length)))
        body = jcs(message) if message else b""
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--credentials", type=Path, required=True)
    parser.add_argument("--key", type=Path, required=True)
    parser.add_argument("--port", type=int, required=True)
    arguments = parser.parse_args()
    try:
        profile, credentials = files.read_credentials(arguments.credentials)
        endpoint = Endpoint(arguments.port, ServerConfig(profile, credentials, files.read_key(arguments.key)))
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
    print(f"listening on http://127.0.0.1:{endpoint.server_port}/mcp", file=sys.stderr)
    endpoint.serve_forever()


if __name__ == "__main__":
    main()
