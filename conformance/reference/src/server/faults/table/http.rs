//! Faults in Streamable HTTP and HTTP+SSE.

use futures_util::stream::{self, BoxStream, StreamExt};
use http_body_util::BodyExt;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use mcpassay_peer::wire::{headers, http, sse};

use super::words::*;

const MISMATCHES: &[Cause] = &[VersionHeaderMismatch, MethodHeaderMismatch, NameHeaderMismatch, ParamHeaderMismatch];

faults! {
    "accepts-any-origin": "Serves a request from any Origin"
        => Overlooks(&[ForeignOrigin]);
    "foreign-origin-is-400": "Refuses a foreign Origin with status 400"
        => Status(ForeignOrigin, 400);
    "accepts-any-host": "Serves a request for any Host"
        => Overlooks(&[ForeignHost]);
    "demands-origin": "Refuses a request that has no Origin"
        => RefusesHttp(ForeignOrigin, |head| !head.headers.contains_key("origin"));
    "accepts-any-content-type": "Reads a body as JSON whatever its Content-Type"
        => Overlooks(&[WrongContentType]);
    "refuses-charset": "Refuses a Content-Type that has a parameter"
        => RefusesHttp(WrongContentType, |head| header(head, "content-type").contains(';'));
    "matches-accept-as-text": "Refuses an Accept list that has weights or starts with text/event-stream"
        => RefusesHttp(NotAcceptable, |head| {
            let accept = header(head, "accept");
            head.method == Method::POST && (accept.contains(';') || accept.starts_with(sse::MEDIA_TYPE))
        });
    "refuses-accept-wildcard": "Refuses Accept: */*"
        => RefusesHttp(NotAcceptable, |head| header(head, "accept") == "*/*");
    "header-names-case-sensitive": "Finds Content-Type only in that very spelling"
        => Reads(hide_other_spellings);
    "refuses-chunks": "Takes a chunked body for an empty one"
        => RefusesHttp(NotJson, |head| head.headers.contains_key("transfer-encoding"));
    "accepts-with-204": "Accepts a notification with status 204"
        => Responds(|_, mut response| {
            if response.status() == StatusCode::ACCEPTED {
                *response.status_mut() = StatusCode::NO_CONTENT;
            }
            response
        });
    "bad-json-is-500": "Answers a body that is not JSON with status 500"
        => Status(NotJson, 500);
    "streams-as-text": "Labels the event stream of a POST as text/plain"
        => Responds(|head, mut response| {
            if head.method == Method::POST && is_stream(&response) {
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
            }
            response
        });
    "streams-never-end": "Leaves an event stream open after its response"
        => Responds(|_, response| restream(response, |events| events.chain(stream::pending()).boxed()));
    "streams-buffered": "Leaves X-Accel-Buffering out of its event streams"
        => Responds(|_, mut response| {
            response.headers_mut().remove("x-accel-buffering");
            response
        });
    "get-is-400": "Answers GET with status 400"
        => RefusesHttp(MissingSession, |head| head.method == Method::GET);

    "session-id-with-space": "Puts a space in its session ids"
        => NamesSessions(|id, _| format!("session {id}"));
    "counts-sessions": "Numbers its sessions from 1"
        => NamesSessions(|_, earlier| (earlier + 1).to_string());
    "missing-session-is-404": "Refuses a request without a session id with status 404"
        => Status(MissingSession, 404);
    "unknown-session-is-400": "Refuses a session id that it does not know with status 400"
        => Status(UnknownSession, 400);
    "delete-is-400": "Answers DELETE with status 400"
        => RefusesHttp(MissingSession, |head| head.method == Method::DELETE);
    "accepts-any-version-header": "Serves a session's request whatever its MCP-Protocol-Version"
        => Overlooks(&[BadVersionHeader]);
    "demands-version-header": "Refuses a session's request that has no MCP-Protocol-Version"
        => RefusesHttp(BadVersionHeader, |head| {
            head.headers.contains_key("mcp-session-id") && !head.headers.contains_key("mcp-protocol-version")
        });

    "ignores-version-header": "Does not compare MCP-Protocol-Version with the body"
        => Overlooks(&[MissingVersionHeader, VersionHeaderMismatch]);
    "ignores-method-header": "Does not compare Mcp-Method with the body"
        => Overlooks(&[MissingMethodHeader, MethodHeaderMismatch]);
    "ignores-name-header": "Does not compare Mcp-Name with the body"
        => Overlooks(&[MissingNameHeader, NameHeaderMismatch]);
    "ignores-param-headers": "Does not compare Mcp-Param- headers with the arguments"
        => Overlooks(&[MissingParamHeader, ParamHeaderMismatch]);
    "mismatch-is-invalid-request": "Refuses a header that differs from the body with -32600"
        => Rewrites(Refusal(MISMATCHES), Code(-32600));
    "unknown-method-is-200": "Refuses an unknown method with status 200 on every revision"
        => Status(UnknownModernMethod, 200);
    "missing-meta-is-200": "Refuses a request that lacks its _meta with status 200"
        => Status(MissingMeta, 200);
    "missing-capability-is-200": "Sends the error -32021 with status 200"
        => Status(MissingCapability, 200);
    "wrong-verb-is-400": "Refuses an HTTP method that it does not allow with status 400"
        => Status(WrongVerb, 400);
    "always-gives-session-id": "Sends Mcp-Session-Id though there is no session"
        => Responds(|_, mut response| {
            response.headers_mut().entry("mcp-session-id").or_insert(HeaderValue::from_static("left-over"));
            response
        });

    "speaks-before-endpoint": "Sends a log message before the endpoint event"
        => Responds(|_, response| restream(response, |events| {
            let message = notification("notifications/message", json!({"level": "info", "data": "Connected."}));
            let first = sse::event(Some("message"), None, message.to_string().as_bytes());
            stream::iter([first.into()]).chain(events).boxed()
        }));
    "misnames-events": "Sends its notifications in events named \"notification\""
        => Responds(|_, response| restream(response, |events| events.map(misname).boxed()));
    "compares-encoded-headers": "Compares a base64 header with the body without decoding it"
        => Quirk(Quirk::ComparesEncodedHeaders);
    "demands-every-header": "Demands an Mcp-Param- header for an argument that is absent"
        => Quirk(Quirk::DemandsEveryHeader);
    "answers-on-latest-stream": "Writes each response to the newest POST that is waiting"
        => Quirk(Quirk::AnswersOnLatestStream);
    "answers-on-get-stream": "Answers tool calls on the GET stream, if there is one"
        => Quirk(Quirk::AnswersOnGetStream);
    "broadcasts": "Writes each notification to every open stream of the session"
        => Quirk(Quirk::Broadcasts);
    "progress-on-subscriptions": "Reports progress on the streams of subscriptions too"
        => Quirk(Quirk::ProgressOnSubscriptions);
    "counts-events-per-stream": "Numbers the events of every stream from 0"
        => Quirk(Quirk::CountsEventsPerStream);
    "replays-every-stream": "Replays the events of other streams when one is resumed"
        => Quirk(Quirk::ReplaysEveryStream);
    "keeps-deleted-sessions": "Goes on serving a session that was deleted"
        => Quirk(Quirk::KeepsDeletedSessions);
    "one-session-only": "Refuses a second client while it has one"
        => Quirk(Quirk::OneSessionOnly);
    "shares-pending-requests": "Forgets a request when another client uses the same id"
        => Quirk(Quirk::SharesPendingRequests);
    "shares-arguments": "Makes echo answer with the text of whichever call came last"
        => Quirk(Quirk::SharesArguments);
}

fn header<'a>(head: &'a Parts, name: &str) -> &'a str {
    headers::header(&head.headers, name).unwrap_or_default()
}

/// The HTTP library folds the case of names, so this fault has to act before it reads them.
fn hide_other_spellings(bytes: &mut [u8]) -> usize {
    const NAME: &[u8] = b"Content-Type:";
    for line in bytes.split_mut(|byte| *byte == b'\n') {
        if line.get(..NAME.len()).is_some_and(|name| name.eq_ignore_ascii_case(NAME) && name != NAME) {
            line[0] = b'x';
        }
    }
    bytes.len()
}

fn is_stream(response: &http::Response) -> bool {
    headers::header(response.headers(), "content-type") == Some(sse::MEDIA_TYPE)
}

type Events = BoxStream<'static, bytes::Bytes>;

/// Changes the events of a response that streams, and leaves any other alone.
fn restream(response: http::Response, change: fn(Events) -> Events) -> http::Response {
    if !is_stream(&response) {
        return response;
    }
    response.map(|body| {
        let events = body.into_data_stream().map(|Ok(chunk)| chunk);
        http::event_stream(change(events.boxed())).into_body()
    })
}

fn misname(event: bytes::Bytes) -> bytes::Bytes {
    let text = String::from_utf8_lossy(&event);
    if text.contains(r#""method":"notifications/"#) {
        text.replacen("message", "notification", 1).into()
    } else {
        event
    }
}
