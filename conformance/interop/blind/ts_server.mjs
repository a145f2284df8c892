// A server on @modelcontextprotocol/server 2.x, for both eras: ts_server.mjs stdio
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function build() {
  const server = new McpServer({ name: "echo", version: "1.0.0" }, { capabilities: { logging: {} } });
  server.registerTool(
    "echo",
    {
      description: "Returns the text that it is given.",
      inputSchema: z.object({ text: z.string() }),
      annotations: { readOnlyHint: true },
    },
    ({ text }) => ({ content: [{ type: "text", text }] }),
  );
  return server;
}

if (process.argv[2] !== "stdio") {
  console.error("usage: ts_server.mjs stdio");
  process.exit(2);
}
serveStdio(build);
