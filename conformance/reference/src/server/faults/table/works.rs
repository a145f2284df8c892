//! Faults with which a declared feature never works.

use super::words::*;

faults! {
    "resources-all-fail": "Answers every read of a resource with an internal error"
        => Rewrites(Answer("resources/read"), Fail(-32603));
    "cannot-subscribe": "Answers resources/subscribe with an internal error"
        => Rewrites(Answer("resources/subscribe"), Fail(-32603));
    "prompts-all-fail": "Answers every request for a prompt with an internal error"
        => Rewrites(Answer("prompts/get"), Fail(-32603));
    "completions-all-fail": "Answers every request for completions with an internal error"
        => Rewrites(Answer("completion/complete"), Fail(-32603));
    "tools-all-fail": "Answers every call of a tool with an internal error"
        => Rewrites(Answer("tools/call"), Fail(-32603));
    "cannot-set-level": "Answers logging/setLevel with an internal error"
        => Rewrites(Answer("logging/setLevel"), Fail(-32603));
}
