"""A client on mcp 1.x, with no handlers of its own."""

from importlib import import_module
from typing import Any

import anyio
from mcp import ClientSession, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from steps import ADDRESS, TRANSPORT, work


def transport() -> Any:
    if TRANSPORT == "http":
        return import_module("mcp.client.streamable_http").streamablehttp_client(ADDRESS)
    return sse_client(ADDRESS) if TRANSPORT == "sse" else stdio_client(StdioServerParameters(command=ADDRESS))


async def main() -> None:
    async with transport() as streams, ClientSession(streams[0], streams[1]) as client:
        await client.initialize()
        await work(client)


anyio.run(main)
