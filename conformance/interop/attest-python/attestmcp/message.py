"""Sections 3 and 9: the form of a message, its carrier, and refusals."""

from typing import Any

from . import exact
from .data import Object, Refusal, parse, require, strict_copy

HELLO = "mcpassay.attest/hello"
ENVELOPE = "mcpassay.attest/envelope"
DATA = "mcpassay.attest/data"
EMPTY = "mcpassay.attest/empty"
PAPER_ENVELOPE = "mcpsec"
NOTICE = "notifications/attest/refused"
REFUSAL_CODE = -31000


def is_request(message: Object) -> bool:
    return "method" in message and "id" in message


def is_call(message: Object) -> bool:
    return is_request(message) and message["method"] == "tools/call"


def is_response(message: Object) -> bool:
    return "method" not in message


def names_a_request(message: Object) -> bool:
    return is_response(message) and message.get("id") is not None


def is_body(value: Any) -> bool:
    """Whether this will do as `params` or `result`."""
    return isinstance(value, dict) and isinstance(value.get("_meta", {}), dict)


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict) or len(value.keys() & {"method", "result", "error"}) != 1:
        return False
    has_id = type(value.get("id")) in (str, int, float)
    if "method" in value:
        return isinstance(value["method"], str) and (has_id or "id" not in value) and is_body(value.get("params", {}))
    if "result" in value:
        return has_id and is_body(value["result"])
    return isinstance(value["error"], dict) and (has_id or value.get("id") is None)


def _checked(value: Any) -> Object:
    require(_is_message(value), "malformed-message")
    message: Object = value
    return message


def outgoing(value: Any) -> Object:
    """A copy of the application's message that meets AT-101, AT-102 and AT-301."""
    return _checked(strict_copy(value))


def incoming(text: bytes, profile: str) -> Object:
    """AT-101, AT-102, AT-301, AT-105 and AT-903."""
    message = _checked(parse(text))
    if HELLO in carrier(message) or has_envelope(message, profile):
        require(profile == "paper" or exact.is_well_formed(message), "malformed-json")
    elif message.get("method") == NOTICE or message.get("error", {}).get("code") == REFUSAL_CODE:
        raise Refusal("peer-refused")
    return message


def _place(message: Object) -> tuple[str, str]:
    if "error" in message:
        return "error", "data"
    return "params" if "method" in message else "result", "_meta"


def carrier(message: Object) -> Object:
    """The carrier itself or, if there is none, an empty object."""
    body, name = _place(message)
    found = message.get(body, {}).get(name)
    return found if isinstance(found, dict) else {}


def has_envelope(message: Object, profile: str) -> bool:
    return PAPER_ENVELOPE in message if profile == "paper" else ENVELOPE in carrier(message)


def attach(message: Object, profile: str, member: str, value: Object) -> None:
    """AT-302."""
    message.pop(PAPER_ENVELOPE, None)
    for reserved in (HELLO, ENVELOPE, DATA, EMPTY):
        carrier(message).pop(reserved, None)
    if member == PAPER_ENVELOPE:
        message[member] = value
        return
    body, name = _place(message)
    if profile == "hardened":
        require(exact.is_well_formed(message), "malformed-json")
        if message.get(body, {}).get(name) == {}:
            message[body][name] = {EMPTY: name}
        elif body == "params" and message.get(body) == {}:
            message[body][name] = {EMPTY: body}
    holder = message.setdefault(body, {})
    if not isinstance(holder.setdefault(name, {}), dict):
        holder[name] = {DATA: holder[name]}
    holder[name][member] = value
    strict_copy(message)  # The addition may have made it too deep.


def detach(message: Object, profile: str, member: str) -> None:
    """AT-303."""
    if member == PAPER_ENVELOPE:
        del message[member]
        return
    body, name = _place(message)
    rest = carrier(message)
    del rest[member]
    kept = rest.pop(EMPTY, None) if profile == "hardened" else None
    if body == "error" and DATA in rest:
        message[body][name] = rest[DATA]
    elif not rest and kept != name:
        del message[body][name]
        if body == "params" and not message[body] and kept != body:
            del message[body]


def answer_to(message: Object | None, reason: str) -> Object | None:
    """AT-901 and AT-902, before any envelope. `message` is None for a text that is no message."""
    if reason in ("consent-required", "peer-refused"):
        return None
    if message is None or not is_request(message):
        return {"jsonrpc": "2.0", "method": NOTICE, "params": {"reason": reason}}
    error = {"code": REFUSAL_CODE, "message": "refused", "data": {"reason": reason}}
    return {"jsonrpc": "2.0", "id": message["id"], "error": error}
