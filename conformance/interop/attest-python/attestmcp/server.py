"""The server's end, for all its clients."""

from collections import deque
from dataclasses import dataclass, field

from .capabilities import enforce_on_client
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
from .crypto import agree, is_weak, label, public_key_of, sha256, share_of, sign, verifies
from .data import Object, Refusal, bytes_of, decode, encode, is_string, jcs, object_of, require, without
from .exact import compared
from .message import (
    HELLO,
    answer_to,
    attach,
    carrier,
    detach,
    has_envelope,
    incoming,
    is_request,
    is_response,
    outgoing,
)

MAX_CHANNELS = 1024
MAX_OFFERS = 256


@dataclass(frozen=True)
class ServerConfig:
    profile: str
    credentials: Object
    secret_key: bytes = field(repr=False)
    allow_unsigned: bool = False
    clients: list[str] | None = None
    window: int = WINDOW


@dataclass
class _Peer:
    """A client's hello and, once a result has answered it, the channel."""

    request: bytes | None
    share: bytes
    client_key: str | None
    channel: Channel | None = None
    certificate: Object = field(default_factory=dict)
    offers: deque[bytes] = field(default_factory=lambda: deque(maxlen=MAX_OFFERS))


# The origin is None for a client that lacks AttestMCP.
Received = Accepted[_Peer | None]


def _offer(request: Object, state: object) -> bytes:
    params = without(request.get("params", {}), "_meta", "inputResponses", "requestState")
    return sha256(compared([request["method"], params, state]))


class Server:
    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        self._hardened = config.profile == "hardened"
        self.renew(config.credentials)
        # Kept apart so that a flood of hellos pushes out no channel in use (AT-411).
        self._unused: dict[str, _Peer] = {}
        self._used: dict[str, _Peer] = {}

    def renew(self, credentials: Object) -> None:
        """Shows these from now on. In `hardened` they also limit the channels that are open (AT-414)."""
        if encode(public_key_of(self._config.secret_key)) != credentials["capability_cert"]["public_key"]:
            raise ValueError("the key is not that of the certificate")
        self._credentials, self._certificate = credentials, credentials["capability_cert"]

    def receive(self, text: bytes, moment: Moment) -> Received:
        message = None
        try:
            message = incoming(text, self._config.profile)
            if HELLO in carrier(message):
                return self._take_hello(message)
            if has_envelope(message, self._config.profile):
                return self._take_enveloped(message, moment)
            require(self._config.allow_unsigned, "envelope-missing")
            return Accepted(message, [], None)
        except Refusal as refusal:
            refusal.answer = refusal.answer or answer_to(message, refusal.reason)
            raise

    def _take_hello(self, request: Object) -> Received:
        """AT-402 to AT-404."""
        config, hello = self._config, carrier(request)[HELLO]
        require(is_request(request) and request["method"] in HELLO_METHODS, "malformed-hello")
        require_profile(hello, config.profile)
        members = {"profile": is_string, "share": bytes_of(32)}
        if self._hardened:
            members["endpoint"] = is_string
        if "client_key" in hello:
            members |= {"client_key": bytes_of(32), "signature": bytes_of(64)}
        require(object_of(members)(hello), "malformed-hello")
        peer = _Peer(jcs(request), decode(hello["share"]), hello.get("client_key"))
        require(not is_weak(peer.share), "weak-share")
        require(not self._hardened or hello["endpoint"] in self._certificate["endpoints"], "endpoint-mismatch")
        if peer.client_key:
            signature = decode(hello.pop("signature"))
            signed = label(config.profile, "client-hello") + jcs(request)
            require(verifies(decode(peer.client_key), signed, signature), "bad-hello-signature")
        require(config.clients is None or peer.client_key in config.clients, "unknown-client")
        detach(request, config.profile, HELLO)
        return Accepted(request, [], peer)

    def _take_enveloped(self, message: Object, moment: Moment) -> Received:
        envelope = envelope_of(message, self._config.profile)
        name, seq = envelope["channel"], envelope.get("seq")
        peer = self._used.get(name) or self._unused.get(name)
        if peer is None or peer.channel is None:
            raise Refusal("unknown-channel")
        peer.channel.open(message, envelope, moment.now)
        self._unused.pop(name, None)
        self._used[name] = self._used.pop(name, peer)
        forget_oldest(self._used, MAX_CHANNELS)
        warnings = peer.channel.accept(message, seq, lambda: self._enforce(message, peer), moment)
        return Accepted(message, warnings, peer, seq if is_request(message) else None, envelope.get("tool"))

    def _enforce(self, message: Object, peer: _Peer) -> None:
        """AT-601, AT-604 and AT-607."""
        enforce_on_client(message, peer.certificate)
        if self._hardened:
            enforce_on_client(message, self._certificate)
        if self._hardened and is_request(message) and "requestState" in message.get("params", {}):
            offer = _offer(message, message["params"]["requestState"])
            same_key = (
                other for other in self._used.values() if peer.client_key and other.client_key == peer.client_key
            )
            holder = next((each for each in (peer, *same_key) if offer in each.offers), None)
            if holder is None:
                raise Refusal("bad-request-state")
            holder.offers.remove(offer)

    def send(self, message: Object, moment: Moment, after: Received) -> Object:
        """Protects a message to the sender of `after`. A response answers `after`."""
        message, peer = outgoing(message), after.origin
        if peer is None:
            return message
        if peer.request and is_response(message):
            return self._answer_hello(message, peer.request, peer, moment)
        if peer.channel is None:
            raise Refusal("no-channel")
        peer.channel.seal(message, after.seq, moment)
        if self._hardened and is_request(after.message) and "requestState" in message.get("result", {}):
            peer.offers.append(_offer(after.message, message["result"]["requestState"]))
        return message

    def _answer_hello(self, answer: Object, request: bytes, peer: _Peer, moment: Moment) -> Object:
        config = self._config
        hello = {"profile": IN_HELLO[config.profile], "share": encode(share_of(moment.random)), **self._credentials}
        attach(answer, config.profile, HELLO, hello)
        exchange = exchange_of(config.profile, request, answer)
        hello["signature"] = encode(sign(config.secret_key, exchange))
        peer.request, peer.certificate = None, self._certificate
        if "result" in answer:
            shared, server_id = agree(moment.random, peer.share), self._certificate["server_id"]
            peer.channel = Channel(config.profile, "server", server_id, exchange, shared, config.window)
            self._unused[peer.channel.id] = peer
            forget_oldest(self._unused, MAX_CHANNELS)
        return answer
