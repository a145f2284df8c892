//! The base protocol and the transports.

use super::words::*;

const SEEN_AS_REPEATED_KEY: &str = "Not checked apart: `jsonrpc.message.unique-keys` reports any repeated key.";
const NO_TRIGGER: &str = "Not checked: a client has no way to make a server end a subscription and live on.";
const CLOSED_STREAM: &str = "Not visible on the wire: the only stream that could show it is the one that was closed.";
const CLIENT_CHOOSES: &str = "Not checked: the client chooses the value, and no answer to a larger one is laid down.";

#[rustfmt::skip]
pub(super) const ROWS: &[Requirement] = &[
    must("jsonrpc.meta.reserved-keys", META).since(V2025_06_18).excused(INTERNAL)
        .says("Nothing is assumed about the values of `_meta` keys that MCP reserves."),
    must("json-schema.default-dialect", at!(V2025_11_25 "basic#implementation-requirements"))
        .since(V2025_11_25).excused(INTERNAL)
        .says("JSON Schema 2020-12 is supported, and a schema that names no dialect is read as that one."),
    must("json-schema.declared-dialect", at!(V2025_11_25 "basic#implementation-requirements"))
        .since(V2025_11_25).excused(INTERNAL)
        .says("A schema is applied in its own dialect, and a dialect that is not supported gives an error."),
    must("json-schema.no-fetching", REF_RESOLUTION).stateless().excused(INTERNAL)
        .says("A `$ref` is not fetched from the network unless someone has turned that on."),
    must("content.icon.handled-safely", ICONS).since(V2025_11_25).excused(INTERNAL)
        .says("A server that uses a client's icons treats their addresses and bytes as hostile."),
    must("stateless.explicit-handles", STATELESSNESS).stateless().excused(INTERNAL)
        .says("State that outlives a request is found by a handle that each later request carries."),
    must("stateless.extension.fallback", EXTENSIONS).stateless().excused(MEANING)
        .says("For a client that lacks an extension, the server keeps to the core protocol or refuses the request."),
    must("stateless.error.legacy-codes", ERROR_CODES).stateless().excused(MEANING)
        .says("No new error gets a code from -32019 to -32000, and none there but -32002 is read as having a meaning."),
    must("stateless.error.capability-needed", META).stateless().excused(MEANING)
        .says("A request that cannot be served without a capability that the client lacks gets the error -32021."),
    must("round-trip.unique-keys", ROUND_TRIP_RULES).stateless().excused(SEEN_AS_REPEATED_KEY)
        .says("No two input requests of a request have the same key."),
    must("round-trip.state.untrusted", ROUND_TRIP_RULES).stateless().excused(INTERNAL)
        .says("A `requestState` that comes back is handled as input from an attacker."),
    must("round-trip.state.single-use", ROUND_TRIP_RULES).stateless().excused(MEANING)
        .says("Where a `requestState` may be redeemed only once, the server itself keeps count."),
    must("round-trip.retry-not-assumed", ROUND_TRIP_RULES).stateless().excused(INTERNAL)
        .says("The server does not count on the client to answer input requests, or to retry at all."),
    debatable("subscriptions.teardown-announced", at!(V2026_07_28 "basic/patterns/cancellation"))
        .stateless().excused(NO_TRIGGER)
        .says("A server that ends a subscription sends `notifications/cancelled`; another page has it send a result."),
    must("transport.custom", at!(V2024_11_05 "basic/transports#custom-transports")).excused(OTHER_PARTY)
        .says("A transport of one's own keeps the format of messages and the rules for exchanging them."),
    must("http.single-endpoint", at!(
        V2025_03_26 "basic/transports#streamable-http",
        V2026_07_28 "basic/transports/streamable-http"
    )).since(V2025_03_26).http().excused(PRECONDITION)
        .says("One path takes all of the server's MCP traffic."),
    must("http.disconnect.cancels", at!(V2026_07_28 "basic/transports/streamable-http#cancellation"))
        .stateless().http().excused(CLOSED_STREAM)
        .says("A request whose stream the client closes counts as cancelled, and nothing more is sent for it."),
    must("http.stream.related-notifications", HTTP_RECEIVING).stateless().http().excused(MEANING)
        .says("Notifications other than progress are on a request's stream only if they concern that request."),
    must("http.mirror.safe-integers", HTTP_ANNOTATION).stateless().http().excused(CLIENT_CHOOSES)
        .says("An integer argument that is mirrored in a header is no larger in magnitude than 2^53 - 1."),
    must("http.intermediary.forwards", HTTP_PARAMETERS).stateless().http().excused(OTHER_PARTY)
        .says("An intermediary passes on, untouched, an `Mcp-Param-` header that it does not know."),
    must("http.intermediary.status", HTTP_VALIDATION).stateless().http().excused(OTHER_PARTY)
        .says("An intermediary that finds a mirrored header wrong answers with an error status."),
    must("sse.endpoints", OLD_SSE).handshake().sse().excused(PRECONDITION)
        .says("The server has a stream and an address for posts, which it names in an `endpoint` event."),
];
