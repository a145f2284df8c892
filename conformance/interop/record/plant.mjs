// Plants one fault in a program on a TypeScript SDK: a `_meta` key that breaks the format, in each tool call or its result.
const stringify = JSON.stringify;
const spoilt = (part) => ({ ...part, _meta: { ...part._meta, "no such key!": true } });

JSON.stringify = (value, ...rest) => {
  if (value?.method === "tools/call" && value.jsonrpc) return stringify({ ...value, params: spoilt(value.params) }, ...rest);
  if (value?.result?.content && value.jsonrpc) return stringify({ ...value, result: spoilt(value.result) }, ...rest);
  return stringify(value, ...rest);
};
