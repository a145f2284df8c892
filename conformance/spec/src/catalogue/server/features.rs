//! Resources, prompts and completion.

use super::words::*;

rows! {
    RESOURCES_RESULT = must("resources.list.result", RESOURCE_LISTING).needs("resources")
        .says("The result of `resources/list` has the shape that the schema gives.")
        .mend("Correct the member that the report names.");
    RESOURCES_STABLE = debatable("resources.list.same-for-all", RESOURCE_CAPABILITY).stateless().needs("resources")
        .rests_on(Control)
        .says("The set of resources does not depend on the connection or on earlier requests, though it may change over time.")
        .mend("Build the list from the server's state and the caller's credentials alone.");
    TEMPLATES_RESULT = must("resources.templates.result", RESOURCE_TEMPLATES).needs("resources")
        .says("The result of `resources/templates/list` has the shape that the schema gives.")
        .mend("Correct the member that the report names.");
    TEMPLATE_SYNTAX = must("resources.templates.syntax", RESOURCE_TEMPLATES).needs("resources")
        .says("The braces of a `uriTemplate` are paired and not nested, and each pair names a variable.")
        .mend("Write the template as RFC 6570 defines it.");
    READ_RESULT = must("resources.read.result", RESOURCE_READING).needs("resources")
        .says("The result of `resources/read` has the shape that the schema gives.")
        .mend("Give each item a `uri`, and a `text` or a `blob`.");
    URI_SYNTAX = must("resources.uri.syntax", RESOURCE_URIS).needs("resources").before(V2025_06_18, Debatable)
        .says("A resource's `uri` is a URI as RFC 3986 defines it.")
        .mend("Add a scheme, and percent-encode the rest.");
    BLOB_BASE64 = must("resources.blob.base64", RESOURCE_SECURITY).needs("resources")
        .says("A resource's `blob` is Base64.")
        .mend("Encode the bytes with the standard alphabet.");
    LISTED_READABLE = practice("resources.read.listed", RESOURCE_READING).needs("resources").rests_on(Control)
        .says("A resource that was just listed can be read.")
        .mend("Look resources up by the very URI that is listed, and list only those that can be read.");
    MISSING_IS_ERROR = must("resources.missing.error", RESOURCE_ERRORS).needs("resources").before(V2026_07_28, Should)
        .rests_on(Provocation)
        .says("Reading a resource that does not exist gives an error, not empty contents.")
        .mend("Answer with an error.");
    MISSING_CODE = must("resources.missing.code", RESOURCE_ERRORS).needs("resources").before(V2026_07_28, Should)
        .rests_on(Provocation)
        .says("The error for a missing resource has the code -32602, or -32002 in the revisions with a handshake.")
        .mend("Raise the SDK's protocol error with that code rather than a plain exception.");
    BAD_URI_CODE = practice("resources.bad-uri.code", RESOURCE_ERRORS).needs("resources").rests_on(Provocation)
        .says("A malformed URI is refused as the client's mistake, not as an internal error.")
        .mend("Catch the URI parser's exception, and answer with -32602.");
    UPDATED_SUBSCRIBED = practice("resources.updated.subscribed", RESOURCE_SUBSCRIPTIONS).handshake().rests_on(Control)
        .needs("resources.subscribe").reach(A_TOOL)
        .says("Updates to resources are announced only to a client that holds a subscription.")
        .mend("Keep subscriptions for each session, and remove them on `resources/unsubscribe`.");
    PROMPTS_RESULT = must("prompts.list.result", PROMPT_LISTING).needs("prompts")
        .says("The result of `prompts/list` has the shape that the schema gives.")
        .mend("Correct the member that the report names.");
    PROMPTS_STABLE = debatable("prompts.list.same-for-all", PROMPT_CAPABILITY).stateless().needs("prompts")
        .rests_on(Control)
        .says("The set of prompts does not depend on the connection or on earlier requests, though it may change over time.")
        .mend("Build the list from the server's state and the caller's credentials alone.");
    PROMPT_UNIQUE = practice("prompts.name.unique", PROMPT_LISTING).needs("prompts")
        .says("No two prompts have the same name.")
        .mend("Rename or remove one.");
    PROMPT_RESULT = must("prompts.get.result", PROMPT_GETTING).needs("prompts")
        .says("The result of `prompts/get` has the shape that the schema gives.")
        .mend("Give each message the role \"user\" or \"assistant\", and one block of content.");
    PROMPT_RESOURCE = debatable("prompts.embedded-resource", PROMPT_RESOURCES).needs("prompts")
        .says("A resource in a prompt has a valid URI and a MIME type, which the schema lets it omit.")
        .mend("Give the resource a `uri` with a scheme, and a `mimeType`.");
    PROMPT_UNKNOWN = should("prompts.get.unknown", PROMPT_ERRORS).needs("prompts").rests_on(Provocation)
        .says("Asking for a prompt that does not exist gives the error -32602.")
        .mend("Raise the SDK's protocol error with that code rather than a plain exception.");
    PROMPT_ARGUMENT = should("prompts.get.missing-argument", PROMPT_ERRORS).needs("prompts").rests_on(Provocation)
        .says("Leaving out a required argument of a prompt gives the error -32602.")
        .mend("Check the arguments before rendering the prompt.");
    COMPLETION_RESULT = must("completion.result", COMPLETION_RESULTS).needs("completions")
        .says("The result of `completion/complete` has the shape that the schema gives.")
        .mend("Return `completion.values` as a list of strings.");
    COMPLETION_LIMIT = must("completion.at-most-100", COMPLETION_RESULTS).needs("completions")
        .says("A completion has at most 100 values.")
        .mend("Cut the list, and set `hasMore`.");
    COMPLETION_TOTAL = practice("completion.total", COMPLETION_RESULTS).needs("completions")
        .says("A completion's `total` is no less than the number of its values.")
        .mend("Count the matches before cutting the list.");
    COMPLETION_UNKNOWN = should("completion.unknown-prompt", COMPLETION_ERRORS).since(V2025_03_26).needs("completions")
        .rests_on(Provocation)
        .says("Completing an argument of a prompt that does not exist gives the error -32602.")
        .mend("Look the prompt up first.");
}
