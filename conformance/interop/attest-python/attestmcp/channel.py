"""Section 5: one end of a channel, and the keys that section 4 gives it."""

import hmac
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from .capabilities import tool_digest
from .crypto import hkdf, label, mac, sha256
from .data import Object, Refusal, bytes_of, decode, encode, is_integer, is_name, jcs, object_of, require
from .exact import compared
from .message import ENVELOPE, PAPER_ENVELOPE, answer_to, attach, carrier, detach, is_call, is_request, names_a_request

HELLO_METHODS = ("initialize", "server/discover", "ping")
IN_HELLO = {"paper": "paper", "hardened": "hardened/2"}
WINDOW = 1000
MAX_AGE = 30
MAX_UNANSWERED = 4096

Key = TypeVar("Key")
Origin = TypeVar("Origin")


@dataclass(frozen=True)
class Moment:
    """The time of one call, and all the randomness that it may use. Make a new one for each call."""

    now: int = field(default_factory=lambda: int(time.time()))
    random: bytes = field(default_factory=lambda: secrets.token_bytes(32), repr=False)


@dataclass(frozen=True)
class Accepted(Generic[Origin]):
    """A message for the application. `origin`, and the `seq` of a request, are the way back to its sender."""

    message: Object
    warnings: list[str]
    origin: Origin
    seq: int | None = None
    tool: str | None = None

    def check_tool(self, current: Object | None) -> None:
        """AT-608. A server asks this just before it runs a call, with the tool as it would now list it."""
        require(self.tool is None or (current is not None and tool_digest(current) == self.tool), "tool-changed")


def forget_oldest(entries: dict[Key, Any], keep: int) -> None:
    while len(entries) > keep:
        del entries[next(iter(entries))]


def require_profile(hello: Any, profile: str) -> None:
    require(isinstance(hello, dict) and isinstance(hello.get("profile"), str), "malformed-hello")
    require(hello["profile"] == IN_HELLO[profile], "profile-mismatch")


def exchange_of(profile: str, request: bytes, unsigned_response: Object) -> bytes:
    return label(profile, "server-hello") + sha256(request) + jcs(unsigned_response)


def _is_seq(value: Any) -> bool:
    return is_integer(value) and value >= 1


def envelope_of(message: Object, profile: str) -> Object:
    """The envelope of a message that has one, if it is well formed (AT-502)."""
    members = {"channel": bytes_of(16), "hmac": bytes_of(32)}
    envelope: Object = message[PAPER_ENVELOPE] if profile == "paper" else carrier(message)[ENVELOPE]
    if profile == "paper":
        members |= {"server_id": is_name, "timestamp": is_integer, "nonce": bytes_of(32)}
    else:
        members |= {"seq": _is_seq, "request": _is_seq} if names_a_request(message) else {"seq": _is_seq}
    optional = {"tool": bytes_of(32)} if profile == "hardened" and is_call(message) else {}
    require(object_of(members, optional)(envelope), "malformed-envelope")
    return envelope


class Channel:
    def __init__(self, profile: str, role: str, server_id: str, exchange: bytes, shared: bytes, window: int) -> None:
        okm = hkdf(sha256(exchange), shared, label(profile, "keys"), 80)
        to_server, to_client = okm[:32], okm[32:64]
        self.id = encode(okm[64:])
        self._own_key, self._peer_key = (to_server, to_client) if role == "client" else (to_client, to_server)
        self._member = PAPER_ENVELOPE if profile == "paper" else ENVELOPE
        self._profile = profile
        self._server_id = server_id
        self._window = window
        self._sent = 0
        self._unanswered: dict[int, bytes] = {}
        self._high = 0
        self._seen = 0  # Bit n stands for the seq `_high - n`.
        self.owes_gap = False

    def seal(self, message: Object, answered: int | None, moment: Moment, tool: str | None = None) -> Object:
        """Adds the envelope. `answered` is the seq of the request, if the message is a response."""
        envelope: Object = {"channel": self.id}
        if self._member == PAPER_ENVELOPE:
            envelope |= {"server_id": self._server_id, "timestamp": moment.now, "nonce": encode(moment.random)}
        else:
            envelope["seq"] = self._sent + 1
            if names_a_request(message):
                require(answered, "unexpected-response")
                envelope["request"] = answered
            if tool:
                envelope["tool"] = tool
        attach(message, self._profile, self._member, envelope)
        envelope["hmac"] = encode(mac(self._own_key, jcs(message)))
        self._sent += 1
        if self._member == ENVELOPE and is_request(message):
            self._unanswered[self._sent] = compared(message["id"])
            forget_oldest(self._unanswered, MAX_UNANSWERED)
        return message

    def open(self, message: Object, envelope: Object, now: int) -> None:
        """AT-503, AT-504 and AT-506 to AT-508. Takes the envelope out of the message."""
        claimed = decode(envelope.pop("hmac"))
        require(hmac.compare_digest(claimed, mac(self._peer_key, jcs(message))), "bad-mac")
        if self._member == PAPER_ENVELOPE:
            require(envelope["server_id"] == self._server_id, "identity-mismatch")
            require(abs(envelope["timestamp"] - now) <= MAX_AGE, "stale-timestamp")
        else:
            self._record(envelope["seq"])
            if "request" in envelope:
                require(self._unanswered.get(envelope["request"]) == compared(message["id"]), "unexpected-response")
                del self._unanswered[envelope["request"]]
        detach(message, self._profile, self._member)

    def _record(self, seq: int) -> None:
        require(seq + self._window > self._high, "below-window")
        if seq > self._high:
            self.owes_gap |= seq > self._high + 1
            self._seen = (self._seen << min(seq - self._high, self._window)) % (1 << self._window)
            self._high = seq
        bit = 1 << (self._high - seq)
        require(not self._seen & bit, "replayed")
        self._seen |= bit

    def accept(self, message: Object, seq: int | None, enforce: Callable[[], None], moment: Moment) -> list[str]:
        """Runs the checks of section 6, whose refusals alone get an envelope (AT-901), and returns the warnings."""
        try:
            enforce()
        except Refusal as refusal:
            if is_request(message) and (answer := answer_to(message, refusal.reason)):
                refusal.answer = self.seal(answer, seq, moment)
            raise
        owed, self.owes_gap = self.owes_gap, False
        return ["gap"] if owed else []
