// A client on @ai-sdk/mcp 1.x: ai_sdk_client.mjs URL-or-executable
import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio";
import { attempt, useTools } from "./client_steps.mjs";

const target = process.argv.at(-1);
const transport = target.startsWith("http://")
  ? { type: "http", url: target }
  : new Experimental_StdioMCPTransport({ command: target });

await attempt(async () => {
  const client = await createMCPClient({ transport, onUncaughtError: (error) => console.error(String(error)) });
  await useTools({
    listPage: (params) => client.listTools({ params }),
    call: (tool, args) =>
      client.toolsFromDefinitions({ tools: [tool] })[tool.name].execute(args, { toolCallId: "1", messages: [] }),
    oneMore: () => client.listTools(),
  });
  await client.close();
});
