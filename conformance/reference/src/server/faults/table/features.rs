//! Faults in resources, prompts and completion.

use super::words::*;

faults! {
    "resource-without-name": "Lists a resource that has no name"
        => Rewrites(FirstPage("resources/list"), Remove("/result/resources/0/name"));
    "resources-vary": "Lists a different resource each time"
        => Rewrites(FirstPage("resources/list"), Vary(|message, earlier| {
            let uri = format!("reference://extras/{earlier}");
            push(message, "/result/resources", json!({"uri": uri, "name": "extra"}));
        }));
    "template-without-name": "Lists a template that has no name"
        => Rewrites(FirstPage("resources/templates/list"), Remove("/result/resourceTemplates/0/name"));
    "template-unclosed": "Lists a template with a brace that is never closed"
        => Rewrites(
            FirstPage("resources/templates/list"),
            Push("/result/resourceTemplates", r#"{"uriTemplate": "reference://drafts/{name", "name": "drafts"}"#),
        );
    "contents-without-uri": "Leaves the uri out of a resource's contents"
        => Rewrites(Answer("resources/read"), Remove("/result/contents/0/uri"));
    "uri-is-path": "Gives a bare path as the uri of a resource's contents"
        => Rewrites(Answer("resources/read"), Set("/result/contents/0/uri", r#""my notes/today""#));
    "blob-not-base64": "Returns a blob that is not Base64"
        => Rewrites(
            AnswerIf("resources/read", |_, result| result["contents"][0]["blob"].is_string()),
            Set("/result/contents/0/blob", r#""<89>PNG!""#),
        );
    "lists-missing-resource": "Lists a resource that cannot be read"
        => Rewrites(FirstPage("resources/list"), Set("/result/resources/0/uri", r#""reference://notes/gone""#));
    "missing-resource-is-empty": "Answers a read of a missing resource with empty contents"
        => Rewrites(Refusal(NO_RESOURCE), Succeed(r#"{"contents": []}"#));
    "missing-resource-is-internal": "Answers a read of a missing resource with -32603"
        => Rewrites(Refusal(NO_RESOURCE), Code(-32603));
    "bad-uri-is-internal": "Answers a read of a malformed URI with -32603"
        => Rewrites(Refusal(&[BadUri]), Code(-32603));

    "prompt-arguments-null": "Lists a prompt whose arguments are null"
        => Rewrites(FirstPage("prompts/list"), Set("/result/prompts/1/arguments", "null"));
    "prompts-vary": "Lists a different prompt each time"
        => Rewrites(FirstPage("prompts/list"), Vary(|message, earlier| {
            push(message, "/result/prompts", json!({"name": format!("extra_{earlier}")}));
        }));
    "prompt-name-twice": "Lists two prompts named greet"
        => Rewrites(FirstPage("prompts/list"), Push("/result/prompts", r#"{"name": "greet"}"#));
    "prompt-role-system": "Gives a prompt's message the role \"system\""
        => Rewrites(Answer("prompts/get"), Set("/result/messages/0/role", r#""system""#));
    "prompt-resource-untyped": "Embeds a resource with no MIME type in a prompt"
        => Rewrites(
            AnswerIf("prompts/get", |params, _| params["name"] == "summarise_notes"),
            Remove("/result/messages/1/content/resource/mimeType"),
        );
    "unknown-prompt-is-internal": "Answers a request for an unknown prompt with -32603"
        => Rewrites(Refusal(&[UnknownPrompt]), Code(-32603));
    "prompt-arguments-optional": "Renders a prompt that lacks a required argument"
        => Overlooks(&[MissingPromptArgument]);
    "completes-with-numbers": "Suggests numbers as completions"
        => Rewrites(Answer("completion/complete"), Set("/result/completion", r#"{"values": [1, 2]}"#));
    "completes-too-much": "Suggests 101 completions"
        => Rewrites(Answer("completion/complete"), Edit(|message| {
            let values: Value = (0..101).map(|number| format!("value-{number}")).collect();
            message["result"]["completion"] = json!({"values": values});
        }));
    "completion-total-too-low": "Gives a total below the number of completions"
        => Rewrites(Answer("completion/complete"), Set("/result/completion", r#"{"values": ["go"], "total": 0}"#));
    "completes-unknown-prompt": "Completes the arguments of a prompt that does not exist"
        => Overlooks(&[UnknownReference]);
    "ignores-unsubscribe": "Goes on reporting updates after resources/unsubscribe"
        => Quirk(Quirk::IgnoresUnsubscribe);
}
