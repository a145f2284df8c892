// A client on @modelcontextprotocol/client 2.x.
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { address, answers, capabilities, identity, transport, work } from "./steps.mjs";

const transports = {
  stdio: () => new StdioClientTransport({ command: address }),
  http: () => new StreamableHTTPClientTransport(new URL(address)),
  sse: () => new SSEClientTransport(new URL(address)),
};
const mode = transport === "sse" ? "legacy" : "auto";
const client = new Client(identity, { capabilities, versionNegotiation: { mode } });
client.setRequestHandler("roots/list", answers.roots);
client.setRequestHandler("sampling/createMessage", answers.sampling);
client.setRequestHandler("elicitation/create", answers.elicitation);
await client.connect(transports[transport]());
await work(client);
