// What the servers on both TypeScript SDKs offer, and how they listen.
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { z } from "zod";

const LONGEST_DELAY_MS = 5000;

export const annotations = { readOnlyHint: true };
export const say = (text) => ({ content: [{ type: "text", text }] });

export const echo = {
  description: "Returns the text after a delay.",
  input: { text: z.string(), delay_ms: z.number().int().optional() },
  async run({ text, delay_ms = 0 }, progressToken, notify) {
    if (progressToken !== undefined) {
      await notify({ method: "notifications/progress", params: { progressToken, progress: 1, total: 2 } });
    }
    await setTimeout(Math.max(0, Math.min(delay_ms, LONGEST_DELAY_MS)));
    return say(text);
  },
};

export const measure = {
  description: "Counts the characters and words of the text.",
  input: { text: z.string() },
  output: { characters: z.number().int(), words: z.number().int() },
  run({ text }) {
    const size = { characters: text.length, words: text.split(/\s+/).filter(Boolean).length };
    return { ...say(JSON.stringify(size)), structuredContent: size };
  },
};

export const nameForm = {
  message: "What is your name?",
  requestedSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
};

export const welcome = (uri) => ({ contents: [{ uri: uri.href, text: "Welcome." }] });
export const page = (uri, { number }) => ({ contents: [{ uri: uri.href, text: `Page ${number}.` }] });
export const review = ({ topic }) => ({
  messages: [{ role: "user", content: { type: "text", text: `Review ${topic}.` } }],
});

/** Serves `handle` at /mcp on loopback. An exception costs one request, as in a web framework. */
export function listen(port, handle) {
  createServer(async (request, response) => {
    try {
      if (request.url.split("?")[0] === "/mcp") await handle(request, response);
      else response.writeHead(404).end();
    } catch (error) {
      console.error(error);
      if (!response.headersSent) response.writeHead(500);
      response.end();
    }
  }).listen(Number(port), "127.0.0.1");
}

/** A handler that gives each session a transport, connected to the server that `serverFor` returns. */
export function withSessions(Transport, options, serverFor) {
  const open = new Map();
  return async (request, response) => {
    const session = request.headers["mcp-session-id"];
    if (session !== undefined) {
      if (open.has(session)) await open.get(session).handleRequest(request, response);
      else response.writeHead(404).end();
      return;
    }
    const transport = new Transport({
      ...options,
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => open.set(id, transport),
      onsessionclosed: (id) => open.delete(id),
    });
    await serverFor().connect(transport);
    await transport.handleRequest(request, response);
  };
}
