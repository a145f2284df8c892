// The bridge mcp-proxy as the client of a stdio server, with an application behind it. Arguments: stdio EXECUTABLE
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { address, identity, work } from "./steps.mjs";

const HOST = "127.0.0.1";
// Below the ports that the system hands out, one of which could be taken before the bridge has started.
const port = 10_000 + (process.pid % 20_000);
const probe = createServer().listen(port, HOST);
await once(probe, "listening");
await once(probe.close(), "close");

const program = fileURLToPath(new URL("node_modules/.bin/mcp-proxy", import.meta.url));
const words = [program, "--host", HOST, "--port", port, "--", address];
const bridge = spawn(process.execPath, words, { stdio: ["ignore", "ignore", "inherit"] });
// It ends as the bridge does, so that a crash is seen.
bridge.on("exit", (status, signal) => (signal ? process.kill(process.pid, signal) : process.exit(status)));
const listens = () => {
  const socket = connect(port, HOST);
  return once(socket, "connect").then(() => socket.destroy(), () => setTimeout(50).then(listens));
};
await listens();

const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
let sent = 0;
async function send(method, params) {
  const id = method.startsWith("notifications/") ? undefined : ++sent;
  const body = JSON.stringify({ jsonrpc: "2.0", id, method, params });
  const response = await fetch(`http://${HOST}:${port}/mcp`, { method: "POST", headers, body });
  headers["mcp-session-id"] ??= response.headers.get("mcp-session-id");
  const events = (await response.text()).split("\n").filter((line) => line.startsWith("data: {"));
  const answer = events.map((line) => JSON.parse(line.slice(6))).find((it) => it.id === id && !it.method);
  if (id && !answer?.result) throw new Error(JSON.stringify(answer?.error));
  return answer?.result;
}

async function listTools(cursor, pagesLeft = 50) {
  const { tools, nextCursor } = await send("tools/list", { cursor });
  const rest = nextCursor === undefined || !pagesLeft ? [] : (await listTools(nextCursor, pagesLeft - 1)).tools;
  return { tools: [...tools, ...rest] };
}

await send("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: identity });
await send("notifications/initialized");
await work({
  listTools,
  callTool: (params) => send("tools/call", params),
  readResource: (params) => send("resources/read", params),
  close: () => bridge.kill(),
});
