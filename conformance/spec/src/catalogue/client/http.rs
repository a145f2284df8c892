//! What the HTTP transports ask of a client.

use super::words::*;

const STANDARD_HEADERS: Section =
    Section(&[(V2026_07_28, "basic/transports/streamable-http#standard-request-headers")]);

rows! {
    ENDPOINT = must("client.http.endpoint", HTTP_SENDING).on(&[Http, Sse]).rests_on(Control)
        .says("Every message is a POST to the endpoint that the client was given.")
        .mend("Use the whole URL, with its query; on HTTP+SSE, resolve the `endpoint` event against the stream's URL.");
    ACCEPT = must("client.http.accept", HTTP_SENDING).http()
        .says("Each POST accepts both application/json and text/event-stream.")
        .mend("List both in `Accept`, for notifications and responses too.");
    CONTENT_TYPE = practice("client.http.content-type", HTTP_SENDING).on(&[Http, Sse])
        .says("Each POST is labelled application/json.")
        .mend("Set `Content-Type`; most servers refuse a POST without it.");
    GET_ACCEPT = must("client.http.get-accept", HTTP_LISTENING).http().handshake().needs("a GET stream")
        .says("Each GET accepts text/event-stream.")
        .mend("List it in `Accept`.");
    VERSION_SENT = must("client.http.version-header", HTTP_VERSION).since(V2025_06_18).http()
        .says("Every HTTP request after the handshake, if there is one, has `MCP-Protocol-Version`.")
        .mend("Set the header on POST, GET and DELETE alike.");
    VERSION_AGREED = must("client.http.version-agreed", HTTP_VERSION).since(V2025_06_18).http()
        .before(V2026_07_28, crate::catalogue::Level::Should)
        .says("`MCP-Protocol-Version` names the revision in use.")
        .mend("Take it from the result of `initialize`, or from the request's `_meta`.");
    SESSION_ECHOED = must("client.session.echoed", HTTP_SESSIONS).http().handshake()
        .says("Every HTTP request after `initialize` has the session's id.")
        .mend("Set `Mcp-Session-Id` on POST, GET and DELETE alike.");
    SESSION_KEPT = must("client.session.kept", HTTP_SESSIONS).http().handshake().reach(TWO_REQUESTS)
        .rests_on(Provocation)
        .says("The session's id stays the one that came with the result of `initialize`.")
        .mend("Read `Mcp-Session-Id` from that response alone.");
    SESSION_RENEWED = debatable("client.session.renewed", HTTP_SESSIONS).http().handshake().reach(AN_END)
        .rests_on(Provocation)
        .says("After a 404 for its session, a client that carries on sends `initialize` again, with no session id.")
        .mend("Forget the id, repeat the handshake and use the new id; the SDK may leave that to the application.");
    SESSION_DELETED = should("client.session.deleted", HTTP_SESSIONS).http().handshake().rests_on(Control)
        .reach("These rules need a client that ends by itself.")
        .says("A client that is done with a session ends it with DELETE.")
        .mend("Send DELETE when closing; the SDK may leave that to the application.");
    RESUMES = should("client.stream.resumed", HTTP_RESUMPTION).http().handshake().rests_on(Provocation)
        .before(V2025_11_25, Practice).reach(A_REQUEST)
        .says("A stream that closes after an event id, with its response still to come, is resumed from that id.")
        .mend("Send GET with the last id that came on that stream as `Last-Event-ID`, and read the response there.");
    RETRY = must("client.stream.retry", HTTP_SENDING).only_in(V2025_11_25).http().rests_on(Provocation)
        .reach("These rules need a client that resumes streams.")
        .says("The client waits for the time in `retry` before it reconnects.")
        .mend("Let the server's `retry` replace the client's own delay.");
    FINISHED = practice("client.stream.finished", HTTP_RESUMPTION).http().handshake().rests_on(Provocation)
        .reach("These rules need a client that stays for a moment after an error, as by making another request.")
        .says("A stream that has delivered its response is not resumed.")
        .mend("Count an error, like a result, as the end of the request.");
    BACKS_OFF = practice("client.stream.backs-off", HTTP_LISTENING).http().handshake().needs("a GET stream")
        .rests_on(Provocation)
        .reach(A_REQUEST)
        .says("The client does not reopen a stream that keeps closing more than ten times a second.")
        .mend("Wait before reconnecting, and longer each time.");
    MIRROR_METHOD = must("client.mirror.method", STANDARD_HEADERS).stateless().http()
        .says("Each request's method is repeated in `Mcp-Method`.")
        .mend("Set the header from the message as it is sent.");
    MIRROR_NAME = must("client.mirror.name", STANDARD_HEADERS).stateless().http()
        .reach("These rules need a client that calls a tool, gets a prompt or reads a resource.")
        .says("The name or URI that a request is about is repeated in `Mcp-Name`.")
        .mend("Set the header for tools/call, prompts/get and resources/read.");
    MIRROR_ENCODING = must("client.mirror.encoding", HTTP_ENCODING).stateless().http().reach(FROM_THE_LIST)
        .says("A mirrored value that is not plain ASCII is sent in the Base64 form.")
        .mend("Send =?base64?…?= around the Base64 of its UTF-8.");
    MIRROR_PARAMETER = must("client.mirror.parameter", HTTP_PARAMETERS).stateless().http()
        .reach("These rules need a client that lists tools, and then calls one with a string, integer or boolean.")
        .says("Each argument that the tool marks with `x-mcp-header` is repeated in its header.")
        .mend("Keep the listed schemas, and set `Mcp-Param-` headers from them, for nested properties too.");
    MIRROR_BAD_TOOL = must("client.mirror.bad-tool", HTTP_ANNOTATION).stateless().http().reach(FROM_THE_LIST)
        .rests_on(Provocation)
        .says("A tool is left out of the list if an `x-mcp-header` has a bad or repeated name, type or place.")
        .mend("Check every mark of the schema, at any depth, when tools are listed, and drop only the tools at fault.");
}
