"""Section 1: strict JSON, its canonical form, and the types of members."""

import base64
import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import rfc8785

Object = dict[str, Any]
Check = Callable[[Any], bool]

MAX_INTEGER = 2**53 - 1
MAX_DEPTH = 100


class Refusal(Exception):
    """A reason code of section 9 and, for a text that was received, what to send back."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.answer: Object | None = None


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refusal(reason)


def jcs(value: Any) -> bytes:
    return rfc8785.dumps(value)


def _number(number: int | float) -> int | float:
    double = float(number)
    require(math.isfinite(double), "malformed-json")
    if abs(double) <= MAX_INTEGER:
        return int(double) if double.is_integer() else double
    require(isinstance(number, float) or jcs(double).decode() == str(number), "malformed-json")
    return double


def _copy(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return value.encode().decode()  # Raises on an unpaired surrogate.
    if isinstance(value, int | float):
        return _number(value)
    require(isinstance(value, list | dict) and depth < MAX_DEPTH, "malformed-json")
    if isinstance(value, list):
        return [_copy(item, depth + 1) for item in value]
    require(all(isinstance(name, str) for name in value), "malformed-json")
    return {_copy(name, depth): _copy(item, depth + 1) for name, item in value.items()}


def strict_copy(value: Any) -> Any:
    """A copy that meets AT-101 and AT-102, in which a number is an `int` exactly if it is whole and safe."""
    try:
        return _copy(value, 0)
    except (OverflowError, UnicodeError) as error:
        raise Refusal("malformed-json") from error


def _without_duplicates(members: list[tuple[str, Any]]) -> Object:
    value = dict(members)
    require(len(value) == len(members), "malformed-json")
    return value


def parse(text: bytes) -> Any:
    try:
        return strict_copy(json.loads(text.decode(), object_pairs_hook=_without_duplicates))
    except (ValueError, RecursionError) as error:
        raise Refusal("malformed-json") from error


def encode(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def decode(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def without(value: Object, *names: str) -> Object:
    return {name: item for name, item in value.items() if name not in names}


def is_string(value: Any) -> bool:
    return isinstance(value, str)


def is_integer(value: Any) -> bool:
    return type(value) is int and 0 <= value <= MAX_INTEGER


def is_name(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[a-z0-9._@/-]{1,128}", value) is not None


def is_namespace(value: Any) -> bool:
    return value == "" or is_name(value)


def bytes_of(length: int) -> Check:
    def check(value: Any) -> bool:
        try:
            return isinstance(value, str) and len(raw := decode(value)) == length and encode(raw) == value
        except ValueError:
            return False

    return check


def array_of(check: Check, at_most: float = math.inf) -> Check:
    return lambda value: isinstance(value, list) and len(value) <= at_most and all(map(check, value))


def map_of(check: Check) -> Check:
    return lambda value: isinstance(value, dict) and all(map(check, value.values()))


def object_of(required: Mapping[str, Check], optional: Mapping[str, Check] | None = None) -> Check:
    members = {**required, **(optional or {})}
    return lambda value: (
        isinstance(value, dict)
        and required.keys() <= value.keys() <= members.keys()
        and all(members[name](item) for name, item in value.items())
    )
