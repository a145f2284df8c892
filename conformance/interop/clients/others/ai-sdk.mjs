// A client on the AI SDK, which has an implementation of MCP of its own. Arguments: http URL
import { createMCPClient } from "@ai-sdk/mcp";
import { address, transport, work } from "./steps.mjs";

const client = await createMCPClient({ transport: { type: transport, url: address } });
let listed = { tools: [] };
await work({
  listTools: async () => (listed = await client.listTools()),
  // A tool is called through its definition, so one that was not listed gets an empty one.
  callTool: ({ name, arguments: input }) => {
    const tool = listed.tools.find((it) => it.name === name) ?? { name, inputSchema: { type: "object" } };
    return client.toolsFromDefinitions({ tools: [tool] })[name].execute(input, { toolCallId: "1", messages: [] });
  },
  readResource: (params) => client.readResource(params),
  close: () => client.close(),
});
