//! Roots, sampling and elicitation, and addresses that a server hands out.

use super::words::*;

const ROOTS_CAPABILITY: Section = Section(&[(V2024_11_05, "client/roots#capabilities")]);
const ROOTS: Section = Section(&[(V2024_11_05, "client/roots#root")]);
const ELICITATION_ERRORS: Section = Section(&[(V2025_11_25, "client/elicitation#error-handling")]);
const SAFE_URLS: Section = Section(&[(V2025_11_25, "client/elicitation#safe-url-handling")]);
const FORM_SECURITY: Section = Section(&[
    (V2025_06_18, "client/elicitation#security-considerations"),
    (V2025_11_25, "client/elicitation#form-mode-security"),
]);

rows! {
    ROOTS_DECLARED = must("client.roots.declared", ROOTS_CAPABILITY).handshake()
        .says("A client that lists roots has declared `roots`.")
        .mend("Declare the capability, or answer with the error -32601.");
    ROOTS_RESULT = must("client.roots.result", ROOTS).needs("roots")
        .says("The list of roots has the shape that the schema gives.")
        .mend("Answer with `roots`, an array of objects that each have a `uri`.");
    ROOTS_FILE_URI = must("client.roots.file-uri", ROOTS).needs("roots")
        .says("Each root is a file:// URI.")
        .mend("Turn paths into URIs.");
    SAMPLING_DECLARED = must("client.sampling.declared", SAMPLING_CAPABILITY).handshake()
        .says("A client that samples has declared `sampling`.")
        .mend("Declare the capability, or answer with the error -32601.");
    SAMPLING_RESULT = must("client.sampling.result", SAMPLING).needs("sampling")
        .says("A sampled message has the shape that the schema gives.")
        .mend("Give its `role`, `content` and `model`.");
    SAMPLING_TOOLS_REFUSED = must("client.sampling.tools-undeclared", SAMPLING_TOOLS).only_in(V2025_11_25)
        .needs("sampling")
        .says("A client that has not declared `sampling.tools` refuses a request that has tools.")
        .mend("Answer with an error when `tools` or `toolChoice` is present.");
    ELICITATION_DECLARED = must("client.elicitation.declared", ELICITATION_CAPABILITY).since(V2025_06_18).handshake()
        .says("A client that elicits has declared `elicitation`.")
        .mend("Declare the capability, or answer with the error -32601.");
    ELICITATION_RESULT = must("client.elicitation.result", ELICITATION_ACTIONS).since(V2025_06_18).needs("elicitation")
        .says("The answer to an elicitation has the shape that the schema gives.")
        .mend("Give an `action` of accept, decline or cancel, and only plain values as `content`.");
    ELICITATION_CONTENT = should("client.elicitation.content", FORM_SECURITY).since(V2025_06_18).needs("elicitation")
        .reach("These rules need a client that accepts a form.")
        .says("Accepted content fits the schema that was asked for.")
        .mend("Validate the user's answer before sending it.");
    ELICITATION_MODE = must("client.elicitation.undeclared-mode", ELICITATION_ERRORS).only_in(V2025_11_25)
        .needs("elicitation")
        .says("An elicitation in a mode that the client did not declare gets the error -32602.")
        .mend("Check `mode` against the declared modes before calling the handler.");
    NO_PREFETCH = must("client.elicitation.no-prefetch", SAFE_URLS).since(V2025_11_25).needs("elicitation")
        .says("The URL of an elicitation is not fetched unless the user accepts it.")
        .mend("Show the URL as text, without a preview.");
    NO_REF_FETCH = must("client.schema.no-fetch", REF_RESOLUTION).before(V2026_07_28, Practice)
        .reach("These rules need a client that lists tools and calls one.")
        .says("A `$ref` to a network address is not fetched.")
        .mend("Turn off the retrieval of remote references in the schema validator.");
    ICON_SCHEME = debatable("client.icons.scheme", ICONS).since(V2025_11_25)
        .says("An icon is not fetched from an address that is neither https: nor data:.")
        .mend("Check the scheme of `src` before fetching it.");
}
