// An unmodified SDK client. It starts a stdio server, calls the tools that it is given, and prints what it saw.
// Its argument is JSON: {command, calls: [{name, arguments}], consent}. With `consent`, it answers elicitation so.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { command, calls, consent } = JSON.parse(process.argv[2]);
const capabilities = consent === undefined ? {} : { elicitation: { form: {} } };
const client = new Client({ name: "proxied", version: "1" }, { capabilities, versionNegotiation: { mode: "auto" } });
const questions = [];
if (consent !== undefined) {
  client.setRequestHandler("elicitation/create", ({ params }) => {
    questions.push(params.message);
    return { action: "accept", content: { allow: consent } };
  });
}
await client.connect(new StdioClientTransport({ command: command[0], args: command.slice(1) }));
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const answers = [];
for (const call of calls) {
  answers.push(await client.callTool(call).then(JSON.stringify, (error) => `error: ${error.message}`));
}
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), tools, questions, answers }));
await client.close();
