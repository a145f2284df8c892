"""JSON-RPC 2.0 messages, as both stand-ins read and write them."""

import json
from typing import Any, NoReturn

Json = dict[str, Any]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022


class RpcError(Exception):
    """A failure that goes on the wire as an error response."""

    def __init__(self, code: int, text: str, data: Json | None = None) -> None:
        super().__init__(text)
        self.code = code
        self.data = data

    def reply_to(self, message: object) -> Json:
        """The error response, with the request's id whenever that can be read."""
        error: Json = {"code": self.code, "message": str(self)}
        if self.data is not None:
            error["data"] = self.data
        if isinstance(message, dict) and is_id(message.get("id")):
            return {"jsonrpc": "2.0", "id": message["id"], "error": error}
        if self.code in (PARSE_ERROR, INVALID_REQUEST) and not is_notification(message):
            return {"jsonrpc": "2.0", "id": None, "error": error}
        return {"jsonrpc": "2.0", "error": error}


def is_id(value: object) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool)


def is_request(message: Json) -> bool:
    return "method" in message and "id" in message


def is_notification(message: object) -> bool:
    return isinstance(message, dict) and isinstance(message.get("method"), str) and "id" not in message


def success(request: Json, result: Json) -> Json:
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def encode(message: Json) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def decode(raw: bytes) -> object:
    try:
        return json.loads(raw.decode(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise RpcError(PARSE_ERROR, "Parse error") from error


def checked(value: object) -> Json:
    """The value, if it is one request, notification or response."""
    if isinstance(value, dict) and value.get("jsonrpc") == "2.0":
        if "method" not in value:
            if ("result" in value) != ("error" in value):
                return value
        elif isinstance(value["method"], str):
            structured = isinstance(value.get("params", {}), dict | list)
            if "id" not in value or (is_id(value["id"]) and structured):
                return value
    raise RpcError(INVALID_REQUEST, "Invalid request")
