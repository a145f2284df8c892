"""What the Python clients do. Arguments: stdio EXECUTABLE | http URL | sse URL"""

import sys
from collections.abc import Awaitable, Callable
from typing import Any

TRANSPORT, ADDRESS = sys.argv[1:3]


async def work(client: Any) -> None:
    """Like an application, it reports a request that fails and goes on to the next."""
    name = "echo"

    async def choose() -> None:
        nonlocal name
        listed = await client.list_tools()
        name = getattr(listed, "tools", listed)[0].name

    steps: list[Callable[[], Awaitable[object]]] = [
        choose,
        lambda: client.call_tool(name, {"text": "hi"}),
        lambda: client.read_resource("note://hello"),
    ]
    for step in steps:
        try:
            await step()
        except Exception as error:
            print(repr(error), file=sys.stderr)
