// A client on @modelcontextprotocol/client 2.x that gives each request five seconds: ts_client.mjs URL-or-executable
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { attempt, useTools } from "./client_steps.mjs";

const target = process.argv.at(-1);
const overHttp = target.startsWith("http://");
const transport = overHttp
  ? new StreamableHTTPClientTransport(new URL(target))
  : new StdioClientTransport({ command: target });
const options = { timeout: 5000 };
const client = new Client({ name: "example", version: "1.0.0" });

await attempt(async () => {
  await client.connect(transport, options);
  await useTools({
    listPage: (params) => client.listTools(params, options),
    call: (tool, args) => client.callTool({ name: tool.name, arguments: args }, options),
    oneMore: () => client.ping(options),
  });
  if (overHttp) await transport.terminateSession();
});
await client.close();
