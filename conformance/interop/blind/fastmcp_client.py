"""A client on FastMCP 4: fastmcp_client.py URL-or-executable."""

import asyncio
import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import fastmcp
from fastmcp.client.transports import ClientTransport, StdioTransport, StreamableHttpTransport
from mcp.types import Tool

fastmcp.settings.check_for_updates = "off"
SAMPLES: dict[str, Any] = {"string": "hello", "integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


@contextlib.contextmanager
def carrying_on() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        print(repr(error), file=sys.stderr)


def sample_arguments(tool: Tool) -> dict[str, Any]:
    properties = tool.input_schema.get("properties", {})
    required = tool.input_schema.get("required", [])
    return {name: SAMPLES.get(str(properties.get(name, {}).get("type")), "") for name in required}


async def run(target: str) -> None:
    transport: ClientTransport
    if target.startswith("http://"):
        transport = StreamableHttpTransport(target)
    else:
        transport = StdioTransport(target, [], keep_alive=False)
    async with fastmcp.Client(transport, timeout=10) as client:
        tools: list[Tool] = []
        with carrying_on():
            tools = await client.list_tools()  # The library walks the pages.
        if tools:
            with carrying_on():
                print(await client.call_tool(tools[0].name, sample_arguments(tools[0])))
        with carrying_on():
            await client.list_tools_mcp()


if __name__ == "__main__":
    with carrying_on():
        asyncio.run(run(sys.argv[-1]))
