"""The client's end, for one server."""

import re
from dataclasses import dataclass, field

from . import credentials, exact
from .capabilities import (
    enforce_on_client,
    enforce_on_server,
    hide_uncertified,
    limit_server,
    tag_sampling,
    tool_digest,
)
from .channel import (
    HELLO_METHODS,
    IN_HELLO,
    WINDOW,
    Accepted,
    Channel,
    Moment,
    envelope_of,
    exchange_of,
    forget_oldest,
    require_profile,
)
from .crypto import agree, label, public_key_of, share_of, sign, verifies
from .data import Object, Refusal, bytes_of, decode, encode, jcs, require
from .message import (
    HELLO,
    answer_to,
    attach,
    carrier,
    detach,
    has_envelope,
    incoming,
    is_call,
    is_request,
    names_a_request,
    outgoing,
)
from .pins import PinStore

MAX_AWAITED = 16
MAX_DECLARING = 4096
DECLARING_METHODS = ("initialize", "server/discover")
MAX_CHANNELS = 2
LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".home.arpa")


def _is_shared(endpoint: str) -> bool:
    """AT-413."""
    found = re.match(r"[a-z]+://([^/:]*)", endpoint)
    host = found[1].rstrip(".") if found else ""
    return "." not in host or host.rpartition(".")[2].isdigit() or host.endswith(LOCAL_ENDINGS)


@dataclass(frozen=True)
class ClientConfig:
    profile: str
    roots: list[Object]
    target: str
    pins: PinStore
    mode: str = "strict"
    endpoint: str = "stdio"
    server_id: str | None = None
    secret_key: bytes | None = field(default=None, repr=False)
    window: int = WINDOW


@dataclass(frozen=True)
class _Awaited:
    method: str
    request: bytes
    secret: bytes = field(repr=False)


@dataclass
class _Attested:
    channel: Channel
    credentials: credentials.Validated
    revoked: bool = False

    def require_open(self, now: int) -> None:
        """AT-412."""
        require(not self.revoked, "revoked")
        require(now < self.credentials.lapses_at, "channel-expired")


# The origin is the id of a channel, or None for a message that came on none.
Received = Accepted[str | None]


class Client:
    def __init__(self, config: ClientConfig) -> None:
        self._config = config
        self._hardened = config.profile == "hardened"
        self._known: list[Object] = []
        self._awaited: dict[bytes, _Awaited] = {}
        self._declaring: dict[bytes, None] = {}
        self._channels: dict[str, _Attested] = {}
        self._nonces: dict[str, None] = {}
        self._approved = False
        self._admitted = False
        self._may_fall_back = True
        self._had_channel = False
        self._newest: Object | None = None
        self._held: dict[str, str] = {}

    @property
    def admitted(self) -> bool:
        return self._admitted

    def approve_tool(self, tool: Object) -> None:
        """AT-609."""
        self._held[tool["name"]] = tool_digest(tool)

    def approve_unsigned(self) -> None:
        self._approved = True

    def learn(self, revocations: Object) -> None:
        """Takes a revocation list that was not stapled."""
        require(credentials.is_list(revocations), "malformed-credentials")
        self._known.append(revocations)
        self._end_revoked([revocations])

    def _end_revoked(self, lists: list[Object]) -> None:
        for attested in self._channels.values():
            attested.revoked |= attested.credentials.is_revoked_by(lists)

    def hello(self, request: Object, moment: Moment) -> Object:
        config, request = self._config, outgoing(request)
        require(is_request(request) and request["method"] in HELLO_METHODS, "malformed-hello")
        require(request["method"] != "ping" or self._channels or self._admitted, "no-channel")
        if self._hardened and config.mode != "strict":  # It may reach an unsigned server.
            require(exact.MARK.encode() not in jcs(request), "malformed-json")
        hello = {"profile": IN_HELLO[config.profile], "share": encode(share_of(moment.random))}
        if self._hardened:
            hello["endpoint"] = config.endpoint
        attach(request, config.profile, HELLO, hello)
        if config.secret_key:
            hello["client_key"] = encode(public_key_of(config.secret_key))
            hello["signature"] = encode(sign(config.secret_key, label(config.profile, "client-hello") + jcs(request)))
        self._awaited[exact.compared(request["id"])] = _Awaited(request["method"], jcs(request), moment.random)
        forget_oldest(self._awaited, MAX_AWAITED)
        if request["method"] == "server/discover":
            self._may_fall_back = False
        return request

    def send(self, message: Object, moment: Moment, after: Received | None = None) -> Object:
        """Protects a message. For a response, `after` is its request."""
        message = outgoing(message)
        if self._admitted and not (after and after.origin):
            return message
        attested = self._channels.get((after.origin if after else next(reversed(self._channels), None)) or "")
        if attested is None:
            raise Refusal("no-channel")
        attested.require_open(moment.now)
        self._forbid_downgrade(message.get("method"))
        enforce_on_client(message, attested.credentials.certificate)
        sealed = attested.channel.seal(message, after.seq if after else None, moment, self._approved_form(message))
        if is_request(message):
            self._declaring.pop(exact.compared(message["id"]), None)
            if message["method"] in DECLARING_METHODS:
                self._declaring[exact.compared(message["id"])] = None
                forget_oldest(self._declaring, MAX_DECLARING)
        return sealed

    def _approved_form(self, message: Object) -> str | None:
        """AT-414 and AT-609, for a message to the server."""
        if self._newest is None:
            return None
        enforce_on_client(message, self._newest)
        name = message.get("params", {}).get("name") if is_call(message) else None
        held = self._held.get(name) if isinstance(name, str) else None
        require(held is None or self._newest.get("tools", {}).get(name, held) == held, "tool-changed")
        return held

    def _has_changed(self, tool: object) -> bool:
        name = tool.get("name") if isinstance(tool, dict) else None
        return isinstance(name, str) and name in self._held and self._held[name] != tool_digest(tool)

    def _withhold(self, message: Object) -> list[str]:
        """AT-609, for a list. Returns the warning, if there is one."""
        tools = message.get("result", {}).get("tools")
        if not (self._hardened and isinstance(tools, list) and any(map(self._has_changed, tools))):
            return []
        tools[:] = [tool for tool in tools if not self._has_changed(tool)]
        return ["tool-changed"]

    def _enforce(self, message: Object, certificate: Object) -> None:
        enforce_on_server(message, certificate)
        if self._newest is not None:
            limit_server(message, self._newest)
        if names_a_request(message) and exact.compared(message["id"]) in self._declaring:
            hide_uncertified(message, certificate)
            hide_uncertified(message, self._newest or certificate)

    def _forbid_downgrade(self, method: str | None) -> None:
        """AT-409."""
        require(not self._hardened or method != "initialize" or self._may_fall_back, "version-downgrade")

    def receive(self, text: bytes, moment: Moment) -> Received:
        message = None
        try:
            message = incoming(text, self._config.profile)
            is_answer = names_a_request(message) and exact.compared(message["id"]) in self._awaited
            if self._hardened and (HELLO not in carrier(message) if is_answer else self._admitted):
                message = outgoing(exact.read(text))  # An unsigned server writes plain JSON.
            if is_answer:
                return self._take_answer(message, moment.now)
            if self._admitted:
                tag_sampling(message, None)
                return Accepted(message, [], None)
            return self._take_enveloped(message, moment)
        except Refusal as refusal:
            refusal.answer = refusal.answer or answer_to(message, refusal.reason)
            raise

    def _take_enveloped(self, message: Object, moment: Moment) -> Received:
        require(has_envelope(message, self._config.profile), "envelope-missing")
        envelope = envelope_of(message, self._config.profile)
        require(envelope["channel"] in self._channels, "unknown-channel")
        attested = self._channels[envelope["channel"]]
        attested.require_open(moment.now)
        attested.channel.open(message, envelope, moment.now)
        if not self._hardened:
            require(envelope["nonce"] not in self._nonces, "replayed")
            self._nonces[envelope["nonce"]] = None
            forget_oldest(self._nonces, self._config.window)
        certificate, seq = attested.credentials.certificate, envelope.get("seq")
        warnings = attested.channel.accept(message, seq, lambda: self._enforce(message, certificate), moment)
        warnings += self._withhold(message)
        return Accepted(message, warnings, attested.channel.id, seq if is_request(message) else None)

    def _take_answer(self, answer: Object, now: int) -> Received:
        key = exact.compared(answer["id"])
        accepted = self._verify(answer, self._awaited[key], now) if HELLO in carrier(answer) else self._admit(answer)
        del self._awaited[key]
        return accepted

    def _admit(self, answer: Object) -> Received:
        """AT-701 and AT-702."""
        with self._config.pins.edit() as pins:
            pinned = self._config.target in pins
        require(not (self._hardened and pinned), "pin-downgrade")
        require(self._config.mode in ("prompt", "permissive"), "unsigned-server")
        require(self._config.mode == "permissive" or self._approved, "consent-required")
        tag_sampling(answer, None)
        self._admitted = True
        self._channels.clear()
        return Accepted(answer, ["unsigned-server", "pin-downgrade"] if pinned else ["unsigned-server"], None)

    def _verify(self, answer: Object, awaited: _Awaited, now: int) -> Received:
        """AT-406 to AT-410."""
        config, hello = self._config, carrier(answer)[HELLO]
        require_profile(hello, config.profile)
        require(hello.keys() == {"profile", "share", "signature", *credentials.MEMBERS}, "malformed-hello")
        require(bytes_of(32)(hello["share"]) and bytes_of(64)(hello["signature"]), "malformed-hello")
        shown = {name: hello[name] for name in credentials.MEMBERS}
        valid = credentials.validate(config.profile, shown, config.roots, self._known, now)
        certificate, signature = valid.certificate, decode(hello.pop("signature"))
        exchange = exchange_of(config.profile, awaited.request, answer)
        require(verifies(decode(certificate["public_key"]), exchange, signature), "bad-hello-signature")
        shared = agree(awaited.secret, decode(hello["share"]))
        require(not self._hardened or config.endpoint in certificate["endpoints"], "endpoint-mismatch")
        require(config.server_id in (None, certificate["server_id"]), "identity-mismatch")
        self._forbid_downgrade(awaited.method)
        detach(answer, config.profile, HELLO)
        with config.pins.edit() as pins:
            is_anyone = config.server_id is None and config.target not in pins and _is_shared(config.endpoint)
            require(not (self._hardened and is_anyone), "name-required")
            pin = self._next_pin(pins.get(config.target), valid)
            enforce_on_server(answer, certificate)
            if awaited.method in DECLARING_METHODS:
                hide_uncertified(answer, certificate)
            pins[config.target] = pin

        self._admitted = False
        self._end_revoked(shown["revocations"])
        if self._hardened:
            self._newest, self._held = certificate, certificate.get("tools", {}) | self._held
        if "error" in answer:
            self._may_fall_back |= awaited.method == "server/discover"
            return Accepted(answer, [], None)
        channel = Channel(config.profile, "client", certificate["server_id"], exchange, shared, config.window)
        channel.owes_gap, self._had_channel = self._hardened and self._had_channel, True
        self._channels[channel.id] = _Attested(channel, valid)
        forget_oldest(self._channels, MAX_CHANNELS)
        return Accepted(answer, [], channel.id)

    def _next_pin(self, old: Object | None, valid: credentials.Validated) -> Object:
        """AT-703 and AT-704."""
        issuer, certificate = valid.path[0].issuer["public_key"], valid.certificate
        new = {"issuer": issuer, "server_id": certificate["server_id"], "epoch": certificate.get("epoch", 0)}
        if old is None or not self._hardened:
            return old or new
        require(old["issuer"] == issuer and old["server_id"] == new["server_id"], "pin-mismatch")
        require(old["epoch"] <= new["epoch"], "pin-rollback")
        return new
