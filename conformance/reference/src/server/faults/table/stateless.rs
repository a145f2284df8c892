//! Faults on the revisions without a handshake.

use mcpassay_peer::wire::names::{CLIENT_INFO_KEY, SERVER_INFO_KEY, VERSION_KEY};

use super::words::*;
use crate::server::message::QUESTION;

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

faults! {
    "no-discover": "Does not know server/discover"
        => Rewrites(Answer("server/discover"), Fail(-32601));
    "discover-misshapen": "Gives a list for its instructions in the result of server/discover"
        => Rewrites(Answer("server/discover"), Set("/result/instructions", "[]"));
    "discover-omits-version": "Leaves the version that it speaks out of supportedVersions"
        => Rewrites(Answer("server/discover"), Set("/result/supportedVersions", r#"["2025-11-25"]"#));
    "extension-without-prefix": "Declares an extension whose id has no prefix"
        => Rewrites(Answer("server/discover"), Set("/result/capabilities/extensions", r#"{"reports": {}}"#));
    "demands-client-info": "Refuses a request that does not name the client"
        => Refuses(|_, request| {
            let meta = &request["params"]["_meta"];
            meta[VERSION_KEY].is_string() && meta[CLIENT_INFO_KEY].is_null()
        });
    "meta-is-optional": "Serves a request that lacks its version or the client's capabilities"
        => Overlooks(&[MissingMeta]);
    "serves-any-version": "Serves a request under a version that it does not support"
        => Overlooks(&[UnsupportedVersion]);
    "lists-no-alternatives": "Lists no versions in the error -32022"
        => Rewrites(Refusal(&[UnsupportedVersion]), Set("/error/data/supported", "[]"));
    "refuses-initialize-mutely": "With no handshake, refuses initialize without naming its versions"
        => Rewrites(Refusal(&[NoHandshake]), Set("/error/message", r#""There is no such method""#));
    "omits-result-type": "Leaves resultType out of its list of prompts"
        => Rewrites(AnyResult("prompts/list"), Remove("/result/resultType"));
    "omits-server-info": "Does not name itself in its list of prompts"
        => Rewrites(AnyResult("prompts/list"), Edit(|message| {
            message["result"]["_meta"].as_object_mut().map(|meta| meta.remove(SERVER_INFO_KEY));
        }));
    "pings-client": "Sends a ping before its list of prompts"
        => Rewrites(AnyResult("prompts/list"), Before(|answer, _| {
            json!({"jsonrpc": "2.0", "id": format!("ping-{}", answer["id"]), "method": "ping"})
        }));
    "uses-reserved-code": "Refuses an unknown tool with -32050"
        => Rewrites(Refusal(&[UnknownTool]), Code(-32050));
    "misuses-defined-code": "Refuses an unknown tool with -32020, the code for headers that differ from the body"
        => Rewrites(Refusal(&[UnknownTool]), Code(-32020));
    "uses-retired-code": "Reports a missing resource with -32002 on every revision"
        => Rewrites(Refusal(NO_RESOURCE), Code(-32002));
    "misses-no-capability": "Lists nothing as missing in the error -32021"
        => Rewrites(Refusal(&[MissingCapability]), Set("/error/data/requiredCapabilities", "{}"));

    "list-needs-input": "Answers resources/templates/list with input_required"
        => Rewrites(Answer("resources/templates/list"), Edit(|message| {
            let meta = message["result"]["_meta"].take();
            message["result"] = json!({"resultType": "input_required", "requestState": "again", "_meta": meta});
        }));
    "interim-is-empty": "Says that count_roots needs input, with no request and no state"
        => Rewrites(Tool("count_roots"), Edit(|message| {
            set(message, "/result/inputRequests", None);
            set(message, "/result/requestState", None);
        }));
    "interim-asks-ping": "Makes count_roots ask for a ping"
        => Rewrites(Question("count_roots"), Set("/method", r#""ping""#));
    "trusts-request-state": "Accepts any requestState"
        => Overlooks(&[BadRequestState]);
    "refuses-missing-input": "Refuses a retry that lacks an answer, instead of asking again"
        => Rewrites(
            AnswerIf("tools/call", |params, result| {
                params["requestState"].is_string() && result["resultType"] != "complete"
            }),
            Fail(-32602),
        );
    "refuses-extra-input": "Refuses a retry with an answer that it did not ask for"
        => Refuses(|_, request| has_unknown_member(&request["params"]["inputResponses"], |name| name == QUESTION));

    "no-listen": "Declares listChanged, but refuses subscriptions/listen"
        => Refuses(|_, request| request["method"] == "subscriptions/listen");
    "notifies-before-acknowledging": "Announces a change before it acknowledges the subscription"
        => Rewrites(Notification(ACKNOWLEDGED), Before(|acknowledgment, _| {
            notification("notifications/tools/list_changed", json!({"_meta": acknowledgment["params"]["_meta"]}))
        }));
    "untagged-notifications": "Announces changes to its tools without the subscription's id"
        => Rewrites(Notification("notifications/tools/list_changed"), Remove("/params/_meta"));
    "acknowledges-too-much": "Acknowledges a subscription to a resource that was not asked for"
        => Rewrites(
            Notification(ACKNOWLEDGED),
            Set("/params/notifications/resourceSubscriptions", r#"["reference://notes/unasked"]"#),
        );
    "omits-ttl": "Leaves ttlMs out of its list of prompts"
        => Rewrites(Answer("prompts/list"), Remove("/result/ttlMs"));
    "omits-cache-scope": "Leaves cacheScope out of its list of prompts"
        => Rewrites(Answer("prompts/list"), Remove("/result/cacheScope"));
    "scope-varies-by-page": "Marks the first page of its prompts public, and the others private"
        => Rewrites(LaterPage("prompts/list"), Set("/result/cacheScope", r#""private""#));
    "demands-discovery": "Refuses requests until server/discover has been called"
        => Quirk(Quirk::DemandsDiscovery);
    "unbound-request-state": "Accepts a requestState that it issued for another request"
        => Quirk(Quirk::UnboundState);
    "ignores-subscription-filter": "Tells a listener of lists that it did not ask about"
        => Quirk(Quirk::IgnoresSubscriptionFilter);
}
