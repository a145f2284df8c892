//! How a client opens, agrees on a revision, and ends.

use super::words::*;

rows! {
    FIRST = must("client.initialize.first", INITIALIZATION).handshake().rests_on(WholeSession)
        .says("The client opens with `initialize`.")
        .mend("Finish the handshake before any request other than a ping.");
    PARAMS = must("client.initialize.params", INITIALIZATION).handshake()
        .says("`initialize` gives a protocol version, capabilities, and the client's name and version.")
        .mend("Send all three, with {} for no capabilities.");
    UNBATCHED = must("client.initialize.unbatched", INITIALIZATION).only_in(V2025_03_26)
        .says("`initialize` is not part of a batch.")
        .mend("Send it by itself.");
    WAITS = should("client.initialize.waits", INITIALIZATION).handshake().rests_on(WholeSession)
        .says("The client sends no request but pings until `initialize` has been answered.")
        .mend("Wait for the result.");
    INITIALIZED = must("client.initialize.confirmed", INITIALIZATION).handshake().rests_on(WholeSession)
        .says("After the result of `initialize`, the client sends `notifications/initialized`.")
        .mend("Send it before the first request.");
    REFUSED = practice("client.initialize.refused", INITIALIZATION).handshake().rests_on(Provocation)
        .says("The client does not carry on in a session whose `initialize` got an error.")
        .mend("Check the response for an error.");
    VERSION_SUPPORTED = must("client.version.supported", VERSIONS).handshake().reach(A_REQUEST).rests_on(Control)
        .says("`initialize` asks for a version that the client supports.")
        .mend("Ask for the newest of the versions that the client accepts in the result.");
    DISCONNECTS = debatable("client.version.disconnects", VERSIONS).handshake().rests_on(Provocation)
        .says("The client leaves when the server answers with a version that it does not know.")
        .mend("Compare the result's `protocolVersion` with the versions that the client speaks, and close the connection.");
    RESPECTED = debatable("client.version.respected", OPERATION).before(V2025_06_18, Should).reach(A_REQUEST)
        .says("The client uses no method that belongs only to other revisions, and no content of a later one.")
        .mend("Choose methods and content by the revision in use.");
    NO_FALLBACK = should("client.version.no-fallback", ERAS).stateless().rests_on(Provocation)
        .says("The error -32022, listing no version that has a handshake, does not lead to `initialize`.")
        .mend("Retry with a listed version, or report the error.");
    FALLBACK = must("client.version.fallback", ERAS).stateless().needs("fallback to initialize").rests_on(Provocation)
        .says("A client that falls back to `initialize` does so whatever error an older server gives.")
        .mend("Fall back on every error that this revision does not define.");
    CAPABILITIES = debatable("client.capabilities.respected", OPERATION).handshake().before(V2025_06_18, Should)
        .reach(A_REQUEST)
        .says("The client uses only what the server declared.")
        .mend("Check the server's capabilities before listing or calling; the SDK may leave that to the application.");
    HONOURED = practice("client.capabilities.honoured", NEGOTIATION).handshake().needs("roots, sampling or elicitation")
        .says("The client serves what it declared.")
        .mend("Declare a capability only when it has a handler.");
    CLOSES_INPUT = should("client.shutdown.closes-input", SHUTDOWN).stdio().rests_on(Control)
        .reach("These rules need a client that ends by itself.")
        .says("The client ends the server by closing its input, before any signal.")
        .mend("Close the server's input and wait a little; only then send SIGTERM.");
}
