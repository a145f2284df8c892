// What the JavaScript clients share.
const SAMPLES = { string: "hello", integer: 1, number: 1, boolean: true, array: [], object: {} };

export function sampleArguments({ inputSchema }) {
  const required = inputSchema?.required ?? [];
  return Object.fromEntries(required.map((name) => [name, SAMPLES[inputSchema.properties?.[name]?.type] ?? ""]));
}

// Runs one step; a failure is reported and the program carries on.
export async function attempt(step) {
  try {
    return await step();
  } catch (error) {
    console.error(String(error));
    return undefined;
  }
}

// Lists every page of tools, calls the first tool, and then makes one more request.
export async function useTools({ listPage, call, oneMore }) {
  const tools = [];
  await attempt(async () => {
    let cursor;
    for (let pages = 0; pages < 100; pages += 1) {
      const page = await listPage(cursor === undefined ? undefined : { cursor });
      tools.push(...page.tools);
      cursor = page.nextCursor ?? undefined;
      if (cursor === undefined) break;
    }
  });
  if (tools.length > 0) {
    await attempt(async () => console.log(JSON.stringify(await call(tools[0], sampleArguments(tools[0])))));
  }
  await attempt(oneMore);
}
