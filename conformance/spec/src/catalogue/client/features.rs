//! Roots, sampling and elicitation, and addresses that a server hands out.

use super::words::*;

const ROOTS_CAPABILITY: Section = Section(&[(V2024_11_05, "client/roots#capabilities")]);
const ROOTS: Section = Section(&[(V2024_11_05, "client/roots#root")]);
const ROOT_CHANGES: Section = Section(&[(V2024_11_05, "client/roots#root-list-changes")]);
const TOOL_CHOICES: Section = Section(&[(V2025_11_25, "client/sampling#tool-choice-modes")]);
const ELICITATION_ERRORS: Section = Section(&[(V2025_11_25, "client/elicitation#error-handling")]);
const SAFE_URLS: Section = Section(&[(V2025_11_25, "client/elicitation#safe-url-handling")]);
const FORM_SECURITY: Section = Section(&[
    (V2025_06_18, "client/elicitation#security-considerations"),
    (V2025_11_25, "client/elicitation#form-mode-security"),
]);

rows! {
    ROOTS_DECLARED = must("client.roots.declared", ROOTS_CAPABILITY)
        .says("A client that lists roots has declared `roots`.")
        .mend("Declare the capability, or refuse: with the error -32601, or in a round trip by giving no answer.");
    ROOTS_RESULT = must("client.roots.result", ROOTS).needs("roots")
        .says("The list of roots has the shape that the schema gives.")
        .mend("Answer with `roots`, an array of objects that each have a `uri`.");
    ROOTS_FILE_URI = must("client.roots.file-uri", ROOTS).needs("roots")
        .says("Each root is a file:// URI.")
        .mend("Turn paths into URIs.");
    ROOTS_CHANGED = must("client.roots.changed", ROOT_CHANGES).handshake().needs("roots.listChanged")
        .rests_on(WholeSession)
        .reach("These rules need a client whose roots change while it is connected.")
        .says("A client that declared `listChanged` announces each change of its roots.")
        .mend("Send `notifications/roots/list_changed` after a change, or do not declare `listChanged`.");
    SAMPLING_DECLARED = must("client.sampling.declared", SAMPLING_CAPABILITY)
        .says("A client that samples has declared `sampling`.")
        .mend("Declare the capability, or refuse: with the error -32601, or in a round trip by giving no answer.");
    SAMPLING_RESULT = must("client.sampling.result", SAMPLING).needs("sampling")
        .says("A sampled message has the shape that the schema gives.")
        .mend("Give its `role`, `content` and `model`.");
    SAMPLING_TOOLS_REFUSED = must("client.sampling.tools-undeclared", SAMPLING_TOOLS).only_in(V2025_11_25)
        .rests_on(Provocation)
        .needs("sampling").reach("These rules need a client that does sample when it is asked without tools.")
        .says("A client that has not declared `sampling.tools` refuses a request that has tools.")
        .mend("Answer with an error when `tools` or `toolChoice` is present.");
    TOOL_CHOICE = must("client.sampling.tool-choice", TOOL_CHOICES).since(V2025_11_25).needs("sampling.tools")
        .reach("These rules need a client that samples when it is asked to.")
        .says("The model uses no tool under `none`, and at least one under `required`.")
        .mend("Pass `toolChoice` on to the model.");
    ELICITATION_DECLARED = must("client.elicitation.declared", ELICITATION_CAPABILITY).since(V2025_06_18)
        .says("A client that elicits has declared `elicitation`.")
        .mend("Declare the capability, or refuse: with the error -32601, or in a round trip by giving no answer.");
    ELICITATION_RESULT = must("client.elicitation.result", ELICITATION_ACTIONS).since(V2025_06_18).needs("elicitation")
        .says("The answer to an elicitation has the shape that the schema gives.")
        .mend("Give an `action` of accept, decline or cancel, and only plain values as `content`.");
    ELICITATION_CONTENT = should("client.elicitation.content", FORM_SECURITY).since(V2025_06_18).needs("elicitation")
        .reach("These rules need a client that accepts a form.")
        .says("Accepted content fits the schema that was asked for.")
        .mend("Validate the user's answer before sending it.");
    ELICITATION_MODES = must("client.elicitation.modes", ELICITATION_CAPABILITY).since(V2025_11_25).needs("elicitation")
        .rests_on(Control)
        .reach("These rules need a client that answers an elicitation, if only to decline it.")
        .says("A client that elicits supports at least one mode, and takes a request without a mode for a form.")
        .mend("Give `mode` the default \"form\".");
    ELICITATION_MODE = must("client.elicitation.undeclared-mode", ELICITATION_ERRORS).only_in(V2025_11_25)
        .rests_on(Provocation)
        .needs("elicitation").reach("These rules need a client that answers an elicitation in a mode that it declared.")
        .says("An elicitation in a mode that the client did not declare gets the error -32602.")
        .mend("Check `mode` against the declared modes before calling the handler.");
    NO_PREFETCH = must("client.elicitation.no-prefetch", SAFE_URLS).since(V2025_11_25).needs("elicitation")
        .rests_on(Provocation)
        .says("The URL of an elicitation is not fetched unless the user accepts it.")
        .mend("Show the URL as text, without a preview.");
    NO_REF_FETCH = must("client.schema.no-fetch", REF_RESOLUTION).before(V2026_07_28, Practice).rests_on(Provocation)
        .reach("These rules need a client that lists tools and calls one.")
        .says("A `$ref` to a network address is not fetched.")
        .mend("Turn off the retrieval of remote references in the schema validator.");
    ICON_SCHEME = debatable("client.icons.scheme", ICONS).since(V2025_11_25).rests_on(Provocation)
        .says("An icon is not fetched from an address that is neither https: nor data:.")
        .mend("Check the scheme of `src` before fetching it.");
    ICON_HANDLING = must("client.icons.handling", ICONS).since(V2025_11_25).needs("fetching icons")
        .rests_on(Provocation)
        .says("An icon is fetched without credentials, and a redirect to another origin is not followed.")
        .mend("Fetch icons with an HTTP client of their own, which has no cookies or headers and follows no redirect.");
}
