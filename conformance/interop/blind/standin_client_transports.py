"""The stand-in client's transports. Each puts what it receives, or a failure, in an inbox."""

import contextlib
import http.client
import io
import queue
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from standin_rpc import Json, RpcError, checked, decode, encode, is_request

TIMEOUT = 10.0
RESUME_ATTEMPTS = 3


class SessionEnded(ConnectionError):
    """The server no longer knows the session."""


class Transport:
    def __init__(self) -> None:
        self.inbox: queue.Queue[Json | OSError] = queue.Queue()
        self.session_id: str | None = None
        self.version: str | None = None

    def send(self, message: Json) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def _deliver(self, raw: bytes) -> Json:
        """Queue one message and return it; anything else is dropped."""
        try:
            message = checked(decode(raw))
        except RpcError:
            return {}
        self.inbox.put(message)
        return message


class StdioTransport(Transport):
    def __init__(self, executable: str) -> None:
        super().__init__()
        self._child = subprocess.Popen([executable], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self._child.stdout is not None
        for line in self._child.stdout:
            self._deliver(line)
        self.inbox.put(ConnectionError("the server closed its output"))

    def send(self, message: Json) -> None:
        assert self._child.stdin is not None
        self._child.stdin.write(encode(message) + b"\n")
        self._child.stdin.flush()

    def close(self) -> None:
        assert self._child.stdin is not None
        for stop in (self._child.stdin.close, self._child.terminate, self._child.kill):
            with contextlib.suppress(OSError):
                stop()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(2)
                return


@dataclass
class EventStream:
    """What has to be remembered about a stream of server-sent events in order to resume it."""

    last_id: str = ""
    retry: float = 1.0

    def read(self, response: http.client.HTTPResponse) -> Iterator[bytes]:
        data: list[str] = []
        kind, event_id = "", self.last_id
        with contextlib.suppress(OSError, http.client.HTTPException):
            for line in io.TextIOWrapper(response, encoding="utf-8-sig", errors="replace"):
                field, _, value = line.removesuffix("\n").partition(":")
                value = value.removeprefix(" ")
                if line == "\n":
                    self.last_id = event_id
                    if kind in ("", "message"):
                        yield "\n".join(data).encode()
                    data, kind = [], ""
                elif field == "data":
                    data.append(value)
                elif field == "event":
                    kind = value
                elif field == "id":
                    event_id = value
                elif field == "retry" and value.isdecimal():
                    self.retry = int(value) / 1000


class HttpTransport(Transport):
    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = urlsplit(url)
        self._awaited: Json | None = None

    def send(self, message: Json) -> None:
        if is_request(message):  # Its stream may carry requests that need an answer first.
            self._awaited = message
            threading.Thread(target=self._exchange, args=(message,), daemon=True).start()
            return
        if message.get("method") == "notifications/cancelled":
            self._awaited = None
        self._post(message).close()

    def close(self) -> None:
        if self.session_id is not None:
            with contextlib.suppress(OSError):
                self._open("DELETE", {}).close()

    def _exchange(self, request: Json) -> None:
        try:
            response = self._post(request)
            if request["method"] == "initialize" and response.status == 200:
                self.session_id = response.getheader("Mcp-Session-Id")
            if response.headers.get_content_type() == "text/event-stream":
                self._follow(response, request)
            elif self._deliver(response.read()).get("id") != request["id"]:
                raise ConnectionError(f"HTTP {response.status} without a response")
        except (OSError, http.client.HTTPException) as error:
            if self._awaited is request:
                self.inbox.put(error if isinstance(error, OSError) else ConnectionError(error))

    def _follow(self, response: http.client.HTTPResponse, request: Json) -> None:
        stream = EventStream()
        for attempts_left in range(RESUME_ATTEMPTS, -1, -1):
            for data in stream.read(response):
                message = self._deliver(data)
                if "method" not in message and message.get("id") == request["id"]:
                    return
            if not (attempts_left and stream.last_id and self._awaited is request):
                break
            time.sleep(stream.retry)
            response = self._open("GET", {"Accept": "text/event-stream", "Last-Event-ID": stream.last_id})
            if response.status != 200:
                break
        raise TimeoutError("the stream ended without a response")

    def _post(self, message: Json) -> http.client.HTTPResponse:
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        return self._open("POST", headers, encode(message))

    def _open(self, verb: str, headers: dict[str, str], body: bytes | None = None) -> http.client.HTTPResponse:
        if self.session_id is not None:
            headers["Mcp-Session-Id"] = self.session_id
        if self.version is not None:
            headers["MCP-Protocol-Version"] = self.version
        connection = http.client.HTTPConnection(self._url.netloc, timeout=2 * TIMEOUT)
        try:
            connection.request(verb, self._url._replace(scheme="", netloc="").geturl() or "/", body, headers)
            response = connection.getresponse()
        except http.client.HTTPException as error:
            raise ConnectionError(error) from error
        if response.status == 404 and "Mcp-Session-Id" in headers:
            raise SessionEnded("the session has ended")
        return response
