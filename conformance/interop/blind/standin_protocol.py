"""The stand-in server's two eras: sessions that open with a handshake, and self-contained requests."""

import standin_features as features
from standin_faults import ServerFault
from standin_rpc import INVALID_PARAMS, INVALID_REQUEST, UNSUPPORTED_VERSION, Json, RpcError, success

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18")
META = "io.modelcontextprotocol/"
SERVER_INFO = {"name": "standin", "version": "1.0.0"}
CACHEABLE = {"server/discover", "resources/read", *features.LISTS}


def params_of(request: Json) -> Json:
    params = request.get("params", {})
    if not isinstance(params, dict) or not isinstance(params.get("_meta", {}), dict):
        raise RpcError(INVALID_PARAMS, "params and _meta must be objects")
    return params


def looks_modern(message: Json) -> bool:
    params = message.get("params")
    meta = params.get("_meta") if isinstance(params, dict) else None
    return isinstance(meta, dict) and META + "protocolVersion" in meta


def _is_implementation(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(key), str) for key in ("name", "version"))


def declared_version(request: Json) -> str:
    """The version in a modern request's _meta, once the shape of that has been checked."""
    meta = params_of(request).get("_meta", {})
    version = meta.get(META + "protocolVersion")
    if not isinstance(version, str) or not isinstance(meta.get(META + "clientCapabilities"), dict):
        raise RpcError(INVALID_PARAMS, "_meta needs protocolVersion and clientCapabilities")
    if META + "clientInfo" in meta and not _is_implementation(meta[META + "clientInfo"]):
        raise RpcError(INVALID_PARAMS, "clientInfo needs a name and a version")
    return version


def require_supported(version: str) -> None:
    if version != MODERN:
        data = {"supported": [MODERN], "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data)


def answer_modern(request: Json, fault: ServerFault) -> Json:
    require_supported(declared_version(request))
    method = request["method"]
    result: Json
    if method == "server/discover":
        result = {"supportedVersions": [MODERN], "capabilities": features.CAPABILITIES}
    else:
        result = features.serve(method, params_of(request), fault, modern=True)
    if method in CACHEABLE:
        result = {**result, "ttlMs": 60_000, "cacheScope": "public"}
    return success(request, {**result, "resultType": "complete", "_meta": {META + "serverInfo": SERVER_INFO}})


class Session:
    """One client's conversation under a revision that has a handshake."""

    def __init__(self, fault: ServerFault) -> None:
        self.fault = fault
        self.version: str | None = None

    def answer(self, request: Json) -> Json:
        method, params = request["method"], params_of(request)
        if method == "initialize":
            return success(request, self._initialize(params))
        if method == "ping":
            return success(request, {})
        return success(request, features.serve(method, params, self.fault, modern=False))

    def _initialize(self, params: Json) -> Json:
        if self.version is not None:
            raise RpcError(INVALID_REQUEST, "The session has begun already")
        wanted = params.get("protocolVersion")
        if not (
            isinstance(wanted, str)
            and isinstance(params.get("capabilities"), dict)
            and _is_implementation(params.get("clientInfo"))
        ):
            raise RpcError(INVALID_PARAMS, "initialize needs protocolVersion, capabilities and clientInfo")
        agreed = wanted in LEGACY or self.fault is ServerFault.ECHOES_ANY_VERSION
        self.version = wanted if agreed else LEGACY[0]
        return {"protocolVersion": self.version, "capabilities": features.CAPABILITIES, "serverInfo": SERVER_INFO}
