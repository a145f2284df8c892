"""A client on mcp 2.x."""

from typing import Any

import anyio
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from steps import ADDRESS, TRANSPORT, work


async def roots(context: object) -> types.ListRootsResult:
    return types.ListRootsResult.model_validate({"roots": [{"uri": "file:///nonexistent"}]})


async def sample(context: object, params: object) -> types.CreateMessageResult:
    return types.CreateMessageResult(role="assistant", content=types.TextContent(text="Hello."), model="none")


def transport() -> Any:
    if TRANSPORT == "http":
        return ADDRESS
    return sse_client(ADDRESS) if TRANSPORT == "sse" else stdio_client(StdioServerParameters(command=ADDRESS))


async def main() -> None:
    async with Client(transport(), list_roots_callback=roots, sampling_callback=sample) as client:
        await work(client)


anyio.run(main)
