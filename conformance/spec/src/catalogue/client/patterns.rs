//! Cancellation, progress, pagination and round trips, as a client takes part in them.

use super::words::*;

const CLIENT_ROUND_TRIPS: Section = Section(&[(V2026_07_28, "basic/patterns/mrtr#client-requirements-basic-workflow")]);
const CACHE_KEYS: Section = Section(&[(V2026_07_28, "server/utilities/caching#cache-key")]);
const TIMEOUTS: Section =
    Section(&[(V2025_03_26, "basic/lifecycle#timeouts"), (V2026_07_28, "basic/patterns/cancellation#timeouts")]);

rows! {
    CANCEL_OWN = must("client.cancel.own", CANCELLATION).reach(A_TIMEOUT).rests_on(WholeSession)
        .says("A cancellation names a request that the client sent.")
        .mend("Send the id as it was in the request, with its type.");
    CANCEL_NOT_INITIALIZE = must("client.cancel.not-initialize", CANCELLATION).handshake().reach(A_TIMEOUT)
        .rests_on(Provocation)
        .says("`initialize` is never cancelled.")
        .mend("Close the connection when the handshake times out.");
    CANCEL_ON_TIMEOUT = should("client.cancel.on-timeout", TIMEOUTS).since(V2025_03_26).reach(A_TIMEOUT)
        .rests_on(Provocation)
        .says("A client that stops waiting for a response, and carries on, cancels the request.")
        .mend("When a request times out, send `notifications/cancelled`; over HTTP with no handshake, close its stream.");
    PROGRESS_TOKEN = must("client.progress.token", PROGRESS_FLOW).needs("progress tokens").rests_on(WholeSession)
        .says("A progress token is a string or an integer that no other open request has.")
        .mend("Use the request's id as its token.");
    PROGRESS_SENT = must("client.progress.sent", PROGRESS_RULES).handshake().needs("progress notifications")
        .rests_on(WholeSession)
        .says("The client's own progress names a token that the server gave, and rises.")
        .mend("Report progress only where the request had a token, and count upwards.");
    CURSOR_UNCHANGED = must("client.cursor.unchanged", PAGINATION).reach(PAGES).rests_on(WholeSession)
        .says("A cursor is sent back exactly as the server gave it.")
        .mend("Do not trim, decode or parse cursors.");
    CURSOR_EMPTY = must("client.cursor.empty", PAGINATION).before(V2026_07_28, Debatable).reach(PAGES).rests_on(Control)
        .says("An empty string is a cursor, not the end of the list.")
        .mend("Test `nextCursor` for presence, not for truth.");
    CURSOR_REPEATED = must("client.cursor.repeated", PAGINATION).before(V2026_07_28, Debatable).reach(PAGES)
        .rests_on(Control)
        .says("A cursor that comes twice, with new items, is not the end of the list.")
        .mend("Guard against endless lists by counting pages, not by comparing cursors.");
    CURSOR_NOT_KEPT = debatable("client.cursor.not-kept", PAGINATION).handshake().http().rests_on(Provocation)
        .reach("These rules need a client that follows pages, and opens a new session when its own has expired.")
        .says("A cursor is not kept from one session to the next.")
        .mend("Begin the list again after a new handshake.");
    PAGE_EMPTY = debatable("client.page.empty", PAGINATION).reach(PAGES).rests_on(Control)
        .says("An empty page that has a cursor is not the end of the list.")
        .mend("Stop only when there is no `nextCursor`.");
    PAGES_BOUNDED = practice("client.page.bounded", PAGINATION).reach(PAGES).rests_on(Provocation)
        .says("The client gives up on a list that never ends, within 1,000 pages.")
        .mend("Limit the number of pages.");
    CACHE_KEY = must("client.cache.key", CACHE_KEYS).stateless().reach(PAGES).rests_on(Provocation)
        .says("A cached result serves only the same method and parameters.")
        .mend("Make the parameters, the cursor among them, part of the key.");
    UNKNOWN_RESULT_TYPE = debatable("client.result-type.unknown", RESULT_TYPE).stateless().rests_on(Provocation)
        .reach("These rules need a client that follows pages, or calls the first tool that is listed.")
        .says("A result of an unknown `resultType` is treated as invalid.")
        .mend("Check `resultType` on every result, lists included, and fail the request if it is unknown.");
    INPUTS = must("client.round-trip.inputs", CLIENT_ROUND_TRIPS).stateless().needs("roots, sampling or elicitation")
        .rests_on(WholeSession)
        .reach(A_CALL)
        .says("A retry answers the requested inputs, under their keys.")
        .mend("Put each answer in `inputResponses`, under the key that it had in `inputRequests`.");
    STATE = must("client.round-trip.state", CLIENT_ROUND_TRIPS).stateless().reach(A_CALL).rests_on(WholeSession)
        .says("A retry carries exactly the `requestState` that the server last gave.")
        .mend("Copy the string without looking at it.");
    NO_STATE = must("client.round-trip.no-state", CLIENT_ROUND_TRIPS).stateless().rests_on(WholeSession)
        .needs("roots, sampling or elicitation").reach(A_CALL)
        .says("A retry carries no `requestState` if the last result had none.")
        .mend("Build each retry from the original request and the last result alone.");
    NEW_ID = must("client.round-trip.new-id", CLIENT_ROUND_TRIPS).stateless().reach(A_CALL).rests_on(WholeSession)
        .says("A retry has a new id.")
        .mend("Send it as a new request.");
    APART = must("client.round-trip.apart", CLIENT_ROUND_TRIPS).stateless().reach(TWO_REQUESTS).rests_on(WholeSession)
        .says("The state and inputs of a round trip go with no other request.")
        .mend("Keep them with the call, not with the connection.");
    ROUNDS_BOUNDED = practice("client.round-trip.bounded", CLIENT_ROUND_TRIPS).stateless().reach(A_CALL)
        .rests_on(Provocation)
        .says("The client gives up on a server that asks for input for ever, within 1,000 rounds.")
        .mend("Limit the number of retries.");
}
