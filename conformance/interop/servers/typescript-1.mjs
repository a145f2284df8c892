// A server on the TypeScript SDK 1.x. Arguments: stdio | streamable-http PORT [--one-server]
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";
import { annotations, echo, listen, measure, nameForm, page, review, say, welcome, withSessions } from "./common.mjs";

function newServer() {
  const server = new McpServer({ name: "typescript-1", version: "1.0.0" });
  server.registerTool("echo", { description: echo.description, inputSchema: echo.input, annotations }, (input, call) =>
    echo.run(input, call._meta?.progressToken, call.sendNotification),
  );
  server.registerTool(
    "measure",
    { description: measure.description, inputSchema: measure.input, outputSchema: measure.output, annotations },
    measure.run,
  );
  server.registerTool("greet", { description: "Asks for the user's name.", annotations }, async (call) => {
    const answer = await server.server.elicitInput(nameForm, { relatedRequestId: call.requestId });
    return say(`Hello, ${answer.content?.name ?? "stranger"}.`);
  });
  server.registerResource("welcome", "memo://welcome", {}, welcome);
  server.registerResource("page", new ResourceTemplate("memo://pages/{number}", { list: undefined }), {}, page);
  server.registerPrompt("review", { argsSchema: { topic: z.string() } }, review);
  return server;
}

const [transport, port, option] = process.argv.slice(2);
if (transport === "stdio") {
  await newServer().connect(new StdioServerTransport());
} else {
  const allowedHosts = [`127.0.0.1:${port}`, `localhost:${port}`];
  const allowedOrigins = allowedHosts.map((host) => `http://${host}`);
  const protection = { enableDnsRebindingProtection: true, allowedHosts, allowedOrigins };
  // Sharing one server object between sessions is the mistake behind CVE-2026-25536.
  const shared = option === "--one-server" ? newServer() : undefined;
  listen(port, withSessions(StreamableHTTPServerTransport, protection, () => shared ?? newServer()));
}
