"""Section 10: reading the files that `mcpassay attest` writes."""

from collections.abc import Mapping
from pathlib import Path

from .credentials import MEMBERS, are_credentials, is_root
from .data import Check, Object, Refusal, array_of, bytes_of, decode, is_integer, object_of, parse

MAX_BYTES = 16 << 20


def read(path: Path, kind: str, members: Mapping[str, Check]) -> Object:
    """Raises OSError or ValueError, naming the file."""
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise ValueError(f"{path} is larger than 16 MiB")
    try:
        contents: Object = parse(text)
    except Refusal as error:
        raise ValueError(f"{path} is not strict JSON in UTF-8") from error
    header: dict[str, Check] = {
        "format": lambda value: is_integer(value) and value == 1,
        "kind": lambda value: value == kind,
    }
    if not object_of({**header, **members})(contents):
        raise ValueError(f"{path} is not a well-formed file of format 1 and kind {kind}")
    return contents


def read_roots(path: Path) -> list[Object]:
    roots: list[Object] = read(path, "roots", {"roots": array_of(is_root)})["roots"]
    if len({root["ca"] for root in roots}) != len(roots):
        raise ValueError(f"{path} has two roots of one name")
    return roots


def read_key(path: Path) -> bytes:
    return decode(read(path, "key", {"secret_key": bytes_of(32), "public_key": bytes_of(32)})["secret_key"])


def read_credentials(path: Path) -> tuple[str, Object]:
    """The profile, and the credentials."""
    members: dict[str, Check] = dict.fromkeys(MEMBERS, lambda _: True)
    contents = read(path, "credentials", {**members, "profile": lambda value: value in ("paper", "hardened")})
    credentials = {name: contents[name] for name in MEMBERS}
    if not are_credentials(contents["profile"], credentials):
        raise ValueError(f"{path} holds malformed credentials")
    return contents["profile"], credentials
