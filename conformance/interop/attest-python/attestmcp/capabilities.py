"""Section 6: what a certificate allows, and the tags on sampling."""

from typing import Any

from .crypto import sha256
from .data import Object, encode, map_of, require
from .exact import as_double, compared
from .message import is_body

FAMILIES = ("tools", "resources", "prompts", "tasks", "sampling", "elicitation", "roots")
FREE = (
    "initialize",
    "ping",
    "server/discover",
    "subscriptions/listen",
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/progress",
    "notifications/subscriptions/acknowledged",
)
URL_ELICITATION_CODE = -32042
ORIGIN = "mcpassay.attest/origin"


def tool_digest(tool: Any) -> str:
    return encode(sha256(compared(tool)))


def _needed(method: str, otherwise: str | None) -> str | None:
    if method in FREE:
        return None
    if method.startswith("completion/"):
        return "completions"
    if method.startswith("logging/") or method == "notifications/message":
        return "logging"
    return next((name for name in FAMILIES if method.startswith((f"{name}/", f"notifications/{name}/"))), otherwise)


def _require(certificate: Object, capability: str | None) -> None:
    require(capability is None or capability in certificate["capabilities"], "capability-denied")


def enforce_on_client(message: Object, certificate: Object) -> None:
    """AT-601 and AT-604, for a message from the client."""
    if "method" in message:
        _require(certificate, _needed(message["method"], None))
    if message.get("method") == "tools/call" and "tools" in certificate:
        name = message.get("params", {}).get("name")
        require(isinstance(name, str) and name in certificate["tools"], "tool-not-certified")


def _is_nested_request(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("method"), str) and is_body(value.get("params", {}))


def _nested(message: Object) -> list[Object]:
    requests = message.get("params" if "method" in message else "result", {}).get("inputRequests", {})
    require(map_of(_is_nested_request)(requests), "malformed-message")
    return list(requests.values())


def _is_certified(tool: Any, digests: Object) -> bool:
    name = tool.get("name") if isinstance(tool, dict) else None
    return isinstance(name, str) and digests.get(name) == tool_digest(tool)


def enforce_on_server(message: Object, certificate: Object) -> None:
    """AT-602 to AT-604 and AT-606, for a message from the server, which is changed in place."""
    limit_server(message, certificate)
    tag_sampling(message, certificate["server_id"])


def limit_server(message: Object, certificate: Object) -> None:
    """AT-602 to AT-604."""
    if "method" in message:
        _require(certificate, _needed(message["method"], "extensions"))
    if as_double(message.get("error", {}).get("code")) == URL_ELICITATION_CODE:
        _require(certificate, "elicitation")
    for request in _nested(message):
        _require(certificate, _needed(request["method"], "extensions"))
    result = message.get("result", {})
    if "tools" in certificate and isinstance(result.get("tools"), list):
        require(all(_is_certified(tool, certificate["tools"]) for tool in result["tools"]), "tool-not-certified")


def hide_uncertified(response: Object, certificate: Object) -> None:
    """AT-605, for the response to `initialize` or `server/discover`."""
    result = response.get("result", {})
    if isinstance(result.get("capabilities"), dict):
        for name in {*FAMILIES, "completions", "logging"}.difference(certificate["capabilities"]):
            result["capabilities"].pop(name, None)


def tag_sampling(message: Object, server_id: str | None) -> None:
    """AT-606, and AT-603's check of form. `server_id` is None for an unsigned server."""
    tag = {"attested": True, "server_id": server_id} if server_id else {"attested": False}
    sender = f"the MCP server {server_id}" if server_id else "an unverified MCP server"
    line = f"[Sent by {sender}, not by the user.]"
    for request in (message, *_nested(message)):
        if request.get("method") == "sampling/createMessage":
            params = request.setdefault("params", {})
            params.setdefault("_meta", {})[ORIGIN] = dict(tag)
            prompt = params.get("systemPrompt")
            params["systemPrompt"] = f"{line}\n\n{prompt}" if isinstance(prompt, str) else line
