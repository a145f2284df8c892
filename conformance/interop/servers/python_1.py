"""A server on the Python SDK 1.x, from 1.9.3 on. Arguments: stdio | streamable-http PORT | sse PORT"""

import sys
from typing import Literal, cast

import anyio
from mcp.server.fastmcp import Context, FastMCP
from mcp.types import ClientCapabilities, SamplingCapability, SamplingMessage, TextContent, ToolAnnotations
from pydantic import BaseModel

READ_ONLY = ToolAnnotations(readOnlyHint=True)
LONGEST_DELAY_MS = 5000

transport, *port = sys.argv[1:]
server = FastMCP("python-1", host="127.0.0.1", port=int(port[0]) if port else 0, log_level="WARNING")


class Size(BaseModel):
    characters: int
    words: int


# Early releases find the context by its class, which a subscript would hide.
@server.tool(annotations=READ_ONLY)
async def echo(text: str, ctx: Context, delay_ms: int = 0) -> str:  # type: ignore[type-arg]
    """Returns the text after a delay."""
    await ctx.report_progress(1, 2)
    await anyio.sleep(max(0, min(delay_ms, LONGEST_DELAY_MS)) / 1000)
    return text


@server.tool(annotations=READ_ONLY)
def measure(text: str) -> Size:
    """Counts the characters and words of the text."""
    return Size(characters=len(text), words=len(text.split()))


@server.tool(annotations=READ_ONLY)
async def summarise(text: str, ctx: Context) -> str:  # type: ignore[type-arg]
    """Asks the client's model for a summary."""
    if not ctx.session.check_client_capability(ClientCapabilities(sampling=SamplingCapability())):
        raise ValueError("The client has no model.")
    message = SamplingMessage(role="user", content=TextContent(type="text", text=f"Summarise: {text}"))
    reply = await ctx.session.create_message([message], max_tokens=50, related_request_id=ctx.request_id)
    return str(reply.content)


@server.resource("memo://welcome")
def welcome() -> str:
    return "Welcome."


@server.resource("memo://pages/{number}")
def page(number: str) -> str:
    return f"Page {number}."


@server.prompt()
def review(topic: str) -> str:
    return f"Review {topic}."


server.run(cast(Literal["stdio", "sse", "streamable-http"], transport))
