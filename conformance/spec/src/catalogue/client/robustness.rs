//! A client takes whatever is legal, and after whatever is not, goes on or ends by itself.

use super::words::*;
use crate::catalogue::Requirement;

const EVENT_STREAMS: Section =
    Section(&[(V2024_11_05, "https://html.spec.whatwg.org/multipage/server-sent-events.html#parsing-an-event-stream")]);
const MEDIA_TYPES: Section = Section(&[(V2024_11_05, "https://www.rfc-editor.org/rfc/rfc9110#section-8.3.1")]);
const TIMEOUTS: Section = Section(&[
    (V2024_11_05, "basic/lifecycle#error-handling"),
    (V2025_03_26, "basic/lifecycle#timeouts"),
    (V2026_07_28, "basic/patterns/cancellation#timeouts"),
]);

const A_STREAM_READER: &str = "These rules need a client that takes a plain event stream, and shows what it read: \
    it calls a listed tool, follows pages, or stops at an error.";
const A_READER: &str =
    "These rules need a client that shows what it read: it calls a listed tool, follows pages, or stops at an error.";

/// Death by a signal fails. Silence only warns, since the client's own timeout may be longer than ours.
const fn survives(id: &'static str, section: Section) -> Requirement {
    must(id, section).unwritten().rests_on(Provocation).reach(AN_END)
}

rows! {
    STREAM = must("client.accepts.event-stream", HTTP_RECEIVING).http().reach(A_READER).rests_on(Provocation)
        .says("A response may come as an event stream.")
        .mend("Choose how to read the body by its `Content-Type`.");
    LINE_ENDS = must("client.accepts.stream-line-ends", EVENT_STREAMS).on(&[Http, Sse]).reach(A_STREAM_READER)
        .rests_on(Provocation)
        .says("The lines of an event stream may end in CRLF or CR.")
        .mend("Use a parser that follows the HTML standard.");
    STREAM_FIELDS = must("client.accepts.stream-fields", EVENT_STREAMS).on(&[Http, Sse]).reach(A_STREAM_READER)
        .rests_on(Provocation)
        .says("An event may have comments, unknown fields, no name, no space after a colon, and several lines of data.")
        .mend("Use a parser that follows the HTML standard.");
    STREAM_MARK = debatable("client.accepts.stream-mark", EVENT_STREAMS).http().reach(A_STREAM_READER)
        .rests_on(Provocation)
        .says("An event stream may begin with a byte order mark.")
        .mend("Drop one U+FEFF at the start of the stream.");
    PRIMING = must("client.accepts.empty-event", HTTP_SENDING).http().handshake().before(V2025_11_25, Practice)
        .rests_on(Provocation)
        .reach(A_STREAM_READER)
        .says("A stream may begin with an event that has an id and empty data.")
        .mend("Skip events without data, but keep their ids.");
    MEDIA_TYPE = debatable("client.accepts.media-type", MEDIA_TYPES).http().reach(A_STREAM_READER).rests_on(Provocation)
        .says("`Content-Type` may have parameters, and capitals.")
        .mend("Compare the type alone, without regard to case.");
    HEADER_CASE = must("client.accepts.header-case", HTTP_CASE).http().reach(A_READER).rests_on(Provocation)
        .says("The names of headers may be in any case.")
        .mend("Look headers up without regard to case.");
    PLAIN_SERVER = must("client.accepts.plain-server", HTTP_LISTENING).http().handshake().reach(A_READER)
        .rests_on(Provocation)
        .says("A server may give no session id, and answer GET with 405.")
        .mend("Treat sessions and the GET stream as optional.");
    SPLIT = must("client.accepts.split", TRANSPORTS).rests_on(Provocation)
        .reach("These rules need a client that sends a value back: it follows pages or round trips, or answers pings.")
        .says("A message may arrive in pieces, cut even inside a character.")
        .mend("Collect bytes until the message is whole, and only then decode them.");
    LARGE = practice("client.accepts.large", MESSAGES).reach(A_READER).rests_on(Provocation)
        .says("A message may be 2 MiB long.")
        .mend("Raise the limit on the length of a line or a body.");
    SPELLING = must("client.accepts.spelling", JSON_GRAMMAR).reach(A_READER).rests_on(Provocation)
        .says("JSON may have white space and escapes, and Unicode's line separators inside strings.")
        .mend("Split input at the newline byte alone, and parse it with a JSON library.");
    UNKNOWN_MEMBERS = debatable("client.accepts.unknown-members", SCHEMA).reach(A_READER).rests_on(Provocation)
        .says("A result may have members, capabilities and `_meta` keys that the client does not know.")
        .mend("Ignore what is unknown.");
    NOTIFICATIONS_FIRST = debatable("client.accepts.notifications", NOTIFICATIONS).reach(A_STREAM_READER)
        .rests_on(Provocation)
        .says("Notifications, known or not, may come before a response.")
        .mend("Match responses by id, and drop notifications that have no handler.");
    LATE = practice("client.accepts.late", TIMEOUTS).reach(A_READER).rests_on(Provocation)
        .says("A response may take a moment.")
        .mend("Wait for the response, not for a fixed time.");
    STDERR = should("client.accepts.stderr", STDIO).stdio().before(V2025_11_25, Practice).reach(A_READER)
        .rests_on(Provocation)
        .says("The server may write to its standard error, even more than a pipe holds.")
        .mend("Read, forward or discard that stream, and do not take it for a failure.");
    NO_RESULT_TYPE = debatable("client.accepts.no-result-type", RESULT_TYPE).stateless().reach(A_READER)
        .rests_on(Provocation)
        .says("A result without `resultType` counts as complete.")
        .mend("Give the member a default.");
    CONTENT = debatable("client.accepts.content", SCHEMA).rests_on(Provocation)
        .reach("These rules need a client that calls a tool, reads a resource or gets a prompt, and stops if that fails.")
        .says("A result may hold every kind of content that the revision defines.")
        .mend("Decode each kind, or skip one that the client has no use for.");
    ORDINARY = survives("client.survives.ordinary-use", JSONRPC_RESPONSE).rests_on(Control)
        .says("The client does not crash on a server that keeps the rules.")
        .mend("Run it by hand, and read its standard error.");
    ERROR = survives("client.survives.error", JSONRPC_ERROR)
        .says("The client goes on or ends after an error response.")
        .mend("Fail the request that the error names.");
    BAD_JSON = survives("client.survives.bad-json", JSONRPC_RESPONSE)
        .says("The client goes on or ends after text that is not JSON.")
        .mend("Catch parsing errors, and fail the request if its HTTP response is over.");
    BAD_UTF8 = survives("client.survives.bad-utf8", TRANSPORTS)
        .says("The client goes on or ends after bytes that are not UTF-8.")
        .mend("Catch decoding errors, and fail the requests that are open if the reader stops.");
    BAD_ENVELOPE = survives("client.survives.bad-envelope", JSONRPC_RESPONSE)
        .says("The client goes on or ends after JSON that is not a valid message.")
        .mend("Check each member's type, and fail the request if its HTTP response is over.");
    BAD_RESULT = survives("client.survives.bad-result", SCHEMA)
        .says("The client goes on or ends after a result of the wrong shape.")
        .mend("Validate results, and fail the request.");
    BAD_REQUEST = survives("client.survives.bad-request", JSONRPC_REQUEST).handshake()
        .says("The client goes on or ends after requests and notifications with invalid parameters.")
        .mend("Catch validation errors for each message, not around the whole loop.");
    BAD_SCHEMA = survives("client.survives.bad-schema", JSON_SCHEMA)
        .says("The client goes on or ends after a tool whose schema refers to itself, or to nothing.")
        .mend("Bound the depth of references.");
    DEEP = survives("client.survives.deep-nesting", JSON_GRAMMAR)
        .says("The client goes on or ends after JSON that is nested 100,000 deep.")
        .mend("Limit the parser's depth.");
    STRAY = survives("client.survives.stray-response", RESPONSES)
        .says("The client goes on or ends after a response with an id that it is not waiting for.")
        .mend("Drop the response, and fail the request if its HTTP response is over.");
    DOUBLED = survives("client.survives.doubled-response", CANCELLATION_RACES)
        .says("The client goes on or ends after two responses to one request.")
        .mend("Forget a request once it is answered.");
    FLOOD = survives("client.survives.flood", NOTIFICATIONS)
        .says("The client goes on or ends after 2,000 notifications at once.")
        .mend("Do not let a full queue of notifications block responses.");
    NO_ANSWER = survives("client.survives.no-answer", TIMEOUTS).reach(A_TIMEOUT)
        .says("The client gives up on a request that is never answered, within two minutes.")
        .mend("Give every request a timeout.");
    OVERDUE = survives("client.survives.late-response", CANCELLATION_RACES).reach(A_TIMEOUT)
        .says("The client goes on or ends after the response to a request that it has given up on.")
        .mend("Drop a response that comes after its request has timed out.");
    SERVER_EXIT = survives("client.survives.server-exit", SHUTDOWN).stdio()
        .says("The client goes on or ends when the server's process ends.")
        .mend("Fail every open request when the server's output ends.");
    STREAM_END = survives("client.survives.stream-end", HTTP_RECEIVING).on(&[Http, Sse])
        .says("The client goes on or ends when a stream that cannot be resumed closes without the response.")
        .mend("Fail the requests that were waiting on that stream.");
    DISCONNECT = survives("client.survives.disconnect", HTTP_RECEIVING).on(&[Http, Sse])
        .says("The client goes on or ends when a connection breaks before or inside a response.")
        .mend("Fail the requests that were waiting on that connection.");
    FAILED_RESUMPTION = survives("client.survives.failed-resumption", HTTP_RESUMPTION).http().handshake()
        .says("The client goes on or ends when the server refuses to resume a stream.")
        .mend("Fail the request once reconnecting has been given up.");
    ERROR_STATUS = survives("client.survives.error-status", HTTP_SENDING).on(&[Http, Sse])
        .says("The client goes on or ends after an HTTP error status.")
        .mend("Fail the request that the POST carried.");
    NO_MESSAGE = survives("client.survives.no-message", HTTP_RECEIVING).http()
        .says("The client goes on or ends when a request gets a web page, or 202, in place of a response.")
        .mend("Fail the request unless the body is JSON or an event stream.");
    STATUS_CONFINED = practice("client.recovers.error-status", HTTP_SENDING).on(&[Http, Sse]).rests_on(Provocation)
        .reach("These rules need a client that makes another request after an error response.")
        .says("A client that carries on after an error response also carries on after the status 500.")
        .mend("Raise the error from the one call, not from the task that runs the transport.");
}
