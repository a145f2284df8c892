// Writes agent-cards.json with fresh keys: node vectors/cards/generate.mjs
// It shares no code with the verifier, and each case spells out what is signed instead of deriving it.
import { constants, createHmac, generateKeyPairSync, sign } from "node:crypto";
import { writeFileSync } from "node:fs";

const canonical = (value) => {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const members = Object.keys(value).toSorted();
  return `{${members.map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`).join(",")}}`;
};
const encoded = (text) => Buffer.from(text).toString("base64url");

const pairs = {
  p256: generateKeyPairSync("ec", { namedCurve: "P-256" }),
  other: generateKeyPairSync("ec", { namedCurve: "P-256" }),
  p384: generateKeyPairSync("ec", { namedCurve: "P-384" }),
  ed25519: generateKeyPairSync("ed25519"),
  rsa: generateKeyPairSync("rsa", { modulusLength: 2048 }),
  rsa1024: generateKeyPairSync("rsa", { modulusLength: 1024 }),
};
const keys = {};
for (const [name, { publicKey }] of Object.entries(pairs)) {
  keys[name] = { ...publicKey.export({ format: "jwk" }), kid: name };
  if (!["other", "rsa1024"].includes(name)) keys[`${name}-pem`] = publicKey.export({ format: "pem", type: "spki" });
}
keys.set = { keys: [keys.other, keys.rsa, keys.p256] };
keys.encryption = { ...keys.p256, use: "enc" };
keys["rsa-for-pss"] = { ...keys.rsa, alg: "PS256" };

function signature(payload, { alg = "ES256", by = "p256", header = {}, options = {} } = {}) {
  const head = encoded(JSON.stringify({ alg, typ: "JOSE", kid: by, ...header }));
  const input = Buffer.from(`${head}.${encoded(canonical(JSON.parse(JSON.stringify(payload))))}`);
  const pss = alg.startsWith("PS") ? { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: alg.slice(2) / 8 } : {};
  const key = { key: pairs[by].privateKey, dsaEncoding: "ieee-p1363", ...pss, ...options };
  let bytes = Buffer.alloc(0);
  if (alg === "HS256") bytes = createHmac("sha256", keys["rsa-pem"]).update(input).digest();
  else if (alg !== "none") bytes = sign(by === "ed25519" ? null : `sha${alg.slice(2)}`, input, key);
  return { protected: head, signature: bytes.toString("base64url") };
}

const place = { url: "https://agent.invalid/a2a", protocolBinding: "JSONRPC", protocolVersion: "1.0" };
const skill = { id: "sum", name: "Sum", description: "Adds numbers.", tags: ["math"] };
const card = {
  name: "Calculator",
  description: "Does sums.",
  supportedInterfaces: [place],
  version: "1.0.0",
  capabilities: { streaming: false },
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [skill],
};
const good = signature(card);

const cases = [];
function add(id, result, comment, { served = card, payload = served, signatures, key, edit = (text) => text, ...how } = {}) {
  const text = JSON.stringify({ ...served, signatures: signatures ?? [signature(payload, how)] });
  cases.push({ id, comment, key: key ?? how.by ?? "p256", card: edit(text), result });
}

const algorithms = { ES256: "p256", ES384: "p384", EdDSA: "ed25519", Ed25519: "ed25519" };
for (const alg of ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]) algorithms[alg] = "rsa";
for (const [alg, by] of Object.entries(algorithms)) add(alg, "valid", `Signed with ${alg}.`, { alg, by });
for (const alg of ["ES256", "ES384", "EdDSA", "RS256"]) {
  add(`${alg}-pem`, "valid", "A key in PEM has no id.", { alg, by: algorithms[alg], key: `${algorithms[alg]}-pem` });
}
add("key-set", "valid", "The key is chosen by its id.", { key: "set" });
add("rotation", "valid", "One good signature is enough.", { signatures: [{}, signature(card, { by: "other" }), good] });
add("respelled", "valid", "White space and escapes are not signed.", { edit: (text) => text.replace('"Calculator"', '\n "\\u0043alculator"') });

const params = { "\u{1f600}": 1e21, "\ufb33": 0.000001, é: "", list: [], off: false };
const extended = (extension) => ({ ...card, capabilities: { extensions: [{ uri: "urn:x", ...extension }] } });
add("free-json", "valid", "Free JSON keeps its empty values, and sorts by UTF-16.", { served: extended({ params }) });
const padded = {
  ...card,
  supportedInterfaces: [{ ...place, tenant: "" }],
  capabilities: { streaming: false, extensions: [] },
  securitySchemes: {},
  skills: [{ ...skill, examples: [] }],
  iconUrl: null,
};
add("defaults-removed", "valid", "Default values are not signed.", { served: padded, payload: card });
add("false-removed", "valid", "A plain boolean's default is not signed.", { served: extended({ required: false }), payload: extended({}) });
const empty = { ...card, description: "", skills: [], documentationUrl: "" };
add("required-kept", "valid", "REQUIRED and optional fields are signed though empty.", { served: empty });
add("required-restored", "valid", "A writer of ProtoJSON left them out.", { served: { ...empty, description: undefined, skills: undefined }, payload: empty });
const secured = (scopes) => ({ ...card, securityRequirements: [{ schemes: { key: scopes } }] });
add("empty-entry-kept", "valid", "An entry of a map stays when its list goes.", { served: secured({ list: [] }), payload: secured({}) });
add("unknown-field-signed", "valid", "A field of another version is signed as it is.", { served: { ...card, url: "" } });

const changed = (id, comment, change) => add(id, "mismatch", comment, { served: { ...card, ...change }, payload: card });
changed("url-changed", "The address was changed.", { supportedInterfaces: [{ ...place, url: "https://other.invalid/" }] });
changed("skill-changed", "A skill was changed.", { skills: [{ ...skill, description: "Adds." }] });
changed("optional-dropped", "An optional false is signed.", { capabilities: {} });
changed("unknown-field-added", "Nothing can be added to a signed card.", { note: "x" });
add("defaults-signed", "defaults-signed", "The signer did not remove default values.", { served: padded });
const partly = (id, comment, served, payload = card) => add(id, "partly-signed", comment, { served, payload });
partly("empty-entry-dropped", "A2A's SDK for Python signs no empty value.", secured({}));
partly("empty-message-dropped", "Not even a REQUIRED one.", { ...card, capabilities: {} }, { ...card, capabilities: undefined });
partly("empty-parameter-dropped", "Nor one in free JSON.", extended({ params: { a: "", b: 1 } }), extended({ params: { b: 1 } }));
partly("old-fields-added", "It adds the fields of 0.3 as it serves the card.", { ...card, url: place.url, protocolVersion: "0.3" });
add("old-address-changed", "mismatch", "It only repeats signed addresses there.", { served: { ...card, url: "https://other.invalid/" }, payload: card });
add("signatures-signed", "mismatch", "The payload has no signatures field.", { payload: { ...card, signatures: [] } });
add("own-key", "mismatch", "A key in the header is not trusted.", { by: "other", key: "p256", header: { kid: "p256", jwk: keys.other, jku: "https://keys.invalid/" } });
add("der-signature", "mismatch", "JWS has R and S side by side.", { options: { dsaEncoding: "der" } });
add("zero-signature", "mismatch", "R and S are zero.", { signatures: [{ ...good, signature: encoded(Buffer.alloc(64)) }] });
add("unsigned", "unsigned", "There is no signature.", { signatures: [] });
add("none", "algorithm", "The algorithm none.", { alg: "none" });
add("public-key-as-secret", "algorithm", "An HMAC under the public key.", { alg: "HS256", by: "rsa", key: "rsa-pem" });
add("other-id", "no-key", "The id is not the key's.", { header: { kid: "old" } });
add("other-curve", "no-key", "ES384 needs P-384.", { alg: "ES384" });
add("other-algorithm", "no-key", "The key is for PS256 only.", { alg: "RS256", by: "rsa", key: "rsa-for-pss" });
add("critical", "critical", "An extension that must be understood.", { header: { crit: ["x"], x: 1 } });
add("no-id", "malformed", "A2A requires kid.", { header: { kid: undefined } });
add("header-twice", "malformed", "The unprotected header repeats a name.", { signatures: [{ ...good, header: { alg: "none" } }] });
add("padded", "malformed", "Base64url has no padding.", { signatures: [{ ...good, signature: `${good.signature}==` }] });
add("member-twice", "bad-card", "Readers differ on which one counts.", { edit: (text) => text.replace("{", '{"name":"Other",') });
add("short-key", "bad-key", "RSA needs 2048 bits.", { alg: "RS256", by: "rsa1024" });
add("encryption-key", "bad-key", "The key is not for signatures.", { key: "encryption" });

const lines = (rows) => rows.map((row) => `    ${row}`).join(",\n");
const keyLines = lines(Object.entries(keys).map(([name, key]) => `"${name}": ${JSON.stringify(key)}`));
const caseLines = lines(cases.map((one) => JSON.stringify(one)));
writeFileSync(new URL("agent-cards.json", import.meta.url), `{\n  "format": 1,\n  "keys": {\n${keyLines}\n  },\n  "cases": [\n${caseLines}\n  ]\n}\n`);
