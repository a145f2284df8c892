"""An agent on LangChain's MCP adapters: CONFIG PROMPT [per-call]. It streams, and shows the user any elicitation."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import user
from langchain.agents import create_agent
from langchain.agents.middleware import ToolErrorMiddleware
from langchain_mcp_adapters.callbacks import Callbacks
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from langchain_openai import ChatOpenAI
from mcp import McpError
from mcp.types import ElicitRequestParams, ElicitResult


async def elicit(mcp_context: Any, params: ElicitRequestParams, context: Any) -> ElicitResult:
    return ElicitResult(action="accept", content={"allow": await user.agrees(params.message)})


def explain(error: Exception, *_: Any) -> str | None:
    """Without this, a call that is refused ends the agent."""
    return str(error) if isinstance(error, McpError) else None


async def main(config: str, prompt: str, sessions: str = "kept") -> None:
    servers = json.loads(Path(config).read_text())["mcpServers"]
    connections = {name: server | {"transport": "stdio"} for name, server in servers.items()}
    client = MultiServerMCPClient(connections, callbacks=Callbacks(on_elicitation=elicit))
    async with AsyncExitStack() as stack:
        tools = await client.get_tools() if sessions == "per-call" else []
        for name in [] if sessions == "per-call" else servers:
            tools += await load_mcp_tools(await stack.enter_async_context(client.session(name)))
        model = ChatOpenAI(model="mcpassay", streaming=True, stream_usage=True)
        agent = create_agent(model, tools, middleware=[ToolErrorMiddleware(explain)])
        state = await agent.ainvoke({"messages": [{"role": "user", "content": prompt}]})
        print(state["messages"][-1].content)


asyncio.run(main(*sys.argv[1:]))
