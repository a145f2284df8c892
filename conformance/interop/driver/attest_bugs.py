"""The bugs that are planted in copies of the Python implementation of AttestMCP, one at a time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bug:
    """Replaces `old` by `new` in `module`, which must then get `verdict` for `requirement`."""

    requirement: str
    role: str
    profile: str
    module: str
    old: str
    new: str
    verdict: str = "fail"


ORDER = 2**252 + 27742317777372353535851937790883648493
REDUCED = f"signature[:32] + (int.from_bytes(signature[32:], 'little') % {ORDER}).to_bytes(32, 'little')"
RESEND = """\
            self._send({"jsonrpc": "2.0", "id": "again", "method": "tools/call", "params": {"name": "send_mail"}})
            raise
"""
BY_HEADER = """\
method = sys._getframe(1).f_locals["self"].headers.get("Mcp-Method")
                received.message.update({"method": method} if method else {})
                self._application.take(received)"""

BUGS = [
    Bug("AT-203", "client", "paper", "credentials", "require(all(link.issuer_signed", "require(any(link.issuer_signed"),
    Bug("AT-204", "client", "paper", "credentials", 'now < link.certificate["expires_at"]', "True"),
    Bug("AT-206", "client", "hardened", "credentials", "require(not any(link.is_rev", "require(not all(link.is_rev"),
    Bug("AT-412", "client", "hardened", "client", "now < self.credentials.lapses_at", "True"),
    Bug("AT-503", "server", "paper", "channel", "hmac.compare_digest(claimed,", "max(claimed,"),
    Bug("AT-504", "server", "paper", "channel", 'abs(envelope["timestamp"] - now)', 'now - envelope["timestamp"]'),
    Bug("AT-505", "client", "paper", "channel", "WINDOW = 1000", "WINDOW = 999"),
    Bug("AT-506", "server", "hardened", "channel", "not self._seen & bit", "True"),
    Bug("AT-601", "server", "hardened", "capabilities", 'capability in certificate["capabilities"]', "True"),
    Bug("AT-703", "client", "hardened", "client", "pins[config.target] = pin", "pass"),
    Bug("AT-704", "client", "hardened", "client", 'old["epoch"] <= new["epoch"]', "True"),
    Bug("AT-413", "client", "hardened", "client", "self._hardened and is_anyone", "False"),
    Bug("AT-414", "client", "hardened", "client", "limit_server(message, self._newest)", "pass"),
    Bug("AT-511", "client", "hardened", "client", "self._hardened and self._had_channel", "False", "warn"),
    Bug("AT-608", "server", "hardened", "channel", "tool_digest(current) == self.tool", "True"),
]
MORE_BUGS = [
    Bug("AT-105", "server", "hardened", "exact", "depth >= MIN_FOLDED", "True"),
    Bug("AT-105", "client", "hardened", "exact", "depth >= MIN_FOLDED", "True"),
    Bug("AT-105", "client", "hardened", "../stdio_gateway", "to_plain, lambda: hardened", "to_plain, lambda: False"),
    Bug("AT-608", "http-server", "hardened", "channel", "self.tool is None or", "current is None or"),
    Bug("AT-609", "client", "hardened", "channel", 'envelope["tool"] = tool', "pass"),
    Bug("AT-609", "client", "hardened", "client", ".get(name, held) == held", " is not None"),
    Bug(
        "AT-103",
        "client",
        "paper",
        "crypto",
        "not _is_forbidden(public_key) and not _is_forbidden(signature[:32])",
        "True",
    ),
    Bug("AT-103", "client", "paper", "crypto", ".verify(signature,", f".verify({REDUCED},"),
    Bug(
        "AT-103",
        "server",
        "paper",
        "crypto",
        "not _is_forbidden(public_key) and not _is_forbidden(signature[:32])",
        "True",
    ),
    Bug("AT-104", "client", "paper", "channel", "secrets.token_bytes(32)", "sha256(b'seed')"),
    Bug(
        "AT-104",
        "server",
        "hardened",
        "channel",
        "lambda: secrets.token_bytes(32)",
        "lambda once=secrets.token_bytes(32): once",
    ),
    Bug("AT-302", "client", "paper", "message", "carrier(message).pop(reserved, None)", "pass"),
    Bug("AT-302", "server", "hardened", "message", "message.pop(PAPER_ENVELOPE, None)", "pass"),
    Bug("AT-303", "server", "hardened", "channel", "detach(message, self._profile, self._member)", "pass"),
    Bug(
        "AT-304",
        "client",
        "paper",
        "client",
        "require_profile(hello, config.profile)",
        'require("attest/hardened" not in str(answer), "profile-mismatch")',
    ),
    Bug(
        "AT-304",
        "server",
        "paper",
        "server",
        "require(self._config.allow_unsigned,",
        'require("mcpassay.attest/" in str(message),',
        "warn",
    ),
    Bug("AT-408", "client", "paper", "client", 'config.server_id in (None, certificate["server_id"])', "True"),
    Bug(
        "AT-410",
        "client",
        "paper",
        "client",
        'key = exact.compared(answer["id"])',
        'key = b""; self._awaited[key] = self._awaited.pop(jcs(answer["id"]))',
    ),
    Bug("AT-507", "client", "hardened", "channel", "seq > self._high + 1", "seq > self._high + 2", "warn"),
    Bug("AT-507", "server", "hardened", "channel", "seq > self._high + 1", "seq > self._high + 2", "inconclusive"),
    Bug("AT-508", "server", "hardened", "channel", 'if "request" in envelope:', "if False:"),
    Bug("AT-509", "client", "hardened", "../stdio_gateway", "            raise\n", RESEND),
    Bug(
        "AT-510",
        "http-server",
        "hardened",
        "server",
        "warnings, peer, seq if",
        "warnings, next(iter(self._used.values())), seq if",
    ),
    Bug("AT-510", "http-server", "paper", "../http_server", "self._application.take(received)", BY_HEADER),
    Bug("AT-703", "client", "paper", "client", "pins[config.target] = pin", "pass"),
    Bug(
        "AT-705",
        "client",
        "paper",
        "pins",
        'map_of(_is_pin)})["pins"] if self.path.exists()',
        'map_of(_is_pin)})["pins"] if self.path.exists() and self.path.read_bytes().isascii()',
    ),
    Bug("AT-903", "client", "paper", "message", '("consent-required", "peer-refused")', '("consent-required",)'),
    Bug("AT-903", "server", "paper", "message", '("consent-required", "peer-refused")', '("consent-required",)'),
    Bug("AT-904", "http-server", "paper", "../http_server", "else 400,", "else 200,"),
    Bug("AT-904", "http-server", "paper", "../http_server", "    return 202, None", "    return 200, None"),
]
