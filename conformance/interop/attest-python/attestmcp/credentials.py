"""Section 2: validating a server's credentials."""

from collections.abc import Sequence
from dataclasses import dataclass

from .crypto import label, sha256, verifies
from .data import (
    Object,
    Refusal,
    array_of,
    bytes_of,
    decode,
    encode,
    is_integer,
    is_name,
    is_namespace,
    is_string,
    jcs,
    map_of,
    object_of,
    require,
    strict_copy,
    without,
)

MEMBERS = ("capability_cert", "chain", "revocations")
CLOCK_SKEW = 30
MAX_CROSS_CERTIFICATES = 3

_SIGNED = {"issued_by": is_name, "issued_at": is_integer, "expires_at": is_integer, "signature": bytes_of(64)}
_CA = {"ca": is_name, "public_key": bytes_of(32), "namespace": is_namespace}
_PAPER = {**_SIGNED, "server_id": is_name, "capabilities": array_of(is_name), "public_key": bytes_of(32)}
_HARDENED = {**_PAPER, "epoch": is_integer, "endpoints": array_of(is_string)}
_CERTIFICATE = {"paper": object_of(_PAPER), "hardened": object_of(_HARDENED, {"tools": map_of(bytes_of(32))})}

is_root = object_of(_CA)
is_list = object_of({**_SIGNED, "revoked": array_of(bytes_of(32))})


def are_credentials(profile: str, value: object) -> bool:
    chain, lists = array_of(object_of({**_SIGNED, **_CA}), at_most=8), array_of(is_list, at_most=8)
    return object_of({"capability_cert": _CERTIFICATE[profile], "chain": chain, "revocations": lists})(value)


def _signed_bytes(profile: str, purpose: str, signed: Object) -> bytes:
    return label(profile, purpose) + jcs(without(signed, "signature"))


@dataclass(frozen=True)
class Link:
    """A certificate on the path, and its issuer: a root or a cross certificate."""

    profile: str
    purpose: str
    certificate: Object
    issuer: Object

    def issuer_signed(self, purpose: str, signed: Object) -> bool:
        key, message = decode(self.issuer["public_key"]), _signed_bytes(self.profile, purpose, signed)
        return signed["issued_by"] == self.issuer["ca"] and verifies(key, message, decode(signed["signature"]))

    def is_revoked_by(self, lists: Sequence[Object]) -> bool:
        fingerprint = encode(sha256(_signed_bytes(self.profile, self.purpose, self.certificate)))
        return any(fingerprint in each["revoked"] and self.issuer_signed("revocations", each) for each in lists)


@dataclass(frozen=True)
class Validated:
    path: list[Link]
    lapses_at: int

    @property
    def certificate(self) -> Object:
        return self.path[0].certificate

    def is_revoked_by(self, lists: Sequence[Object]) -> bool:
        return any(link.is_revoked_by(lists) for link in self.path)


def _path(profile: str, credentials: Object, roots: Sequence[Object]) -> list[Link]:
    """AT-202."""
    trusted = {root["ca"]: root for root in roots}
    unused = list(credentials["chain"])
    path: list[Link] = []
    purpose, last = "certificate", credentials["capability_cert"]
    while last["issued_by"] not in trusted:
        candidates = [cross for cross in unused if cross["ca"] == last["issued_by"]]
        if not candidates or len(path) == MAX_CROSS_CERTIFICATES:
            raise Refusal("unknown-issuer")
        issuer = next((cross for cross in candidates if cross["issued_by"] in trusted), candidates[0])
        unused.remove(issuer)
        path.append(Link(profile, purpose, last, issuer))
        purpose, last = "cross-certificate", issuer
    return [*path, Link(profile, purpose, last, trusted[last["issued_by"]])]


def _is_early(signed: Object, now: int) -> bool:
    return bool(signed["issued_at"] > now + CLOCK_SKEW)


def _covers(namespace: str, server_id: str) -> bool:
    return namespace in ("", server_id) or server_id.startswith(f"{namespace}/")


def validate(
    profile: str, credentials: Object, roots: Sequence[Object], known: Sequence[Object], now: int
) -> Validated:
    """AT-201 to AT-207. `known` holds the lists that were not stapled."""
    credentials = strict_copy(credentials)
    require(are_credentials(profile, credentials), "malformed-credentials")
    path = _path(profile, credentials, roots)
    require(all(link.issuer_signed(link.purpose, link.certificate) for link in path), "bad-certificate-signature")
    for link in path:
        require(not _is_early(link.certificate, now), "not-yet-valid")
        require(now < link.certificate["expires_at"], "certificate-expired")
    if profile == "hardened":
        server_id = credentials["capability_cert"]["server_id"]
        require(all(_covers(link.issuer["namespace"], server_id) for link in path), "outside-namespace")
    require(not any(link.is_revoked_by([*credentials["revocations"], *known]) for link in path), "revoked")
    ends = [link.certificate["expires_at"] for link in path]
    for link in path:
        stapled = [each for each in credentials["revocations"] if link.issuer_signed("revocations", each)]
        require(stapled, "revocations-missing")
        ends.append(max((each["expires_at"] for each in stapled if not _is_early(each, now)), default=0))
        require(now < ends[-1], "revocations-stale")
    return Validated(path, min(ends))
