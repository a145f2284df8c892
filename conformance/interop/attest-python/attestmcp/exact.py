"""AT-105: the escaped form, in which RFC 8785 covers any JSON exactly."""

import json
import re
import sys
from contextlib import suppress
from typing import Any, NoReturn

from .data import Refusal, jcs, parse, require

MARK = "\ufdd0"
LITERAL = f"{MARK}="
MAX_DEPTH = 1000
MAX_UNFOLDED = 90
MIN_FOLDED = 32

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[-0-9][-+.eE0-9]*|.', re.DOTALL)
_NEEDS_ESCAPE = re.compile(f"[\ud800-\udfff{MARK}]")
_ESCAPE = re.compile(f"{MARK}(d[89a-f][0-9a-f]{{2}}|fdd0)")
_SPLIT_PAIR = re.compile(f"{MARK}d[89ab]..{MARK}d[c-f]")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_STEP = {"[": 1, "{": 1, "]": -1, "}": -1}

# `json` takes a level of recursion for each level of nesting.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * MAX_DEPTH))


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=len, parse_float=len, parse_constant=_no_constant)
    except (ValueError, RecursionError):
        return False
    return True


def _escaped(token: str) -> str:
    if token.startswith('"'):
        return json.dumps(_NEEDS_ESCAPE.sub(lambda unit: f"{MARK}{ord(unit[0]):04x}", json.loads(token)))
    if _NUMBER.fullmatch(token):
        with suppress(Refusal):
            if jcs(parse(token.encode())) == token.encode():
                return token
        return json.dumps(LITERAL + token)
    return token


def read(raw: bytes) -> Any:
    """The escaped form of a plain program's text."""
    try:
        text = raw.decode()
    except UnicodeError as error:
        raise Refusal("malformed-json") from error
    require(_is_json(text), "malformed-json")
    out: list[str] = []
    folded: list[str] = []
    depth = 0
    for token in filter(str.strip, _TOKEN.findall(text)):
        before, depth = depth, depth + _STEP.get(token, 0)
        require(depth <= MAX_DEPTH, "malformed-json")
        if max(before, depth) <= MAX_UNFOLDED:
            out.append(_escaped(token))
            continue
        folded.append(token)
        if depth == MAX_UNFOLDED:
            out.append(json.dumps(LITERAL + "".join(folded)))
            folded.clear()
    return parse("".join(out).encode())


def write(value: Any) -> bytes:
    """The text that a value in the escaped form stands for."""

    def plain(token: re.Match[str]) -> str:
        if token[0].startswith(f'"{LITERAL}'):
            return str(json.loads(token[0]).removeprefix(LITERAL))
        return _ESCAPE.sub(r"\\u\1", token[0])

    return _TOKEN.sub(plain, jcs(value).decode()).encode()


def _is_string(text: str) -> bool:
    return MARK not in _ESCAPE.sub("", text) and not _SPLIT_PAIR.search(text)


def _is_literal(text: str, depth: int) -> bool:
    if not (text.startswith(("[", "{")) and depth >= MIN_FOLDED and _is_json(text)):
        return bool(_NUMBER.fullmatch(text))
    inner = 0
    for token in _TOKEN.findall(text):
        inner += _STEP.get(token, 0)
        if inner > MAX_DEPTH or token.isspace():
            return False
    return True


def is_well_formed(value: Any, depth: int = 0) -> bool:
    if isinstance(value, str):
        return _is_literal(value.removeprefix(LITERAL), depth) if value.startswith(LITERAL) else _is_string(value)
    if isinstance(value, dict):
        return all(map(_is_string, value)) and is_well_formed(list(value.values()), depth)
    return not isinstance(value, list) or all(is_well_formed(item, depth + 1) for item in value)


def _literal_number(value: Any) -> str | None:
    is_number = isinstance(value, str) and value.startswith(LITERAL) and _NUMBER.fullmatch(value, len(LITERAL))
    return value.removeprefix(LITERAL) if is_number else None


def as_double(value: Any) -> Any:
    """The double nearest to a literal number. Any other value is returned as it is."""
    number = _literal_number(value)
    return float(number) if number else value


def _compared(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _compared(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_compared(item) for item in value]
    if number := _literal_number(value):
        with suppress(Refusal):
            return parse(number.encode())
    return value


def compared(value: Any) -> bytes:
    """What ids, tools and states are compared by: `7.0` equals `7`."""
    return jcs(_compared(value))
