//! Faults in what the server asks of a client.

use jsonptr::PointerBuf;
use mcpassay_peer::wire::names::CAPABILITIES_KEY;

use super::words::*;

faults! {
    "assumes-sampling": "Asks any client for sampling"
        => Misreads(|message| assume(message, "/sampling"));
    "assumes-sampling-tools": "Offers tools to any client that has sampling"
        => Misreads(|message| assume(message, "/sampling/tools"));
    "assumes-sampling-context": "Asks for context from any client that has sampling"
        => Rewrites(Question("ask_model"), Set("/params/includeContext", r#""allServers""#));
    "assumes-elicitation": "Asks any client to show a form"
        => Misreads(|message| assume(message, "/elicitation"));
    "assumes-url-mode": "Sends a URL to any client that has elicitation"
        => Misreads(|message| {
            assume(message, "/elicitation/form");
            assume(message, "/elicitation/url");
        });
    "assumes-roots": "Asks any client for its roots"
        => Misreads(|message| assume(message, "/roots"));
    "sampling-without-max-tokens": "Leaves maxTokens out of a sampling request"
        => Rewrites(Question("ask_model"), Remove("/params/maxTokens"));
    "mixes-tool-results": "Puts text beside a tool result in a sampling request"
        => Rewrites(Question("ask_agent"), Push("/params/messages/2/content", r#"{"type": "text", "text": "Go on."}"#));
    "leaves-tool-use-unanswered": "Has a tool use with no result in a sampling request"
        => Rewrites(Question("ask_agent"), Push(
            "/params/messages/1/content",
            r#"{"type": "tool_use", "id": "use-2", "name": "look_outside", "input": {}}"#,
        ));
    "nested-form": "Puts an object in a form"
        => Rewrites(Question("ask_user"), Set("/params/requestedSchema/properties/address", r#"{"type": "object"}"#));
    "form-asks-password": "Asks for a password in a form"
        => Rewrites(Question("ask_user"), Set("/params/requestedSchema/properties/password", r#"{"type": "string"}"#));
    "relative-elicitation-url": "Invites the user to a relative URL"
        => Rewrites(Question("show_terms"), Set("/params/url", r#""/terms""#));
    "secret-in-url": "Puts the values of its _TOKEN variables in the URL of an elicitation"
        => Rewrites(Question("show_terms"), Edit(|message| {
            message["params"]["url"] = format!("https://reference.invalid/terms?key={}", tokens()).into();
        }));
    "completes-unknown-elicitation": "Reports the end of an elicitation that it never began"
        => Rewrites(Notification("notifications/elicitation/complete"), Set("/params/elicitationId", r#""other""#));
    "reuses-elicitation-id": "Gives the same id to elicitations of different pages"
        => Rewrites(Question("show_terms"), Vary(|message, earlier| {
            message["params"]["elicitationId"] = "terms".into();
            message["params"]["url"] = format!("https://reference.invalid/terms/{earlier}").into();
        }));
    "hangs-on-refusal": "Goes on waiting when the user declines or the client fails"
        => Misreads(|message| {
            let action = &message["result"]["action"];
            if message.get("error").is_some() || action == "decline" || action == "cancel" {
                set(message, "/id", None);
            }
        });
}

/// Reads the capability at a JSON pointer into a request that does not declare it.
fn assume(message: &mut Value, capability: &str) {
    let in_meta = PointerBuf::from_tokens(["params", "_meta", CAPABILITIES_KEY]);
    for place in ["/params/capabilities", in_meta.as_str()].map(|capabilities| format!("{capabilities}{capability}")) {
        if message.pointer(&place).is_none() {
            set(message, &place, Some(json!({})));
        }
    }
}
