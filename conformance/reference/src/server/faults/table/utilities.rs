//! Faults in pagination, progress, cancellation and logging.

use super::words::*;
use crate::server::faults::change::ANY;

const PROGRESS: &str = "notifications/progress";

faults! {
    "refuses-own-cursors": "Refuses the cursors that it gives out"
        => Misreads(|message| if message["params"]["cursor"].is_string() { message["params"]["cursor"] = "".into() });
    "pages-drift": "Gives a different page each time that a cursor is used"
        => Rewrites(LaterPage(ANY), Vary(|message, earlier| {
            let lists = message["result"].as_object_mut().into_iter().flat_map(|result| result.values_mut());
            for list in lists.filter(|list| list.is_array()) {
                set(list, "/0/name", Some(format!("item_{earlier}").into()));
            }
        }));
    "accepts-any-cursor": "Answers a cursor that it never gave with the first page"
        => Overlooks(&[BadCursor]);
    "pages-overlap": "Repeats its first resource on the later pages"
        => Rewrites(
            LaterPage("resources/list"),
            Push("/result/resources", r#"{"uri": "reference://notes/welcome", "name": "welcome"}"#),
        );
    "progress-is-text": "Reports progress as a string"
        => Rewrites(Notification(PROGRESS), Set("/params/progress", r#""some""#));
    "progress-token-invented": "Reports progress under a token of its own"
        => Rewrites(Notification(PROGRESS), Set("/params/progressToken", r#""reference""#));
    "progress-stands-still": "Reports the same progress every time"
        => Rewrites(Notification(PROGRESS), Set("/params/progress", "1"));
    "progress-after-response": "Reports progress on echo after its response"
        => Rewrites(Tool("echo"), After(|_, params| match &params["_meta"]["progressToken"] {
            Value::Null => Value::Null,
            token => notification(PROGRESS, json!({"progressToken": token, "progress": 4, "total": 4})),
        }));
    "asks-progress-by-object": "Asks for progress under a token that is an object"
        => Rewrites(Question("ask_model"), Set("/params/_meta/progressToken", "{}"));
    "cancels-client-request": "Cancels the client's call of check_printer before it fails"
        => Rewrites(AnswerIf("tools/call", |params, _| params["name"] == "check_printer"), Before(|answer, _| {
            notification("notifications/cancelled", json!({"requestId": answer["id"]}))
        }));
    "logs-at-warn": "Logs at the level \"warn\""
        => Rewrites(Notification("notifications/message"), Set("/params/level", r#""warn""#));
    "logs-secrets": "Puts the values of its _TOKEN variables in its log messages"
        => Rewrites(Notification("notifications/message"), Edit(|message| message["params"]["data"] = tokens().into()));
    "accepts-any-log-level": "Accepts a log level that does not exist"
        => Overlooks(&[BadLogLevel]);
    "ignores-cancellation": "Carries on with a request that was cancelled"
        => Quirk(Quirk::IgnoresCancellation);
    "reports-after-cancellation": "Goes on reporting the progress of a cancelled request"
        => Quirk(Quirk::ReportsAfterCancellation);
    "cancels-everything": "Stops every request in flight when one is cancelled"
        => Quirk(Quirk::CancelsEverything);
    "ignores-log-level": "Logs below the level that the client chose"
        => Quirk(Quirk::IgnoresLogLevel);
    "logs-unasked": "Logs during a 2026-07-28 request that names no log level"
        => Quirk(Quirk::LogsUnasked);
    "pages-for-ever": "Hostile: every page of a list has a new cursor"
        => Quirk(Quirk::PagesForEver);
}
