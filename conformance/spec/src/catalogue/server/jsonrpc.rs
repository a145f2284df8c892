//! The form of what a server sends, and the ids on it.

use super::words::*;

rows! {
    UTF8 = must("jsonrpc.message.utf8", TRANSPORTS)
        .says("Every message is encoded in UTF-8.")
        .mend("Set the encoding of the output stream to UTF-8 instead of taking it from the locale.");
    JSON = must("jsonrpc.message.json", MESSAGES).on(&[Http, Sse])
        .says("A JSON body, and the data of a message event, is one well-formed JSON value.")
        .mend("Serialise with a JSON library, and refuse NaN and Infinity.");
    ONLY_MESSAGES = must("stdio.stdout.only-messages", STDIO).stdio()
        .says("Nothing but MCP messages is written to standard output.")
        .mend("Send banners and logs to standard error, those of libraries and child processes too.");
    ONE_LINE = must("stdio.stdout.one-line", STDIO).stdio()
        .says("A message is one line.")
        .mend("Turn off pretty-printing.");
    UNIQUE_KEYS = practice("jsonrpc.message.unique-keys", JSON_OBJECTS)
        .says("No object repeats a key, since parsers disagree on which value counts.")
        .mend("Build messages as maps rather than by joining text.");
    VERSION = must("jsonrpc.message.version", MESSAGES)
        .says("Every message has \"jsonrpc\": \"2.0\".")
        .mend("Add the member, as a string, to responses, requests and notifications alike.");
    KIND = must("jsonrpc.message.kind", MESSAGES)
        .says("Every message is a request, a notification or a response.")
        .mend("Send an object that has a string `method`, or an `id` with a `result` or an `error`.");
    NO_BATCH = must("jsonrpc.batch.not-sent", BATCHING).since(V2025_06_18)
        .says("Messages are not wrapped in an array, since this revision has no batches.")
        .mend("Send each message on its own.");
    PARAMS_OBJECT = must("jsonrpc.message.params-object", REQUESTS)
        .says("The `params` of a request or notification is an object, or is left out.")
        .mend("Leave `params` out rather than sending null or an array.");
    META_KEYS = must("jsonrpc.message.meta-keys", META).since(V2025_06_18)
        .says("A `_meta` key is an optional dotted prefix and a slash, then a name, if any, with a letter or digit at each end.")
        .mend("Rename the key in the form com.example/name.");
    META_TRACE = must("jsonrpc.meta.trace-context", META).stateless().needs("trace context")
        .says("`traceparent`, `tracestate` and `baggage` in `_meta` have the formats that the W3C gives them.")
        .mend("Let an OpenTelemetry propagator write them, or leave them out.");
    ANSWERED = must("jsonrpc.request.answered", JSONRPC_RESPONSE)
        .says("Every well-formed request gets a response.")
        .mend("Turn an exception in a handler into an error response. If the server is only slow, raise --timeout.");
    SAME_ID = must("jsonrpc.response.same-id", RESPONSES)
        .says("A response carries the id of its request, unchanged in value and type.")
        .mend("Copy the id as a JSON value, without converting it.");
    ONCE = must("jsonrpc.response.once", JSONRPC_RESPONSE)
        .says("A request gets one response and no more.")
        .mend("Look for a path that sends an error and then goes on to send the result.");
    RESULT_OR_ERROR = must("jsonrpc.response.result-or-error", RESPONSES)
        .says("A response has a `result` or an `error`, and never both.")
        .mend("Leave the unused member out rather than setting it to null.");
    RESULT_OBJECT = must("jsonrpc.result.object", RESPONSES)
        .says("A `result` is an object.")
        .mend("Send {} where there is nothing to return.");
    ERROR_CODE = must("jsonrpc.error.code", RESPONSES)
        .says("An error has an integer `code`.")
        .mend("Map names and exceptions to JSON-RPC's numbers.");
    ERROR_MESSAGE = must("jsonrpc.error.message", RESPONSES)
        .says("An error has a string `message`.")
        .mend("Put a sentence in `message`, and any structure in `data`.");
    ERROR_DATA = must("jsonrpc.error.data", SCHEMA).since(V2025_11_25)
        .says("An error whose code MCP defines carries the `data` that goes with that code.")
        .mend("Add the members that the schema gives for this code.");
    REQUEST_ID = must("jsonrpc.request.id", REQUESTS).handshake().reach(AN_ASKING_TOOL)
        .says("The id of a request from the server is a string or an integer.")
        .mend("Number requests with a counter.");
    REQUEST_ID_UNIQUE = must("jsonrpc.request.unique-id", REQUESTS).handshake().reach(AN_ASKING_TOOL)
        .says("The server does not use a request id twice in a session.")
        .mend("Keep one counter for the session, not one for each call.");
    NOTIFICATION_NO_ID = must("jsonrpc.notification.no-id", NOTIFICATIONS).reach(A_TOOL)
        .says("A notification has no `id`.")
        .mend("Leave the member out rather than setting it to null.");
    NOTIFICATION_SHAPE = must("jsonrpc.notification.shape", SCHEMA).reach(A_TOOL)
        .says("A notification's parameters have the shape that the schema gives.")
        .mend("Correct the member that the report names.");
    NOTIFICATION_UNANSWERED = must("jsonrpc.notification.unanswered", NO_REPLY)
        .says("A notification gets no response, even if its method is unknown.")
        .mend("Answer only messages that have an `id`.");
    RESPONSE_UNANSWERED = practice("jsonrpc.response.unanswered", JSONRPC_RESPONSE).handshake().rests_on(Provocation)
        .says("A response that matches no request is not answered under its id, which could start an endless exchange.")
        .mend("Log it and drop it.");
    ID_STRING = must("jsonrpc.id.string", REQUESTS).rests_on(Control)
        .says("A request whose id is any string is served, and the id comes back exactly.")
        .mend("Keep the id as a JSON value; do not assume that it is a number, short or ASCII.");
    ID_NUMERIC_STRING = must("jsonrpc.id.numeric-string", RESPONSES).rests_on(Control)
        .says("An id that is a string of digits comes back as a string.")
        .mend("Turn off coercion in the validator that reads ids.");
    ID_FALSY = must("jsonrpc.id.zero-or-empty", REQUESTS).rests_on(Control)
        .says("A request whose id is 0 or the empty string is served like any other.")
        .mend("Test whether the id is present, not whether it is truthy.");
    ID_NEGATIVE = must("jsonrpc.id.negative", REQUESTS).rests_on(Control)
        .says("A request whose id is a negative integer is served, and the id comes back exactly.")
        .mend("Do not read ids into an unsigned type.");
    ID_LARGE = must("jsonrpc.id.large", REQUESTS).rests_on(Control)
        .says("An id beyond 32 bits, up to 2^53 - 1, comes back exactly.")
        .mend("Read ids into a 64-bit integer.");
    ID_HUGE = debatable("jsonrpc.id.beyond-double", RESPONSES).rests_on(Control)
        .says("An id beyond 2^53 comes back exactly or is refused; JSON lets a parser limit its range.")
        .mend("Answer with -32600 if the id cannot be kept, rather than rounding it or dropping the request.");
    ID_TYPES = debatable("jsonrpc.id.types-distinct", REQUESTS).reach(A_SLOW_TOOL).rests_on(Provocation)
        .says("The ids 7 and \"7\" name different requests, though both are in flight.")
        .mend("Key pending requests by the JSON value of the id, not by its text.");
    ID_DUPLICATE = practice("jsonrpc.id.duplicate-in-flight", RESPONSES).reach(A_SLOW_TOOL).rests_on(Provocation)
        .says("A request in flight still gets its own response when a second one wrongly takes its id.")
        .mend("Refuse the second request instead of letting it replace the first in the table of pending requests.");
    ID_REUSED = must("jsonrpc.id.reusable", REQUESTS).stateless().rests_on(Control)
        .says("An id may be used again once its request has been answered.")
        .mend("Forget an id when its response is sent.");
    CONCURRENT = must("jsonrpc.request.concurrent", JSONRPC_RESPONSE).rests_on(Control)
        .says("Requests that are sent together, without waiting, each get their own answer.")
        .mend("Handle every message in a read, queue work instead of dropping it, and share no state between calls.");
    BATCH_ANSWERED = must("jsonrpc.batch.answered", BATCHING).only_in(V2025_03_26).rests_on(Control)
        .says("Every request in a batch is answered.")
        .mend("Accept an array of messages, or stop agreeing to 2025-03-26, the one revision that demands it.");
    BATCH_EMPTY = debatable("jsonrpc.batch.empty", BATCHING).only_in(V2025_03_26).rests_on(Provocation)
        .says("An empty batch is refused.")
        .mend("Answer [] with one -32600 error.");
}
