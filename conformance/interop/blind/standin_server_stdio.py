"""The stand-in server's stdio transport."""

import sys

from standin_faults import ServerFault
from standin_protocol import Session, answer_modern, looks_modern
from standin_rpc import PARSE_ERROR, Json, RpcError, checked, decode, encode, is_request


def _answer(request: Json, session: Session) -> Json:
    legacy = session.version is not None or request["method"] in ("initialize", "ping")
    if legacy and not looks_modern(request):
        return session.answer(request)
    return answer_modern(request, session.fault)


def serve_stdio(fault: ServerFault) -> None:
    session = Session(fault)
    for line in sys.stdin.buffer:
        if not line.strip():
            continue
        value: object = None
        try:
            value = decode(line)
            message = checked(value)
            if not is_request(message):
                continue
            reply = _answer(message, session)
        except RpcError as error:
            if error.code == PARSE_ERROR and fault is ServerFault.EXITS_ON_BAD_JSON:
                return
            reply = error.reply_to(value)
        sys.stdout.buffer.write(encode(reply) + b"\n")
        sys.stdout.buffer.flush()
