// A server on @hono/mcp's own Streamable HTTP transport, with one transport for each session. Argument: PORT
import { setTimeout } from "node:timers/promises";
import { StreamableHTTPTransport } from "@hono/mcp";
import { serve } from "@hono/node-server";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { Hono } from "hono";
import { z } from "zod";

const LONGEST_DELAY_MS = 5000;
const port = Number(process.argv[2]);
const allowedHosts = [`127.0.0.1:${port}`, `localhost:${port}`];
const allowedOrigins = allowedHosts.map((host) => `http://${host}`);
const open = new Map();

function newServer() {
  const server = new McpServer({ name: "hono", version: "1.0.0" });
  server.registerTool(
    "echo",
    {
      description: "Returns the text after a delay.",
      inputSchema: { text: z.string(), delay_ms: z.number().int().optional() },
      annotations: { readOnlyHint: true },
    },
    async ({ text, delay_ms = 0 }) => {
      await setTimeout(Math.max(0, Math.min(delay_ms, LONGEST_DELAY_MS)));
      return { content: [{ type: "text", text }] };
    },
  );
  return server;
}

const app = new Hono().all("/mcp", async (context) => {
  const session = context.req.header("mcp-session-id");
  if (session !== undefined) return open.get(session)?.handleRequest(context) ?? context.notFound();
  const transport = new StreamableHTTPTransport({
    enableDnsRebindingProtection: true,
    allowedHosts,
    allowedOrigins,
    sessionIdGenerator: () => crypto.randomUUID(),
    onsessioninitialized: (id) => open.set(id, transport),
    onsessionclosed: (id) => open.delete(id),
  });
  await newServer().connect(transport);
  return transport.handleRequest(context);
});
serve({ fetch: app.fetch, hostname: "127.0.0.1", port });
