"""A server on the Python SDK 2.x. Arguments: stdio | streamable-http PORT | sse PORT"""

import sys
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

READ_ONLY = ToolAnnotations(read_only_hint=True)
LONGEST_DELAY_MS = 5000

server = MCPServer("python-2", log_level="WARNING")


class Size(BaseModel):
    characters: int
    words: int


class Visitor(BaseModel):
    name: str


@server.tool(annotations=READ_ONLY)
async def echo(text: str, ctx: Context, delay_ms: int = 0) -> str:
    """Returns the text after a delay."""
    await ctx.report_progress(1, 2)
    await anyio.sleep(max(0, min(delay_ms, LONGEST_DELAY_MS)) / 1000)
    return text


@server.tool(annotations=READ_ONLY)
def measure(text: str) -> Size:
    """Counts the characters and words of the text."""
    return Size(characters=len(text), words=len(text.split()))


@server.tool(annotations=READ_ONLY)
def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """Returns the region, which HTTP clients mirror in a header."""
    return region


def ask_name() -> Elicit[Visitor]:
    return Elicit("What is your name?", Visitor)


@server.tool(annotations=READ_ONLY)
def greet(visitor: Annotated[Visitor, Resolve(ask_name)]) -> str:
    """Asks for the user's name."""
    return f"Hello, {visitor.name}."


@server.resource("memo://welcome")
def welcome() -> str:
    return "Welcome."


@server.resource("memo://pages/{number}")
def page(number: str) -> str:
    return f"Page {number}."


@server.prompt()
def review(topic: str) -> str:
    return f"Review {topic}."


match sys.argv[1:]:
    case ["streamable-http", port]:
        server.run("streamable-http", host="127.0.0.1", port=int(port))
    case ["sse", port]:
        server.run("sse", host="127.0.0.1", port=int(port))
    case _:
        server.run("stdio")
