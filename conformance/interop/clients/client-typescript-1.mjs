// A client on @modelcontextprotocol/sdk 1.x.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { address, answers, capabilities, identity, transport, work } from "./steps.mjs";

const transports = {
  stdio: () => new StdioClientTransport({ command: address }),
  http: () => new StreamableHTTPClientTransport(new URL(address)),
  sse: () => new SSEClientTransport(new URL(address)),
};
const client = new Client(identity, { capabilities });
client.setRequestHandler(types.ListRootsRequestSchema, answers.roots);
client.setRequestHandler(types.CreateMessageRequestSchema, answers.sampling);
client.setRequestHandler(types.ElicitRequestSchema, answers.elicitation);
await client.connect(transports[transport]());
await work(client);
