"""A small MCP client with one chosen fault: standin_client.py FAULT URL-or-executable."""

import contextlib
import itertools
import queue
import sys
import time
from collections.abc import Iterator

from standin_client_transports import TIMEOUT, HttpTransport, SessionEnded, StdioTransport, Transport
from standin_faults import ClientFault
from standin_rpc import METHOD_NOT_FOUND, Json, RpcError, is_request, success

VERSIONS = ("2025-11-25", "2025-06-18")
MAX_PAGES = 100
SAMPLES: Json = {"string": "hello", "integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


class HandshakeFailed(Exception):
    """There is no session to carry on in."""


class Client:
    def __init__(self, transport: Transport, fault: ClientFault) -> None:
        self._transport = transport
        self._fault = fault
        self._ids = itertools.count(1)
        self.capabilities: Json = {}

    def connect(self) -> None:
        self._transport.session_id = self._transport.version = None
        info = {"name": "standin", "version": "1.0.0"}
        try:
            result = self._ask("initialize", {"protocolVersion": VERSIONS[0], "capabilities": {}, "clientInfo": info})
            if result.get("protocolVersion") not in VERSIONS:
                self._transport.version = VERSIONS[0]  # For the request that ends the session.
                raise HandshakeFailed("the server speaks another revision")
            self._transport.version = result["protocolVersion"]
            self.capabilities = result.get("capabilities", {})
            if self._fault is not ClientFault.NO_INITIALIZED:
                self._transport.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        except (OSError, RpcError) as error:
            raise HandshakeFailed(error) from error

    def request(self, method: str, params: Json) -> Json:
        try:
            return self._ask(method, params)
        except SessionEnded:
            self.connect()
            if "cursor" in params:  # A cursor does not outlive its session.
                raise
            return self._ask(method, params)

    def tools(self) -> Iterator[Json]:
        params: Json = {}
        for _ in range(MAX_PAGES):
            page = self.request("tools/list", params)
            yield from page.get("tools", [])
            if page.get("nextCursor") is None:
                return
            params = {"cursor": page["nextCursor"]}

    def _ask(self, method: str, params: Json) -> Json:
        request_id = next(self._ids)
        self._transport.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        try:
            return self._wait_for(request_id)
        except TimeoutError:
            if method != "initialize":
                cancel = {"requestId": request_id, "reason": "timed out"}
                self._transport.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": cancel})
            raise

    def _wait_for(self, request_id: int) -> Json:
        deadline = time.monotonic() + TIMEOUT
        while (left := deadline - time.monotonic()) > 0:
            try:
                message = self._transport.inbox.get(timeout=left)
            except queue.Empty:
                break
            if isinstance(message, OSError):
                raise message
            if is_request(message):
                unknown = RpcError(METHOD_NOT_FOUND, "Method not found").reply_to(message)
                self._transport.send(success(message, {}) if message["method"] == "ping" else unknown)
            elif "method" not in message and message.get("id") == request_id:
                result = message.get("result")
                if not isinstance(result, dict):
                    raise RpcError(0, f"the request failed: {message.get('error')}")
                return result
        raise TimeoutError("no response in time")


@contextlib.contextmanager
def carrying_on() -> Iterator[None]:
    try:
        yield
    except (OSError, RpcError) as error:
        print(error, file=sys.stderr)


def sample_arguments(tool: Json) -> Json:
    schema = tool.get("inputSchema", {})
    properties = schema.get("properties", {})
    return {name: SAMPLES.get(str(properties.get(name, {}).get("type")), "") for name in schema.get("required", [])}


def run(client: Client) -> None:
    client.connect()
    tools: list[Json] = []
    if "tools" in client.capabilities:
        with carrying_on():
            tools.extend(client.tools())
    if tools:
        with carrying_on():
            print(client.request("tools/call", {"name": tools[0]["name"], "arguments": sample_arguments(tools[0])}))
    with carrying_on():
        client.request("ping", {})


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    fault, target = ClientFault(sys.argv[1]), sys.argv[2]
    transport = HttpTransport(target) if target.startswith("http://") else StdioTransport(target)
    try:
        run(Client(transport, fault))
    except HandshakeFailed as error:
        sys.exit(f"could not connect: {error}")
    finally:
        transport.close()


if __name__ == "__main__":
    main()
