//! What a server's results and notifications hold, in the places that are easy to overlook.

use super::script::modern;
use super::*;

fn listing(tool: Value) -> Script {
    let mut script = Script::opened(V2026_07_28, Http);
    script.healthy(100);
    script.ask(&modern(101, "tools/list", json!({})), &result(101, json!({"tools": [tool]})));
    script
}

#[test]
fn the_metadata_of_a_tool_is_judged_and_its_schema_is_not() {
    let bad = json!({"_meta": {"_bad key": 1}});
    let in_schema = json!({"name": "a", "inputSchema": {"properties": bad}, "_meta": {"good": 1}});
    assert_eq!(listing(bad).finding("jsonrpc.message.meta-keys"), Some(Broke));
    assert_eq!(listing(in_schema).finding("jsonrpc.message.meta-keys"), Some(Held));
}

#[test]
fn the_type_of_a_mirrored_argument_may_be_written_elsewhere() {
    for (mut property, finding) in [
        (json!({"anyOf": [{"type": "number"}, {"type": "null"}]}), Some(Broke)),
        (json!({"anyOf": [{"type": "integer"}, {"type": "null"}]}), Some(Held)),
        (json!({"$ref": "#/$defs/list"}), Some(Broke)),
        (json!({"$ref": "#/properties/a"}), None),
    ] {
        property["x-mcp-header"] = "A".into();
        let schema = json!({"type": "object", "properties": {"a": property}, "$defs": {"list": {"type": "array"}}});
        assert_eq!(listing(json!({"name": "a", "inputSchema": schema})).finding("tools.header.type"), finding);
    }
}

#[test]
fn a_request_for_input_has_its_shape() {
    for (member, value, finding) in
        [("requestState", json!("a"), Held), ("requestState", json!({}), Broke), ("inputRequests", json!([]), Broke)]
    {
        let mut script = Script::opened(V2026_07_28, Stdio);
        let asks = json!({"resultType": "input_required", member: value});
        script.ask(&modern(101, "tools/call", json!({"name": "a"})), &result(101, asks));
        assert_eq!(script.finding("round-trip.not-empty"), Some(finding));
    }
}

#[test]
fn the_lowest_log_level_cannot_be_disobeyed() {
    for (level, finding) in [("debug", None), ("info", None), ("error", Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.peer.capabilities = json!({"logging": {}});
        script.ask(&request(101, "logging/setLevel", json!({"level": level})), &result(101, json!({})));
        script.healthy(102);
        script.line(Server, &notification("notifications/message", json!({"level": "info", "data": 1})));
        assert_eq!(script.finding("logging.level.respected"), finding);
    }
}

#[test]
fn a_batch_that_was_ignored_does_not_hide_later_log_messages() {
    for (earlier, finding) in [(json!([discovery(101)]), Some(Broke)), (request(101, "tools/list", json!({})), None)] {
        let mut script = Script::opened(V2026_07_28, Stdio);
        script.line(Client, &earlier);
        script.healthy(102);
        script.line(Client, &modern(103, "tools/call", json!({"name": "a"})));
        script.line(Server, &notification("notifications/message", json!({"level": "info", "data": 1})));
        assert_eq!(script.finding("logging.only-when-asked"), finding);
    }
}

#[test]
fn a_link_to_a_resource_needs_a_uri_too() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    let link = json!({"type": "resource_link", "name": "a", "uri": "/a/path"});
    script.ask(&slow(101), &result(101, json!({"content": [link]})));
    assert_eq!(script.finding("resources.uri.syntax"), Some(Broke));
}

#[test]
fn each_expression_of_a_template_names_a_variable() {
    for (template, finding) in [("a://{_}/{+b}", Held), ("a://{+}", Broke), ("a://{b", Broke), ("a://b}", Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.peer.capabilities = json!({"resources": {}});
        let page = json!({"resourceTemplates": [{"name": "a", "uriTemplate": template}]});
        script.ask(&request(101, "resources/templates/list", Value::Null), &result(101, page));
        assert_eq!(script.finding("resources.templates.syntax"), Some(finding), "{template}");
    }
}

#[test]
fn a_listed_uri_is_no_flaw_of_ours_unless_it_has_both_a_space_and_no_scheme() {
    for (uri, finding) in [("memo://a b", None), ("/a/path", None), ("a b", Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.peer.capabilities = json!({"resources": {}});
        script.ask(&request(101, "resources/read", json!({"uri": uri})), &error(101, -32603));
        assert_eq!(script.finding("resources.bad-uri.code"), finding, "{uri}");
    }
}

#[test]
fn a_uri_is_held_to_rfc_3986() {
    for (uri, finding) in
        [("notes://a/b%20c?d#e", Held), ("notes://a/b c", Broke), ("notes://a/%zz", Broke), ("notes://a/é", Doubt)]
    {
        let mut script = Script::opened(V2025_11_25, Stdio);
        let listed = json!({"resources": [{"name": "a", "uri": uri}]});
        script.ask(&request(101, "resources/list", Value::Null), &result(101, listed));
        assert_eq!(script.finding("resources.uri.syntax"), Some(finding), "{uri}");
    }
}

#[test]
fn the_structure_of_an_error_is_doubted_if_it_misfits_and_proves_nothing_if_it_fits() {
    for (n, finding) in [(json!(1), None), (json!("one"), Some(Doubt))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        let schema = json!({"type": "object", "properties": {"n": {"type": "number"}}});
        script.peer.tools = vec![json!({"name": "a", "inputSchema": {"type": "object"}, "outputSchema": schema})];
        let failure = json!({"content": [], "isError": true, "structuredContent": {"n": n}});
        script.ask(&request(101, "tools/call", json!({"name": "a"})), &result(101, failure));
        assert_eq!(script.finding("tools.structured.conforms"), finding);
    }
}

#[test]
fn a_listed_resource_that_cannot_be_read_is_named() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.peer.capabilities = json!({"resources": {}});
    let listed = json!({"resources": [{"name": "a", "uri": "notes://a"}, {"name": "b", "uri": "notes://b"}]});
    script.ask(&request(101, "resources/list", Value::Null), &result(101, listed));
    script.ask(&request(102, "resources/read", json!({"uri": "notes://a"})), &result(102, json!({"contents": []})));
    script.ask(&request(103, "resources/read", json!({"uri": "notes://b"})), &error(103, -32603));
    assert_eq!(script.evidence("resources.read.listed").unwrap().place, "resource notes://b");
}
