"""An agent on pydantic-ai: CONFIG PROMPT. It samples with its own model, and shows the user any elicitation."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import user
from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel


async def elicit(message: str, *_: Any) -> dict[str, Any]:
    return {"allow": await user.agrees(message)}


async def main(config: str, prompt: str) -> None:
    model = OpenAIChatModel("mcpassay")
    # As `load_mcp_toolsets` builds them, which takes no handlers.
    toolsets = [
        MCPToolset(
            StdioTransport(server["command"], server["args"]), sampling_model=model, elicitation_handler=elicit
        ).prefixed(name)
        for name, server in json.loads(Path(config).read_text())["mcpServers"].items()
    ]
    print((await Agent(model, toolsets=toolsets).run(prompt)).output)


asyncio.run(main(*sys.argv[1:]))
