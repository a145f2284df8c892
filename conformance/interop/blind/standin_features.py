"""The stand-in server's tools, prompts and resources."""

from urllib.parse import quote, unquote

from standin_faults import ServerFault
from standin_rpc import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND, Json, RpcError

CAPABILITIES: Json = {"tools": {}, "prompts": {}, "resources": {}}
NOTE_PREFIX = "note:///"
NOTES = {"welcome": "Hello.", "café": "Open from eight."}
ECHO: Json = {
    "name": "echo",
    "description": "Returns the text that it is given.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    "annotations": {"readOnlyHint": True},
}
GREETING: Json = {
    "name": "greeting",
    "description": "Asks for a greeting.",
    "arguments": [{"name": "person", "description": "Whom to greet.", "required": True}],
}
LISTS: dict[str, Json] = {
    "tools/list": {"tools": [ECHO]},
    "prompts/list": {"prompts": [GREETING]},
    "resources/list": {
        "resources": [{"uri": NOTE_PREFIX + quote(title), "name": title, "mimeType": "text/plain"} for title in NOTES]
    },
    "resources/templates/list": {
        "resourceTemplates": [{"uriTemplate": NOTE_PREFIX + "{title}", "name": "note", "mimeType": "text/plain"}]
    },
}


def serve(method: str, params: Json, fault: ServerFault, *, modern: bool) -> Json:
    if method in LISTS:
        if "cursor" in params:  # Each list is one page, so no cursor was ever handed out.
            raise RpcError(INVALID_PARAMS, "Unknown cursor")
        return LISTS[method]
    if method == "tools/call":
        return _call_tool(params)
    if method == "prompts/get":
        return _get_prompt(params, fault)
    if method == "resources/read":
        return _read_resource(params, modern=modern)
    raise RpcError(METHOD_NOT_FOUND, "Method not found")


def _name_and_arguments(params: Json) -> tuple[str, Json]:
    name, arguments = params.get("name"), params.get("arguments", {})
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise RpcError(INVALID_PARAMS, "name must be a string and arguments an object")
    return name, arguments


def _call_tool(params: Json) -> Json:
    name, arguments = _name_and_arguments(params)
    if name != ECHO["name"]:
        raise RpcError(INVALID_PARAMS, "Unknown tool")
    if not isinstance(arguments.get("text"), str):
        return {"content": [{"type": "text", "text": "text must be a string"}], "isError": True}
    return {"content": [{"type": "text", "text": arguments["text"]}]}


def _get_prompt(params: Json, fault: ServerFault) -> Json:
    name, arguments = _name_and_arguments(params)
    code = INTERNAL_ERROR if fault is ServerFault.PROMPT_ERRORS_INTERNAL else INVALID_PARAMS
    if name != GREETING["name"]:
        raise RpcError(code, "Unknown prompt")
    if "person" not in arguments:
        raise RpcError(code, "person is required")
    if not all(isinstance(value, str) for value in arguments.values()):
        raise RpcError(INVALID_PARAMS, "Arguments must be strings")
    return {"messages": [{"role": "user", "content": {"type": "text", "text": f"Greet {arguments['person']}."}}]}


def _read_resource(params: Json, *, modern: bool) -> Json:
    uri = params.get("uri")
    if not isinstance(uri, str):
        raise RpcError(INVALID_PARAMS, "uri must be a string")
    title = unquote(uri.removeprefix(NOTE_PREFIX))
    if not uri.startswith(NOTE_PREFIX) or title not in NOTES:
        raise RpcError(INVALID_PARAMS if modern else RESOURCE_NOT_FOUND, "Resource not found", {"uri": uri})
    return {"contents": [{"uri": uri, "mimeType": "text/plain", "text": NOTES[title]}]}
