"""The primitives, from `cryptography` and the standard library."""

import hashlib
import hmac

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from .data import Refusal

FIELD = 2**255 - 19
CURVE_D = -121665 * pow(121666, -1, FIELD)


def label(profile: str, purpose: str) -> bytes:
    return f"attestmcp/1 {profile} {purpose}\n".encode()


def sha256(message: bytes) -> bytes:
    return hashlib.sha256(message).digest()


def mac(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


def hkdf(salt: bytes, ikm: bytes, info: bytes, length: int) -> bytes:
    return HKDF(SHA256(), length, salt, info).derive(ikm)


def share_of(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def agree(secret: bytes, share: bytes) -> bytes:
    own, peer = X25519PrivateKey.from_private_bytes(secret), X25519PublicKey.from_public_bytes(share)
    try:
        return own.exchange(peer)
    except ValueError as error:
        raise Refusal("weak-share") from error


def is_weak(share: bytes) -> bool:
    """X25519 makes every secret a multiple of the cofactor, so any secret finds the same shares weak."""
    try:
        agree(bytes(32), share)
    except Refusal:
        return True
    return False


def public_key_of(seed: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()


def sign(seed: bytes, message: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(seed).sign(message)


def _is_forbidden(point: bytes) -> bool:
    """OpenSSL accepts points of small order. RFC 7748's map takes them to weak shares, which it does detect."""
    y = int.from_bytes(point, "little") % 2**255
    return y == 1 or y >= FIELD or is_weak(((1 + y) * pow(1 - y, -1, FIELD) % FIELD).to_bytes(32, "little"))


def is_key(point: bytes) -> bool:
    """Whether RFC 8032 decodes it, to a point that does not have small order."""
    y = int.from_bytes(point, "little") % 2**255
    x_squared = (y * y - 1) * pow(CURVE_D * y * y + 1, -1, FIELD)
    return pow(x_squared, (FIELD - 1) // 2, FIELD) == 1 and not _is_forbidden(point)


def verifies(public_key: bytes, message: bytes, signature: bytes) -> bool:
    """AT-103."""
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return not _is_forbidden(public_key) and not _is_forbidden(signature[:32])
