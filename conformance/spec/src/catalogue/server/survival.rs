//! A server goes on serving, whatever it was sent. Each row names what came just before it stopped.

use super::words::*;

rows! {
    ORDINARY = must("survives.ordinary-use", JSONRPC_RESPONSE).rests_on(Control)
        .says("The server goes on serving after ordinary requests.")
        .mend("Read the server's standard error for the cause. If it is only slow, raise --timeout.");
    GARBAGE = must("survives.bad-json", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("The server goes on serving after input that is not JSON, or not UTF-8.")
        .mend("Catch decoding and parsing errors inside the read loop.");
    ENVELOPE = must("survives.bad-envelope", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("The server goes on serving after JSON that is not a valid message.")
        .mend("Check the type of the message and of each member before using them.");
    PARAMS = must("survives.bad-request", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("The server goes on serving after a request for an unknown method or with invalid parameters.")
        .mend("Catch validation errors for each request, not around the whole loop.");
    STRAY = must("survives.stray-message", NOTIFICATIONS).rests_on(Provocation)
        .says("The server goes on serving after an unknown or malformed notification, or a response that it did not ask for.")
        .mend("Drop what matches no handler and no pending request.");
    ORDER = must("survives.out-of-order", INITIALIZATION).handshake().rests_on(Provocation)
        .says("The server goes on serving after a request before `initialize`, or a second `initialize`.")
        .mend("Answer the request with an error instead of raising one.");
    UNUSUAL = must("survives.unusual-input", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("The server goes on serving after a legal but unusual message.")
        .mend("See the `accepts` and `jsonrpc.id` results for the message that did it.");
    CONCURRENCY = must("survives.concurrency", JSONRPC_RESPONSE).rests_on(Provocation)
        .says("The server goes on serving after many requests at once, or two with one id.")
        .mend("Look for state that handlers share without a lock.");
    CANCELLATION_RACE = must("survives.cancellation", CANCELLATION_RACES).rests_on(Provocation)
        .says("The server goes on serving after a cancellation, whether it comes before, during or after the work.")
        .mend("Let a request that is cancelled while it responds end quietly, without taking its siblings with it.");
    DISCONNECT = must("survives.disconnect", HTTP_SENDING).on(&[Http, Sse]).rests_on(Provocation)
        .says("The server goes on serving after a client hangs up, at any stage of a request.")
        .mend("Treat a failed write to one stream as the end of that stream alone.");
    SESSION_END = must("survives.session-end", HTTP_SESSIONS).http().handshake().needs("sessions").rests_on(Provocation)
        .says("The server goes on serving other clients after a session is deleted, even with requests in flight.")
        .mend("Keep the tasks of one session from ending the group that holds them all.");
    HEADERS = must("survives.bad-headers", HTTP_SENDING).on(&[Http, Sse]).rests_on(Provocation)
        .says("The server goes on serving after a request with wrong or missing headers, or another HTTP method.")
        .mend("Refuse the request with a 4xx status.");
    BOUNDED_OUTPUT = practice("survives.bounded-output", MESSAGES).rests_on(Control)
        .says("The server's messages stay within limits that a client can hold, in size, depth and number.")
        .mend("End each message, page long lists, and limit the rate of notifications.");
}
