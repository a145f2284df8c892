//! Tools, their schemas, and the content that they return.

use super::words::*;

rows! {
    LIST_RESULT = must("tools.list.result", TOOL_LISTING).needs("tools")
        .says("The result of `tools/list` has the shape that the schema gives.")
        .mend("Correct the member that the report names; leave optional members out rather than sending null.");
    LIST_STABLE = debatable("tools.list.same-for-all", TOOL_CAPABILITY).stateless().needs("tools").rests_on(Control)
        .says("The set of tools does not depend on the connection or on earlier requests, though it may change over time.")
        .mend("Build the list from the server's state and the caller's credentials alone.");
    LIST_ORDER = should("tools.list.order", TOOL_CAPABILITY).stateless().needs("tools")
        .says("The same tools are listed in the same order.")
        .mend("Sort them, or keep them in an ordered collection.");
    NAME_FORMAT = should("tools.name.format", TOOL_NAMES).since(V2025_11_25).needs("tools")
        .says("A tool's name is 1 to 128 ASCII letters, digits, underscores, hyphens and dots.")
        .mend("Rename the tool, and put the readable name in `title`.");
    NAME_UNIQUE = should("tools.name.unique", TOOL_NAMES).needs("tools").before(V2025_11_25, Practice)
        .says("No two tools have the same name.")
        .mend("Rename or remove one.");
    INPUT_SCHEMA = must("tools.input-schema.valid", JSON_SCHEMA).needs("tools").before(V2025_11_25, Debatable)
        .says("A tool's `inputSchema` is valid in its JSON Schema dialect.")
        .mend("Correct the keyword that the report names, or name the dialect that it is written in with `$schema`.");
    OUTPUT_SCHEMA = must("tools.output-schema.valid", JSON_SCHEMA).since(V2025_06_18).needs("output-schemas")
        .before(V2025_11_25, Debatable)
        .says("A tool's `outputSchema` is valid in its JSON Schema dialect.")
        .mend("Correct the keyword that the report names, or name the dialect that it is written in with `$schema`.");
    SCHEMA_REFS = practice("tools.schema.self-contained", REF_RESOLUTION).needs("tools")
        .says("Every `$ref` in a tool's schemas resolves inside that schema, since clients fetch nothing.")
        .mend("Copy the definition into `$defs`.");
    CALL_RESULT = must("tools.call.result", TOOL_CALLING).needs("tools").reach(A_TOOL)
        .says("The result of `tools/call` has the shape that the schema gives.")
        .mend("Correct the member that the report names.");
    CALL_IN_TIME = practice("tools.call.in-time", TOOL_CALLING).needs("tools").reach(A_TOOL).rests_on(Control)
        .says("A tool answers, or reports progress, before the client's timeout.")
        .mend("Send progress notifications during long work. If the tool is slow by nature, raise --timeout.");
    UNKNOWN_REFUSED = practice("tools.call.unknown-refused", TOOL_ERRORS).needs("tools").rests_on(Provocation)
        .says("A call to a tool that does not exist does not look like a success.")
        .mend("Answer with the error -32602.");
    UNKNOWN_IS_ERROR = practice("tools.call.unknown-is-protocol-error", TOOL_ERRORS).needs("tools")
        .rests_on(Provocation)
        .says("An unknown tool is reported as a JSON-RPC error, not as a tool that ran and failed.")
        .mend("Answer with the error -32602 rather than a result with `isError`.");
    ARGUMENTS_VALIDATED = debatable("tools.arguments.validated", TOOL_SECURITY).needs("tools").reach(A_TOOL)
        .rests_on(Provocation)
        .says("A call whose arguments break the tool's `inputSchema` does not succeed.")
        .mend("Validate arguments against the schema that is advertised.");
    ARGUMENTS_OPTIONAL = debatable("tools.arguments.optional", TOOL_CALLING).needs("tools").reach(A_TOOL)
        .rests_on(Control)
        .says("A tool that accepts empty arguments also accepts a call with no `arguments`.")
        .mend("Read absent `arguments` as {}.");
    ARGUMENTS_STRINGS = practice("tools.arguments.strings-kept", TOOL_CALLING).needs("tools").reach(A_TOOL)
        .rests_on(Control)
        .says("A string argument stays a string, though its text looks like JSON.")
        .mend("Do not parse an argument that the schema says is a string.");
    STRUCTURED_PRESENT = must("tools.structured.present", TOOL_OUTPUT).since(V2025_06_18).needs("output-schemas")
        .each_tool_with("outputSchema").reach(A_TOOL)
        .says("A tool that has an `outputSchema` returns `structuredContent` when it succeeds.")
        .mend("Return it, or drop the schema.");
    STRUCTURED_CONFORMS = must("tools.structured.conforms", TOOL_OUTPUT).since(V2025_06_18).needs("output-schemas")
        .each_tool_with("outputSchema").reach(A_TOOL)
        .says("`structuredContent` conforms to the tool's `outputSchema`.")
        .mend("Validate the result before sending it, and correct the result or the schema.");
    STRUCTURED_TEXT = should("tools.structured.also-text", TOOL_STRUCTURED).since(V2025_06_18).needs("tools")
        .reach(A_TOOL)
        .says("A result with `structuredContent` also has a text block, for clients that read only `content`.")
        .mend("Add the serialised JSON as text.");
    CREDENTIALS_KEPT = practice("credentials.not-disclosed", TOOL_SECURITY).needs("credentials").rests_on(Secret)
        .says("No result, error or request holds a credential that the server was given.")
        .mend("Remove the value from the text: whatever a server returns reaches a model and its logs.");
    MEDIA_BASE64 = must("content.media.base64", MEDIA_CONTENT).reach(A_TOOL)
        .says("The `data` of an image or of audio is Base64.")
        .mend("Send the bare Base64 text, without a data: prefix.");
    MEDIA_TYPE = must("content.media.mime-type", MEDIA_CONTENT).reach(A_TOOL)
        .says("The `mimeType` of an image or of audio is a MIME type.")
        .mend("Give a type and a subtype, as in image/png.");
    ICON_SCHEME = practice("content.icon.scheme", ICONS).since(V2025_11_25).needs("icons")
        .says("An icon's address is https: or data:, since clients refuse the others.")
        .mend("Serve the icon over HTTPS, or embed it.");
    HEADER_NAME = must("tools.header.name", HTTP_ANNOTATION).stateless().needs("header-parameters")
        .says("An `x-mcp-header` is a non-empty HTTP token.")
        .mend("Use letters, digits and hyphens.");
    HEADER_UNIQUE = must("tools.header.unique", HTTP_ANNOTATION).stateless().needs("header-parameters")
        .says("The `x-mcp-header` names of a tool differ in more than case.")
        .mend("Rename one of them.");
    HEADER_TYPE = must("tools.header.type", HTTP_ANNOTATION).stateless().needs("header-parameters")
        .says("`x-mcp-header` marks only a string, an integer or a boolean.")
        .mend("Remove the mark, or change the parameter's type.");
    HEADER_PLACE = must("tools.header.place", HTTP_ANNOTATION).stateless().needs("header-parameters")
        .says("`x-mcp-header` marks only a property that is reached through `properties` alone.")
        .mend("Move the parameter out of the array, the `$ref` or the composition.");
}
