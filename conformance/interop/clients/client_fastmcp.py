"""A client on fastmcp."""

from typing import Any

import anyio
from fastmcp import Client
from fastmcp.client.transports import SSETransport, StdioTransport, StreamableHttpTransport
from steps import ADDRESS, TRANSPORT, work


def transport() -> Any:
    if TRANSPORT == "stdio":
        return StdioTransport(ADDRESS, [], keep_alive=False)
    return SSETransport(ADDRESS) if TRANSPORT == "sse" else StreamableHttpTransport(ADDRESS)


async def main() -> None:
    async with Client(transport(), roots=["file:///nonexistent"]) as client:
        await work(client)


anyio.run(main)
