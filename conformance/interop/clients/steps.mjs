// What the clients on both TypeScript SDKs do. Arguments: stdio EXECUTABLE | http URL | sse URL
export const [transport, address] = process.argv.slice(2);
export const identity = { name: "interop-client", version: "1.0.0" };
export const capabilities = { roots: {}, sampling: {}, elicitation: {} };
export const answers = {
  roots: () => ({ roots: [{ uri: "file:///nonexistent" }] }),
  sampling: () => ({ role: "assistant", content: { type: "text", text: "Hello." }, model: "none" }),
  elicitation: () => ({ action: "accept", content: { name: "any" } }),
};

// Like an application, it reports a request that fails and goes on to the next.
export async function work(client) {
  let name = "echo";
  const steps = [
    async () => (name = (await client.listTools()).tools[0].name),
    () => client.callTool({ name, arguments: { text: "hi" } }),
    () => client.readResource({ uri: "note://hello" }),
  ];
  for (const step of steps) {
    await step().catch((error) => console.error(String(error)));
  }
  await client.close();
}
