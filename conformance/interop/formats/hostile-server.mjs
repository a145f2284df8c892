// A stdio server that puts the string in a JSON file wherever a server may, and answers an unknown method wrongly.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const text = JSON.parse(readFileSync(process.argv[2], "utf8"));
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const results = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: text, version: text } },
    "tools/list": { tools: [{ name: text, description: text, inputSchema: { type: "object" } }] },
    ping: {},
  };
  const answer = method in results ? { result: results[method] } : { error: { code: 1, message: text } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
