//! Faults in the handshake, versions and capabilities.

use super::words::*;

faults! {
    "server-info-without-version": "Gives its name but not its version in the result of initialize"
        => Rewrites(Answer("initialize"), Remove("/result/serverInfo/version"));
    "refuses-unknown-capabilities": "Refuses a client that declares a capability that it does not know"
        => Refuses(|_, request| {
            let known = |name: &str| ["elicitation", "roots", "sampling"].contains(&name);
            has_unknown_member(&request["params"]["capabilities"], known)
        });
    "echoes-any-version": "Agrees to whatever version is asked for"
        => Rewrites(Answer("initialize"), Derive(|message, params| {
            message["result"]["protocolVersion"] = params["protocolVersion"].clone();
        }));
    "no-counter-offer": "Answers an unsupported version with an error"
        => Rewrites(AnswerIf("initialize", is_counter_offer), Fail(-32602));
    "offers-unsupported-version": "Offers 2024-11-05, but does not agree to it when asked"
        => Rewrites(Answer("initialize"), Derive(|message, params| {
            if params["protocolVersion"] == "2024-11-05" {
                message["result"]["protocolVersion"] = "2025-11-25".into();
            } else if is_counter_offer(params, &message["result"]) {
                message["result"]["protocolVersion"] = "2024-11-05".into();
            }
        }));
    "offers-oldest-version": "Offers 2024-11-05 in place of an unsupported version"
        => Rewrites(AnswerIf("initialize", is_counter_offer), Set("/result/protocolVersion", r#""2024-11-05""#));
    "links-on-any-revision": "Returns a resource link, though the agreed revision has none"
        => Rewrites(Tool("show_documents"), Push(
            "/result/content",
            r#"{"type": "resource_link", "uri": "reference://notes/guide", "name": "guide"}"#,
        ));
    "asks-before-initialized": "Asks for roots straight after the result of initialize"
        => Rewrites(Answer("initialize"), After(|_, _| {
            json!({"jsonrpc": "2.0", "id": "early", "method": "roots/list"})
        }));
    "serves-before-initialize": "Serves any request before initialize"
        => Overlooks(&[NotInitialized]);
    "no-ping": "Does not know the method ping"
        => Rewrites(Answer("ping"), Fail(-32601));
    "ping-says-pong": "Puts a member in the result of ping"
        => Rewrites(Answer("ping"), Set("/result/status", r#""pong""#));

    "no-tools-list": "Declares tools, but does not know tools/list"
        => Rewrites(Answer("tools/list"), Fail(-32601));
    "no-resources-list": "Declares resources, but does not know resources/list"
        => Rewrites(Answer("resources/list"), Fail(-32601));
    "no-prompts-list": "Declares prompts, but does not know prompts/list"
        => Rewrites(Answer("prompts/list"), Fail(-32601));
    "no-set-level": "Declares logging, but does not know logging/setLevel"
        => Rewrites(Answer("logging/setLevel"), Fail(-32601));
    "no-complete": "Declares completions, but does not know completion/complete"
        => Rewrites(Answer("completion/complete"), Fail(-32601));
    "no-subscribe": "Declares resources.subscribe, but does not know resources/subscribe"
        => Rewrites(Answer("resources/subscribe"), Fail(-32601));
    "undeclared-tools": "Has tools, but does not declare them"
        => Rewrites(Opening, Remove("/result/capabilities/tools"));
    "undeclared-resources": "Has resources, but does not declare them"
        => Rewrites(Opening, Remove("/result/capabilities/resources"));
    "undeclared-prompts": "Has prompts, but does not declare them"
        => Rewrites(Opening, Remove("/result/capabilities/prompts"));
    "undeclared-completions": "Suggests completions, but does not declare them"
        => Rewrites(Opening, Remove("/result/capabilities/completions"));
    "undeclared-logging": "Sends log messages, but does not declare logging"
        => Rewrites(Opening, Remove("/result/capabilities/logging"));
    "undeclared-list-changed": "Announces changes to its tools, but does not declare listChanged"
        => Rewrites(Opening, Remove("/result/capabilities/tools/listChanged"));
    "demands-initialized": "Refuses requests until notifications/initialized has come"
        => Quirk(Quirk::DemandsInitialized);
    "outlives-input": "Stays when its standard input is closed"
        => Quirk(Quirk::OutlivesInput);
}

fn is_counter_offer(params: &Value, result: &Value) -> bool {
    params["protocolVersion"] != result["protocolVersion"]
}
