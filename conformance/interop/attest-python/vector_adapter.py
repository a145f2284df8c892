"""Answers `mcpassay vectors run` over the line protocol of docs/vectors.md."""

import json
import sys
from collections.abc import Callable
from typing import Any

from attestmcp import (
    Accepted,
    Client,
    ClientConfig,
    Host,
    MemoryPins,
    Moment,
    Object,
    Refusal,
    Server,
    ServerConfig,
    credentials,
    crypto,
    exact,
)
from attestmcp.data import decode, jcs, parse, without


def _or_refusal(action: Callable[..., Object], *arguments: object) -> Object:
    try:
        return action(*arguments)
    except Refusal as refusal:
        return {"refused": refusal.reason}


def _hex(given: Object, *names: str) -> list[bytes]:
    return [bytes.fromhex(given[name]) for name in names]


def _text(given: Object) -> bytes:
    return bytes.fromhex(given["hex"]) if "hex" in given else given["text"].encode(errors="surrogatepass")


def _exact(given: Object) -> Object:
    escaped = exact.read(_text(given))
    return {"escaped": escaped, "text": exact.write(escaped).decode()}


def _hkdf(given: Object) -> Object:
    salt, ikm, info = _hex(given, "salt", "ikm", "info")
    return {"okm": crypto.hkdf(salt, ikm, info, given["length"]).hex()}


def _credentials(given: Object) -> Object:
    valid = credentials.validate(given["profile"], given["credentials"], given["roots"], given["known"], given["now"])
    return {"server_id": valid.certificate["server_id"], "lapses_at": valid.lapses_at}


def _moment(step: Object) -> Moment:
    return Moment(step["now"], decode(step.get("random", "")))


def _receive(end: Client | Server, step: Object, index: int, accepted: dict[int, Accepted[Any]]) -> Object:
    try:
        accepted[index] = end.receive(_text(step), _moment(step))
    except Refusal as refusal:
        answer = refusal.answer
        if answer and "error" in answer:
            answer["error"] = without(answer["error"], "message")
        return {"refused": refusal.reason, "answer": answer}
    return {"accepted": accepted[index].message, "warnings": accepted[index].warnings}


def _client(given: Object) -> Object:
    pins = MemoryPins(given["pins"])
    settings = {name: given[name] for name in ("profile", "mode", "roots", "target", "endpoint", "window")}
    key = decode(given["secret_key"]) if "secret_key" in given else None
    config = ClientConfig(**settings, pins=pins, server_id=given.get("server_id"), secret_key=key)
    client = Client(config)
    learnt: list[Object] = []
    accepted: dict[int, Accepted[Any]] = {}

    def run(index: int, step: Object) -> Object:
        nonlocal client
        match step["op"]:
            case "hello":
                return {"sent": client.hello(step["message"], _moment(step))}
            case "send":
                after = accepted[step["after"]] if "after" in step else None
                return {"sent": client.send(step["message"], _moment(step), after)}
            case "receive":
                return _receive(client, step, index, accepted)
            case "pins":
                return {"pins": dict(pins.pins)}
            case "approve":
                client.approve_unsigned()
            case "approve-tool":
                client.approve_tool(step["tool"])
            case "learn":
                client.learn(step["list"])
                learnt.append(step["list"])
            case "restart":
                client = Client(config)
                for revocations in learnt:
                    client.learn(revocations)
        return {}

    return {"steps": [_or_refusal(run, index, step) for index, step in enumerate(given["steps"])]}


def _server(given: Object) -> Object:
    settings = {name: given[name] for name in ("profile", "credentials", "allow_unsigned", "window")}
    config = ServerConfig(**settings, secret_key=decode(given["secret_key"]), clients=given.get("clients"))
    server = Server(config)
    accepted: dict[int, Accepted[Any]] = {}

    def run(index: int, step: Object) -> Object:
        nonlocal server
        match step["op"]:
            case "send":
                return {"sent": server.send(step["message"], _moment(step), accepted[step["after"]])}
            case "receive":
                return _receive(server, step, index, accepted)
            case "check-tool":
                accepted[step["after"]].check_tool(step.get("tool"))
                return {"allowed": True}
            case "renew":
                server.renew(step["credentials"])
            case "restart":
                server = Server(config)
        return {}

    return {"steps": [_or_refusal(run, index, step) for index, step in enumerate(given["steps"])]}


def _host(given: Object) -> Object:
    host = Host(given["isolation"])

    def run(step: Object) -> Object:
        match step["op"]:
            case "taint":
                host.taint(step["server"])
            case "consent":
                host.consent(step["server"], step["message"])
            case "approve-tool":
                host.approve_tool(step["server"], step["tool"])
            case "send":
                host.check_send(step["server"], step["message"])
                return {"allowed": True}
            case "check-tool":
                host.check_tool(step["server"], step["tool"])
                return {"allowed": True}
        return {}

    return {"steps": [_or_refusal(run, step) for step in given["steps"]]}


KINDS: dict[str, Callable[[Object], Object]] = {
    "canonical": lambda given: {"canonical": jcs(parse(_text(given))).decode()},
    "exact": _exact,
    "hmac": lambda given: {"mac": crypto.mac(*_hex(given, "key", "message")).hex()},
    "hkdf": _hkdf,
    "x25519": lambda given: {"shared": crypto.agree(*_hex(given, "secret", "share")).hex()},
    "ed25519": lambda given: {"valid": crypto.verifies(*_hex(given, "public_key", "message", "signature"))},
    "ed25519-key": lambda given: {"valid": crypto.is_key(*_hex(given, "public_key"))},
    "credentials": _credentials,
    "client": _client,
    "server": _server,
    "host": _host,
}


def main() -> None:
    for line in sys.stdin.buffer:
        case = json.loads(line)
        run = KINDS.get(case["kind"])
        outcome = {"output": _or_refusal(run, case["input"])} if run else {"unsupported": True}
        print(json.dumps({"id": case["id"], **outcome}), flush=True)


if __name__ == "__main__":
    main()
