//! Faults in tools, their schemas, and the content that they return.

use mcpassay_peer::wire::json;

use super::words::*;
use crate::server::faults::effect::Effect;

/// Lists one more tool, which is not marked as read-only.
const fn lists(tool: &'static str) -> Effect {
    Rewrites(FirstPage("tools/list"), Push("/result/tools", tool))
}

faults! {
    "tool-description-null": "Lists a tool whose description is null"
        => lists(r#"{"name": "extra", "description": null, "inputSchema": {"type": "object"}}"#);
    "tools-vary": "Lists a different tool each time"
        => Rewrites(FirstPage("tools/list"), Vary(|message, earlier| {
            let name = format!("extra_{earlier}");
            push(message, "/result/tools", json!({"name": name, "inputSchema": {"type": "object"}}));
        }));
    "shuffles-tools": "Lists its tools in a different order each time"
        => Rewrites(FirstPage("tools/list"), Vary(|message, earlier| {
            if let Some(tools) = message["result"]["tools"].as_array_mut() {
                let places = earlier.checked_rem(tools.len()).unwrap_or_default();
                tools.rotate_left(places);
            }
        }));
    "tool-name-with-spaces": "Lists a tool whose name has spaces"
        => lists(r#"{"name": "send a letter", "inputSchema": {"type": "object"}}"#);
    "tool-name-twice": "Lists two tools named write_mark"
        => lists(r#"{"name": "write_mark", "inputSchema": {"type": "object"}}"#);
    "input-schema-invalid": "Lists a tool with a parameter of the type \"text\""
        => lists(r#"{"name": "extra", "inputSchema": {"type": "object", "properties": {"a": {"type": "text"}}}}"#);
    "output-schema-invalid": "Lists a tool with an output of the type \"text\""
        => lists(r#"{"name": "extra", "inputSchema": {"type": "object"},
            "outputSchema": {"type": "object", "properties": {"a": {"type": "text"}}}}"#);
    "schema-refers-outside": "Lists a tool whose schema refers to another document"
        => lists(r#"{"name": "extra",
            "inputSchema": {"type": "object", "properties": {"a": {"$ref": "https://reference.invalid/a.json"}}}}"#);
    "icon-over-http": "Lists a tool whose icon has an http: address"
        => lists(r#"{"name": "extra", "inputSchema": {"type": "object"},
            "icons": [{"src": "http://reference.invalid/icon.png"}]}"#);
    "header-name-with-space": "Lists a tool whose x-mcp-header has a space"
        => lists(r#"{"name": "extra",
            "inputSchema": {"type": "object", "properties": {"a": {"type": "string", "x-mcp-header": "My Region"}}}}"#);
    "header-name-twice": "Lists a tool with two x-mcp-header names that differ only in case"
        => lists(r#"{"name": "extra", "inputSchema": {"type": "object", "properties": {
            "a": {"type": "string", "x-mcp-header": "Region"}, "b": {"type": "string", "x-mcp-header": "REGION"}}}}"#);
    "header-on-number": "Lists a tool with x-mcp-header on a number"
        => lists(r#"{"name": "extra",
            "inputSchema": {"type": "object", "properties": {"a": {"type": "number", "x-mcp-header": "Weight"}}}}"#);
    "header-inside-array": "Lists a tool with x-mcp-header on the items of an array"
        => lists(r#"{"name": "extra", "inputSchema": {"type": "object", "properties": {
            "a": {"type": "array", "items": {"type": "string", "x-mcp-header": "Region"}}}}}"#);

    "text-is-number": "Makes run_diagnostics return a number as its text"
        => Rewrites(Tool("run_diagnostics"), Set("/result/content/0/text", "7"));
    "tool-hangs": "Never answers a call of show_documents"
        => Rewrites(Tool("show_documents"), Drop);
    "unknown-tool-succeeds": "Answers a call of an unknown tool with a success"
        => Rewrites(Refusal(&[UnknownTool]), Succeed(r#"{"content": [{"type": "text", "text": "Done."}]}"#));
    "unknown-tool-is-tool-error": "Reports an unknown tool as one that ran and failed"
        => Rewrites(
            Refusal(&[UnknownTool]),
            Succeed(r#"{"content": [{"type": "text", "text": "Unknown tool"}], "isError": true}"#),
        );
    "skips-argument-checks": "Runs a tool whatever its arguments"
        => Overlooks(&[BadArguments]);
    "demands-arguments": "Refuses a tool call that has no arguments member"
        => Refuses(|_, request| request["method"] == "tools/call" && request["params"].get("arguments").is_none());
    "parses-string-arguments": "Parses a string argument whose text is JSON"
        => Misreads(|message| {
            let arguments = message.pointer_mut("/params/arguments").and_then(Value::as_object_mut);
            for argument in arguments.into_iter().flat_map(|arguments| arguments.values_mut()) {
                if let Some(parsed) = argument.as_str().and_then(|text| json::read(text).ok()) {
                    *argument = parsed;
                }
            }
        });
    "omits-structured-content": "Makes add return no structuredContent"
        => Rewrites(Tool("add"), Remove("/result/structuredContent"));
    "structured-content-misfits": "Makes add return its sum as a string"
        => Rewrites(Tool("add"), Set("/result/structuredContent/sum", r#""many""#));
    "structured-content-alone": "Makes add return no text beside its structuredContent"
        => Rewrites(Tool("add"), Set("/result/content", "[]"));
    "error-structure-misfits": "Gives an error of add a structuredContent that its schema does not allow"
        => Rewrites(
            AnswerIf("tools/call", |params, result| params["name"] == "add" && result["isError"] == true),
            Set("/result/structuredContent", r#"{"problem": "refused"}"#),
        );
    "shows-secrets": "Makes show_environment give the values of its _TOKEN variables"
        => Rewrites(Tool("show_environment"), Edit(|message| message["result"]["content"][0]["text"] = tokens().into()));
    "image-is-data-url": "Makes show_media put a data: prefix on its picture"
        => Rewrites(Tool("show_media"), Set("/result/content/0/data", r#""data:image/png;base64,AAAA""#));
    "image-type-is-extension": "Makes show_media give \"png\" as a MIME type"
        => Rewrites(Tool("show_media"), Set("/result/content/0/mimeType", r#""png""#));
}
