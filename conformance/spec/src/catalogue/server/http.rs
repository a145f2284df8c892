//! Streamable HTTP, and the older HTTP+SSE.

use super::words::*;

rows! {
    ORIGIN = must("http.origin.validated", HTTP_SECURITY).on(&[Http, Sse]).rests_on(Provocation)
        .says("A request whose `Origin` names a foreign site is refused.")
        .mend("Turn on the SDK's DNS rebinding protection, or compare `Origin` with a list of allowed ones.");
    ORIGIN_STATUS = must("http.origin.status", HTTP_SECURITY).since(V2025_11_25).http().rests_on(Provocation)
        .says("A foreign `Origin` is refused with the status 403.")
        .mend("Answer with 403.");
    HOST = practice("http.host.validated", HTTP_SECURITY).on(&[Http, Sse]).needs("loopback").rests_on(Provocation)
        .says("A local server refuses a foreign `Host`, which is what a DNS rebinding attack sends.")
        .mend("Accept only the names under which the server is meant to be reached.");
    ORIGIN_ABSENT = practice("http.origin.absent-accepted", HTTP_SECURITY).http().rests_on(Control)
        .says("A request with no `Origin` is served, since only browsers send one.")
        .mend("Check `Origin` only when it is present.");
    CONTENT_TYPE_CHECKED = practice("http.content-type.checked", HTTP_SENDING).http().rests_on(Provocation)
        .says("A body that is not labelled as JSON is refused: any web page can post text/plain without asking.")
        .mend("Parse the media type, and answer anything but application/json with 415.");
    ACCEPTS_CHARSET = debatable("http.accepts.charset", HTTP_SENDING).on(&[Http, Sse]).rests_on(Control)
        .says("`Content-Type` may carry a charset parameter.")
        .mend("Compare the media type without its parameters.");
    ACCEPTS_ANY_ORDER = must("http.accepts.accept-list", HTTP_SENDING).http().rests_on(Control)
        .says("`Accept` may list the two media types in any order, with weights and among others.")
        .mend("Parse the header as a list.");
    ACCEPTS_WILDCARD = practice("http.accepts.accept-wildcard", HTTP_SENDING).http().rests_on(Control)
        .says("`Accept: */*` is served: it admits both media types, though clients are told to list them.")
        .mend("Match wildcards as HTTP defines them.");
    ACCEPTS_CASE = must("http.accepts.header-case", HTTP_CASE).on(&[Http, Sse]).rests_on(Control)
        .says("The names of headers are matched whatever their case.")
        .mend("Fold the case of names before looking them up.");
    ACCEPTS_CHUNKED = must("http.accepts.chunked", HTTP_CHUNKED).on(&[Http, Sse]).rests_on(Control)
        .says("A body may arrive in chunks, or is refused with 411.")
        .mend("Read the body to its end instead of relying on `Content-Length` or on one read.");
    NOTIFICATION_STATUS = must("http.notification.status", HTTP_SENDING).http()
        .says("A notification or response is accepted with 202 and no body, or refused with an error status.")
        .mend("Answer with 202, not 200 or 204.");
    MALFORMED_STATUS = debatable("http.malformed.status", HTTP_SENDING).http().rests_on(Provocation)
        .says("A body that is not a valid message is not met with a 5xx status or acknowledged with 202.")
        .mend("Answer with 400.");
    RESPONSE_TYPE = must("http.response.content-type", HTTP_SENDING).http()
        .says("A request is answered as application/json or as text/event-stream.")
        .mend("Set `Content-Type` on the response.");
    OWN_STREAM = must("http.response.own-stream", HTTP_SENDING).http().reach(A_SLOW_TOOL)
        .says("A response travels on the POST that carried its request, or on a resumption of that stream.")
        .mend("Route each response by the request that it answers, not to the latest stream.");
    STREAM_ENDS = should("http.stream.ends", HTTP_RECEIVING).http().needs("streams")
        .says("The event stream of a POST ends after its response.")
        .mend("Close the stream once the response is written.");
    STREAM_UNBUFFERED = should("http.stream.unbuffered", HTTP_RECEIVING).stateless().http().needs("streams")
        .says("An event stream has the header `X-Accel-Buffering: no`.")
        .mend("Add the header, so that proxies pass events on at once.");
    STREAM_RELATED = must("http.stream.related", HTTP_RECEIVING).stateless().http().reach(A_TOOL)
        .says("Progress on a request's stream is about that request.")
        .mend("Write notifications to the stream of the request that caused them.");
    GET_STATUS = must("http.get.stream-or-405", HTTP_LISTENING).http().handshake().rests_on(Control)
        .says("A GET opens an event stream or is refused with 405.")
        .mend("Answer GET with 405 if the server has nothing to send on its own.");
    GET_NO_RESPONSES = must("http.get.no-responses", HTTP_LISTENING).http().handshake().needs("get-stream")
        .says("A stream opened by GET carries no response, unless it resumes a POST's stream.")
        .mend("Write responses to the POST that asked.");
    NO_BROADCAST = must("http.stream.no-broadcast", HTTP_STREAMS).http().handshake().reach(A_TOOL)
        .says("A message is sent on one stream only.")
        .mend("Choose one stream for each message.");
    EVENT_IDS = must("http.resume.unique-event-ids", HTTP_RESUMPTION).http().handshake().needs("event-ids")
        .rests_on(WholeSession)
        .says("No two events of a session have the same id.")
        .mend("Put the stream's identity in each event id.");
    REPLAY_SAME_STREAM = must("http.resume.same-stream", HTTP_RESUMPTION).http().handshake().needs("event-ids")
        .rests_on(Provocation)
        .reach(A_SLOW_TOOL)
        .says("Resuming a stream replays nothing that belongs to another.")
        .mend("Store events by stream, and replay only those of the stream that `Last-Event-ID` names.");
    SESSION_ID_ASCII = must("http.session.id-characters", HTTP_SESSIONS).http().handshake().needs("sessions")
        .rests_on(Secret)
        .says("A session id has only visible ASCII characters.")
        .mend("Use a UUID, or hexadecimal.");
    SESSION_ID_STRONG = should("http.session.id-unguessable", HTTP_SESSIONS).http().handshake().needs("sessions")
        .rests_on(Secret)
        .says("Session ids differ, and are neither short nor nearly alike.")
        .mend("Draw at least 128 bits from the system's random source.");
    SESSION_MISSING = should("http.session.missing", HTTP_SESSIONS).http().handshake().needs("sessions")
        .rests_on(Provocation)
        .says("A server that needs a session id refuses a request without one with 400.")
        .mend("Answer with 400.");
    SESSION_UNKNOWN = debatable("http.session.unknown", HTTP_SESSIONS).http().handshake().needs("sessions")
        .rests_on(Provocation)
        .says("A session id that the server does not know gets 404, as an expired one must.")
        .mend("Answer with 404: it is what tells a client to start a new session.");
    SESSION_ENDED = must("http.session.ended", HTTP_SESSIONS).http().handshake().needs("sessions").rests_on(Provocation)
        .says("The id of a session that has ended gets 404.")
        .mend("Answer with 404, not 400: it is what tells a client to start a new session.");
    SESSION_DELETE = practice("http.session.delete", HTTP_SESSIONS).http().handshake().needs("sessions")
        .rests_on(Control)
        .says("DELETE ends a session, or is refused with 405.")
        .mend("Route DELETE to the session's transport.");
    SESSIONS_SEVERAL = practice("http.session.several", HTTP_SESSIONS).on(&[Http, Sse]).handshake().rests_on(Control)
        .says("A second client can connect while the first is connected.")
        .mend("Make a server object and a transport for each session.");
    CLIENTS_APART = must("http.clients.apart", JSONRPC_RESPONSE).on(&[Http, Sse]).rests_on(Control)
        .says("Clients that use the same request ids each get their own responses.")
        .mend("Do not share one server object or transport between clients.")
        .reach("This needs a tool that may be called, and whose answer depends on its arguments.");
    VERSION_INVALID = must("http.version.invalid", HTTP_VERSION).since(V2025_06_18).http().rests_on(Provocation)
        .says("An invalid or unsupported `MCP-Protocol-Version` gets the status 400.")
        .mend("Compare the header with the supported versions on every request.");
    VERSION_ABSENT = should("http.version.absent", HTTP_VERSION).since(V2025_06_18).http().handshake().rests_on(Control)
        .says("A request with no `MCP-Protocol-Version` is served under the session's version, or 2025-03-26.")
        .mend("Fall back on the negotiated version.");
    MIRROR_VERSION = must("http.mirror.version", HTTP_VERSION).stateless().http().rests_on(Provocation)
        .says("A request is refused if `MCP-Protocol-Version` differs from its body, or is missing where no old client is served.")
        .mend("Compare the two before dispatching.");
    MIRROR_METHOD = must("http.mirror.method", HTTP_VALIDATION).stateless().http().rests_on(Provocation)
        .says("A request is refused if `Mcp-Method` is missing or differs from its method, even in case.")
        .mend("Compare the two before dispatching: a gateway may have authorised the header alone.");
    MIRROR_NAME = must("http.mirror.name", HTTP_VALIDATION).stateless().http().rests_on(Provocation)
        .says("A request is refused if `Mcp-Name` is missing or differs from the name or URI in its body.")
        .mend("Compare the two before dispatching: a gateway may have authorised the header alone.");
    MIRROR_PARAMETER = must("http.mirror.parameter", HTTP_PARAMETERS).stateless().http().needs("header-parameters")
        .rests_on(Provocation)
        .reach(A_TOOL)
        .says("A call is refused if an `Mcp-Param-` header is missing, malformed or differs from its argument.")
        .mend("Compare each marked argument with its header.");
    MIRROR_ERROR = must("http.mirror.error", HTTP_VALIDATION).stateless().http().rests_on(Provocation)
        .says("A request whose headers and body disagree is refused with the status 400 and the error -32020.")
        .mend("Refuse such a request with both the status 400 and the error -32020.");
    MIRROR_DECODED = must("http.mirror.decoded", HTTP_ENCODING).stateless().http().rests_on(Control)
        .says("A header in the form =?base64?...?= is decoded before it is compared with the body.")
        .mend("Decode `Mcp-Name` and `Mcp-Param-` values first.");
    MIRROR_NOT_EXPECTED = must("http.mirror.absent-argument", HTTP_PARAMETERS).stateless().http().rests_on(Control)
        .needs("header-parameters").reach(A_TOOL)
        .says("No `Mcp-Param-` header is demanded for an argument that is absent or null.")
        .mend("Demand a header only when its argument has a value.");
    UNKNOWN_METHOD_STATUS = must("http.status.unknown-method", HTTP_VERSION).stateless().http().rests_on(Provocation)
        .says("An unknown method gets the status 404.")
        .mend("Send the error -32601 with that status.");
    BAD_META_STATUS = must("http.status.missing-meta", META).stateless().http().rests_on(Provocation)
        .says("A request that lacks a required `_meta` field gets the status 400.")
        .mend("Send the error -32602 with that status.");
    CAPABILITY_STATUS = must("http.status.missing-capability", META).stateless().http().reach(AN_ASKING_TOOL)
        .says("The error -32021 comes with the status 400.")
        .mend("Check the client's capabilities before starting the response.");
    NO_OLD_METHODS = should("http.stateless.no-get-or-delete", HTTP_EARLIER).stateless().http().needs("stateless-only")
        .rests_on(Provocation)
        .says("A server with no handshake answers GET and DELETE with 405.")
        .mend("Allow only POST on the endpoint.");
    NO_SESSIONS = should("http.stateless.no-session-id", HTTP_EARLIER).stateless().http().needs("stateless-only")
        .rests_on(Provocation)
        .says("A server with no handshake ignores `Mcp-Session-Id`, and sends none.")
        .mend("Remove the session handling.");
    SSE_ENDPOINT_FIRST = debatable("sse.endpoint.first", OLD_SSE).sse()
        .says("The stream opens with the `endpoint` event, before any message.")
        .mend("Write the event as soon as the client connects.");
    SSE_MESSAGE_EVENTS = must("sse.message.event-name", OLD_SSE).sse()
        .says("Messages are sent in events named `message`, or in events with no name.")
        .mend("Rename the event: clients ignore the others.");
}
