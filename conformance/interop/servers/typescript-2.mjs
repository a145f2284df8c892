// A server on the TypeScript SDK 2.x. Arguments: stdio | streamable-http PORT [--sessions]
import * as node from "@modelcontextprotocol/node";
import { createMcpHandler, inputRequired, inputResponse, McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { annotations, echo, listen, measure, nameForm, page, review, say, welcome, withSessions } from "./common.mjs";

function newServer() {
  const server = new McpServer({ name: "typescript-2", version: "1.0.0" });
  server.registerTool(
    "echo",
    { description: echo.description, inputSchema: z.object(echo.input), annotations },
    (input, { mcpReq }) => echo.run(input, mcpReq._meta?.progressToken, mcpReq.notify),
  );
  server.registerTool(
    "measure",
    {
      description: measure.description,
      inputSchema: z.object(measure.input),
      outputSchema: z.object(measure.output),
      annotations,
    },
    measure.run,
  );
  server.registerTool(
    "locate",
    {
      description: "Returns the region, which HTTP clients mirror in a header.",
      inputSchema: z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) }),
      annotations,
    },
    ({ region }) => say(region),
  );
  server.registerTool("greet", { description: "Asks for the user's name.", annotations }, ({ mcpReq }) => {
    const answer = inputResponse(mcpReq.inputResponses, "visitor");
    if (answer.kind !== "elicit") return inputRequired({ inputRequests: { visitor: inputRequired.elicit(nameForm) } });
    return say(`Hello, ${answer.content?.name ?? "stranger"}.`);
  });
  server.registerResource("welcome", "memo://welcome", {}, welcome);
  server.registerResource("page", new ResourceTemplate("memo://pages/{number}", { list: undefined }), {}, page);
  server.registerPrompt("review", { argsSchema: z.object({ topic: z.string() }) }, review);
  return server;
}

const [transport, port, option] = process.argv.slice(2);
if (transport === "stdio") {
  serveStdio(newServer);
} else {
  const handle =
    option === "--sessions"
      ? withSessions(node.NodeStreamableHTTPServerTransport, {}, newServer)
      : node.toNodeHandler(createMcpHandler(newServer));
  const hostAllowed = node.localhostHostValidation();
  const originAllowed = node.localhostOriginValidation();
  listen(port, async (request, response) => {
    if (hostAllowed(request, response) && originAllowed(request, response)) await handle(request, response);
  });
}
