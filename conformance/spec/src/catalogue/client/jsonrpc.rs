//! The form of a client's messages, and its answers to the server's.

use super::words::*;

rows! {
    UTF8 = must("client.message.utf8", TRANSPORTS)
        .says("Every message is UTF-8.")
        .mend("Encode output as UTF-8, whatever the locale.");
    JSON = must("client.message.json", MESSAGES)
        .says("All that the client sends to the server is JSON.")
        .mend("Write nothing but messages to the server's input.");
    ONE_LINE = must("client.message.one-line", STDIO).stdio()
        .says("Each message is on one line.")
        .mend("Do not pretty-print messages.");
    VERSION = must("client.message.version", MESSAGES)
        .says("Every message has `jsonrpc` set to \"2.0\".")
        .mend("Add the member to requests, notifications and responses alike.");
    KIND = must("client.message.kind", MESSAGES)
        .says("Every message is a request, a notification or a response.")
        .mend("Give the message a `method`, a `result` or an `error`.");
    UNIQUE_KEYS = should("client.message.unique-keys", JSON_OBJECTS)
        .says("No object has the same key twice.")
        .mend("Build messages with a JSON library.");
    NO_BATCH = must("client.message.no-batch", BATCHING).since(V2025_06_18)
        .says("The client sends no batches.")
        .mend("Send each message by itself.");
    BOUNDED = practice("client.message.bounded", MESSAGES).rests_on(Control)
        .says("The client's messages stay within limits that a server can hold, in size, depth and number.")
        .mend("End each message, and limit retries.");
    REQUEST_ID = must("client.request.id", REQUESTS)
        .says("The id of a request is a string or an integer.")
        .mend("Number requests with a counter.");
    UNIQUE_ID = must("client.request.unique-id", REQUESTS).handshake().reach(A_REQUEST).rests_on(WholeSession)
        .says("No id is used twice in a session.")
        .mend("Keep one counter for the whole session.");
    UNIQUE_IN_FLIGHT = must("client.request.unique-in-flight", REQUESTS).stateless().reach(TWO_REQUESTS)
        .rests_on(WholeSession)
        .says("No request has the id of one that is still unanswered.")
        .mend("Keep one counter for all requests to a server.");
    REQUEST_PARAMS = must("client.request.params", SCHEMA).reach(A_REQUEST)
        .says("The parameters of each request have the shape that the schema gives.")
        .mend("Leave out optional members instead of sending null, and send every required one.");
    NOTIFICATION_NO_ID = must("client.notification.no-id", NOTIFICATIONS)
        .says("A notification has no id.")
        .mend("Leave the member out; null is not enough.");
    NOTIFICATION_PARAMS = must("client.notification.params", SCHEMA)
        .says("The parameters of each notification have the shape that the schema gives.")
        .mend("Leave out `params` instead of sending null, and send every required member.");
    META_KEYS = must("client.meta.keys", META).since(V2025_06_18)
        .says("Each key of `_meta` is a name with an optional prefix of dotted labels.")
        .mend("Use keys such as com.example/name.");
    META_REQUIRED = must("client.meta.required", META).stateless()
        .says("Every request carries the protocol version and the client's capabilities in `_meta`.")
        .mend("Add both where requests are sent, so that no method can miss them.");
    META_CLIENT_INFO = should("client.meta.client-info", META).stateless()
        .says("Every request names the client in `_meta`.")
        .mend("Add io.modelcontextprotocol/clientInfo, unless the user has turned it off.");
    META_TRACE = must("client.meta.trace-context", META).stateless().needs("trace context")
        .says("`traceparent`, `tracestate` and `baggage` in `_meta` have the formats that the W3C gives them.")
        .mend("Let an OpenTelemetry propagator write them, or leave them out.");
    EXTENSION_IDS = must("client.meta.extension-ids", EXTENSIONS).stateless().needs("extensions")
        .says("The id of each extension is a `_meta` key that has a prefix.")
        .mend("Use ids such as com.example/name.");
    ANSWERED = must("client.response.sent", JSONRPC_RESPONSE).handshake()
        .says("Every request from the server gets a response, even one for a method that the client lacks.")
        .mend("Answer with the error -32601 where there is no handler.");
    SAME_ID = must("client.response.same-id", RESPONSES).handshake().rests_on(WholeSession)
        .says("A response has exactly the id of its request, be that 0, empty, negative or one of the client's own.")
        .mend("Tell requests by their `method`, test the id for presence, and send it back untouched.");
    ONCE = must("client.response.once", JSONRPC_RESPONSE).handshake()
        .says("A request gets only one response.")
        .mend("Return after answering.");
    RESULT_OR_ERROR = must("client.response.result-or-error", RESPONSES).handshake()
        .says("A response has a result or an error, and not both.")
        .mend("Leave the other member out; null is not enough.");
    ERROR_SHAPE = must("client.response.error-shape", RESPONSES).handshake()
        .says("An error has an integer `code` and a string `message`.")
        .mend("Wrap exceptions in an error object.");
    UNKNOWN_METHOD = debatable("client.response.unknown-method", JSONRPC_ERROR).handshake().rests_on(Provocation)
        .says("A request for an unknown method gets the error -32601.")
        .mend("Look the method up before validating its parameters.");
    NOT_TO_NOTIFICATION = must("client.response.not-to-notification", NO_REPLY).handshake().rests_on(Provocation)
        .says("A notification gets no response.")
        .mend("Drop notifications that have no handler.");
    NO_RESPONSES = must("client.response.none", PATTERNS).stateless().rests_on(Provocation)
        .says("The client sends no responses, even to a server that sends it a request.")
        .mend("Drop requests from a server that has no handshake.");
    BATCH = must("client.response.batch", BATCHING).only_in(V2025_03_26).rests_on(Provocation)
        .says("The requests of a batch are answered.")
        .mend("Handle each item of an array as a message, or do not agree to this revision.");
    PING_ANSWERED = must("client.ping.answered", PING).handshake()
        .says("A ping gets a result, even while the client waits for a response of its own.")
        .mend("Read and dispatch messages while waiting, and answer `ping` with {}.");
    PING_EMPTY = debatable("client.ping.empty", PING).handshake()
        .says("The result of a ping is empty, though the schema lets any result have more members.")
        .mend("Answer with {}.");
    PING_EARLY = debatable("client.ping.early", INITIALIZATION).handshake()
        .says("A ping that comes before the result of `initialize` gets a result.")
        .mend("Start dispatching messages, and answering pings, before sending `initialize`.");
    PING_LISTENING = must("client.ping.listening", HTTP_LISTENING).http().handshake().needs("a GET stream")
        .reach(A_REQUEST)
        .says("A ping on the stream that the client opened with GET is answered.")
        .mend("Dispatch messages from every stream alike.");
}
