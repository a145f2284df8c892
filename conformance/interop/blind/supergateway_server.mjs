// Supergateway, stateful, in front of a small stdio server: supergateway_server.mjs http PORT
// With `stdio` this file is that server, on the SDK that Supergateway brings along.
import net from "node:net";
import { PassThrough } from "node:stream";
import { fileURLToPath } from "node:url";

async function serveBackend() {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  const server = new McpServer({ name: "greeter", version: "1.0.0" });
  server.registerTool("greet", { description: "Says hello.", annotations: { readOnlyHint: true } }, () => ({
    content: [{ type: "text", text: "Hello." }],
  }));
  await server.connect(new StdioServerTransport());
}

async function serveGateway(port) {
  // These releases listen on every interface and have no option for it, so keep them on loopback here.
  const listen = net.Server.prototype.listen;
  net.Server.prototype.listen = function (wanted, ready) {
    return listen.call(this, wanted, "127.0.0.1", ready);
  };
  const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;
  const backend = `exec ${quoted(process.execPath)} ${quoted(fileURLToPath(import.meta.url))} stdio`;
  const options = ["--outputTransport", "streamableHttp", "--stateful", "--port", port, "--logLevel", "none"];
  process.argv.splice(2, Infinity, "--stdio", backend, ...options);
  // The gateway stops when its stdin closes, which must not happen just because it was started without one.
  Object.defineProperty(process, "stdin", { value: new PassThrough() });
  await import("supergateway/dist/index.js");
}

const [transport, port] = process.argv.slice(2);
if (transport === "stdio") {
  await serveBackend();
} else if (transport === "http" && port) {
  await serveGateway(port);
} else {
  console.error("usage: supergateway_server.mjs http PORT");
  process.exit(2);
}
