"""A server on FastMCP, from 2.14 on. Arguments: stdio | streamable-http PORT"""

import sys

import anyio
import fastmcp
from fastmcp import Context, FastMCP
from pydantic import BaseModel

READ_ONLY = {"readOnlyHint": True}
LONGEST_DELAY_MS = 5000

fastmcp.settings.check_for_updates = "off"
server = FastMCP("fastmcp")


class Size(BaseModel):
    characters: int
    words: int


@server.tool(annotations=READ_ONLY)
async def echo(text: str, ctx: Context, delay_ms: int = 0) -> str:
    """Returns the text after a delay."""
    await ctx.report_progress(1, 2)
    await anyio.sleep(max(0, min(delay_ms, LONGEST_DELAY_MS)) / 1000)
    return text


@server.tool(annotations=READ_ONLY)
async def measure(text: str, ctx: Context) -> Size:
    """Counts the characters and words of the text."""
    await ctx.info("Measuring.")
    return Size(characters=len(text), words=len(text.split()))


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
        server.run("streamable-http", host="127.0.0.1", port=int(port), show_banner=False)
    case _:
        server.run("stdio", show_banner=False)
