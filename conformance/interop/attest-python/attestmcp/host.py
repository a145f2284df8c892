"""Section 8: isolation between the servers of one context, and tools that change."""

from collections import Counter

from .capabilities import tool_digest
from .data import Object, require, without
from .exact import compared
from .message import is_response, outgoing

CONTENT_METHODS = ("tools/call", "resources/read", "prompts/get", "completion/complete")


class Host:
    """Servers are named by their targets. Cached lists (AT-805, AT-806) are the caller's job."""

    def __init__(self, isolation: str = "user-prompted") -> None:
        self._isolation = isolation
        self._taint: set[str] = set()
        self._consents: Counter[bytes] = Counter()
        self._approved: dict[tuple[str, str], str] = {}

    def taint(self, server: str) -> None:
        self._taint.add(server)

    def _flow(self, server: str, message: Object) -> bytes:
        """What a consent names (AT-802)."""
        content = message.get("result") if is_response(message) else without(message.get("params", {}), "_meta")
        return compared([sorted(self._taint - {server}), server, message.get("method"), content])

    def consent(self, server: str, message: Object) -> None:
        self._consents[self._flow(server, outgoing(message))] += 1

    def check_send(self, server: str, message: Object) -> None:
        """AT-801. Of responses, pass only the answers to sampling."""
        message = outgoing(message)
        has_content = is_response(message) or message["method"] in CONTENT_METHODS
        if self._isolation != "none" and has_content and self._taint - {server}:
            require(self._isolation == "user-prompted", "flow-denied")
            flow = self._flow(server, message)
            require(self._consents[flow], "consent-required")
            self._consents -= Counter([flow])

    def approve_tool(self, server: str, tool: Object) -> None:
        self._approved[server, tool["name"]] = tool_digest(tool)

    def check_tool(self, server: str, tool: Object) -> None:
        """AT-804."""
        require(self._approved.get((server, tool["name"])) in (None, tool_digest(tool)), "tool-changed")
