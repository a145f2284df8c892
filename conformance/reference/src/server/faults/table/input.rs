//! Faults in how the server takes input that is malformed, or legal but unusual.

use super::words::*;

/// The members of `params` in any request that the server has.
const PARAMETERS: &str = "_meta argument arguments capabilities clientInfo context cursor inputResponses level name \
    notifications protocolVersion ref requestState uri";

faults! {
    "ignores-bad-json": "Says nothing to input that is not JSON"
        => Rewrites(Refusal(UNPARSED), Drop);
    "bad-json-is-internal": "Answers input that is not JSON with -32603"
        => Rewrites(Refusal(UNPARSED), Code(-32603));
    "bad-json-invents-id": "Answers input that is not JSON under an id of its own"
        => Rewrites(Refusal(UNPARSED), Set("/id", r#""server-error""#));
    "repairs-bad-utf8": "Replaces bytes that are not UTF-8, and carries on"
        => Garbles(|bytes| String::from_utf8_lossy(bytes).into_owned().into_bytes());
    "ignores-bad-envelope": "Says nothing to JSON that is not a valid message"
        => Rewrites(Refusal(ENVELOPE), Drop);
    "accepts-any-jsonrpc": "Serves a request whatever its jsonrpc member says"
        => Overlooks(&[BadJsonrpc]);
    "bad-envelope-is-internal": "Answers JSON that is not a valid message with -32603"
        => Rewrites(Refusal(ENVELOPE), Code(-32603));
    "bad-envelope-invents-id": "Answers JSON that is not a valid message under an id of its own"
        => Rewrites(Refusal(ENVELOPE), Set("/id", r#""server-error""#));
    "takes-null-id-for-none": "Takes a request whose id is null for a notification"
        => Misreads(|message| if message["id"].is_null() { set(message, "/id", None) });
    "unknown-method-is-bad-params": "Answers an unknown method with -32602"
        => Rewrites(Refusal(NO_METHOD), Code(-32602));
    "ignores-bad-params": "Never answers a request with invalid parameters"
        => Rewrites(Refusal(&[BadParams]), Drop);
    "bad-params-succeed": "Answers a request with invalid parameters with an empty success"
        => Rewrites(Refusal(&[BadParams]), Succeed(r#"{"content": [], "contents": [], "messages": []}"#));
    "bad-params-are-internal": "Answers a request with invalid parameters with -32603"
        => Rewrites(Refusal(&[BadParams]), Code(-32603));

    "refuses-whitespace": "Refuses a request that starts with white space or holds a tab"
        => Refuses(|text, _| is_padded(text));
    "refuses-escapes": "Refuses a request in which a letter is written as an escape"
        => Refuses(|text, _| text.contains("\\u006") || text.contains("\\u007"));
    "refuses-unicode": "Refuses a request whose parameters are not ASCII"
        => Refuses(|_, request| !request["params"].to_string().is_ascii());
    "refuses-empty-params": "Refuses a ping that has params: {}"
        => Refuses(|_, request| request["method"] == "ping" && request["params"] == json!({}));
    "refuses-unknown-meta": "Refuses a request with a _meta key that it does not know"
        => Refuses(|_, request| {
            let known = |key: &str| key == "progressToken" || key.starts_with("io.modelcontextprotocol/");
            has_unknown_member(&request["params"]["_meta"], known)
        });
    "refuses-unknown-params": "Refuses a request with a parameter that it does not know"
        => Refuses(|_, request| {
            has_unknown_member(&request["params"], |name| PARAMETERS.split(' ').any(|known| known == name))
        });
    "ignores-large-messages": "Says nothing to a message of more than 64 KiB"
        => Misreads(|message| if message.to_string().len() > 64 << 10 { set(message, "/id", None) });
    "loses-partial-lines": "Forgets a line that is not complete at the end of a read"
        => Reads(|bytes| bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1));
    "refuses-crlf": "Refuses a request that ends in a carriage return"
        => Refuses(|text, _| text.ends_with('\r'));
}
