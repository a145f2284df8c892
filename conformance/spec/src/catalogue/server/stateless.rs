//! The revisions without a handshake: discovery, per-request metadata, round trips, subscriptions and caching.

use super::words::*;

rows! {
    DISCOVER_SERVED = must("discover.served", DISCOVER).stateless()
        .says("`server/discover` gets a result.")
        .mend("Add the method: clients use it to tell the eras apart.");
    DISCOVER_RESULT = must("discover.result", DISCOVER).stateless()
        .says("The result of `server/discover` has the shape that the schema gives.")
        .mend("Correct the member that the report names.");
    DISCOVER_VERSIONS = must("discover.lists-version", DISCOVER).stateless()
        .says("The supported versions include the one under which the server just answered.")
        .mend("Build `supportedVersions` from the list that requests are compared with.");
    EXTENSION_IDS = must("discover.extension-ids", EXTENSIONS).stateless().needs("extensions")
        .says("The id of an extension is a `_meta` key that has a prefix.")
        .mend("Name it in the form com.example/name.");
    NO_PRELUDE = must("stateless.no-prelude", STATELESSNESS).stateless().rests_on(Control)
        .says("The first request of a connection is served like any other, with no discovery before it.")
        .mend("Take the version and capabilities from each request's `_meta`.");
    CLIENT_INFO_OPTIONAL = must("stateless.client-info-optional", META).stateless().rests_on(Control)
        .says("A request need not name the client.")
        .mend("Make `io.modelcontextprotocol/clientInfo` optional.");
    META_REQUIRED = must("stateless.meta-required", META).stateless().rests_on(Provocation)
        .says("A request without its version or the client's capabilities in `_meta` gets the error -32602.")
        .mend("Check both on every request, and do not fall back on those of an earlier one.");
    VERSION_REFUSED = must("stateless.version.refused", VERSIONS).stateless().rests_on(Provocation)
        .says("A request under an unsupported version gets the error -32022.")
        .mend("Compare the version in `_meta` with the supported ones on every request.");
    VERSION_LISTED = must("stateless.version.alternatives", VERSIONS).stateless().rests_on(Provocation)
        .says("The error -32022 lists the versions that the server does support.")
        .mend("Put them in `data.supported`, and the refused one in `data.requested`.");
    INITIALIZE_NAMES_VERSIONS = should("stateless.initialize.names-versions", ERAS).stateless().needs("stateless-only")
        .rests_on(Provocation)
        .says("A server with no handshake names its versions when it refuses `initialize`.")
        .mend("Put them in the error: it is all that an older client can show its user.");
    RESULT_HAS_TYPE = must("stateless.result.type", RESULT_TYPE).stateless()
        .says("Every result has a `resultType` that the protocol, or a declared extension, defines.")
        .mend("Add \"resultType\": \"complete\" to ordinary results.");
    RESULT_SERVER_INFO = should("stateless.result.server-info", META).stateless()
        .says("Every result names the server in `_meta`.")
        .mend("Add `io.modelcontextprotocol/serverInfo` to each result.");
    NO_REQUESTS = must("stateless.no-server-requests", PATTERNS).stateless()
        .says("The server sends no requests.")
        .mend("Return an `input_required` result instead.");
    RESERVED_CODES = must("stateless.error.reserved-codes", ERROR_CODES).stateless()
        .says("No error has a code from -32099 to -32020 that the specification does not define.")
        .mend("Move the code outside -32768 to -32000.");
    RETIRED_CODES = must("stateless.error.retired-codes", ERROR_CODES).stateless()
        .says("No error has the code -32002 or -32042, which earlier revisions used.")
        .mend("Use -32602 for a missing resource, and an `input_required` result for elicitation by URL.");
    DEFINED_MEANINGS = must("stateless.error.defined-meanings", ERROR_CODES).stateless().rests_on(Control)
        .says("The error -32020 is sent only about headers that are wrong, and -32022 only about a version that is not supported.")
        .mend("Give this error a code of its own, outside -32768 to -32000.");
    CAPABILITY_NAMED = must("stateless.error.missing-capability", META).stateless().reach(AN_ASKING_TOOL)
        .says("The error -32021 lists capabilities that the request really lacked.")
        .mend("Put what is missing in `data.requiredCapabilities`.");
    ROUND_TRIP_METHOD = must("round-trip.methods", ROUND_TRIP_METHODS).stateless().reach(AN_ASKING_TOOL)
        .says("Only `tools/call`, `prompts/get` and `resources/read` are answered with `input_required`.")
        .mend("Complete every other request in one round.");
    ROUND_TRIP_NOT_EMPTY = must("round-trip.not-empty", ROUND_TRIP_RULES).stateless().reach(AN_ASKING_TOOL)
        .says("An `input_required` result has an object of `inputRequests`, a string of `requestState`, or both.")
        .mend("Say what is wanted, or give the state to retry with.");
    ROUND_TRIP_KINDS = must("round-trip.request-kinds", ROUND_TRIP_RULES).stateless().reach(AN_ASKING_TOOL)
        .says("Each input request is for sampling, elicitation or roots.")
        .mend("Remove the other requests from `inputRequests`.");
    STATE_TAMPERED = debatable("round-trip.state.tampered", ROUND_TRIP_RULES).stateless().reach(AN_ASKING_TOOL)
        .rests_on(Provocation)
        .says("An altered `requestState` does not complete the request, unless altering it can do no harm.")
        .mend("Protect the state with an HMAC or AEAD, and refuse it when that fails.");
    STATE_MOVED = should("round-trip.state.bound", ROUND_TRIP_RULES).stateless().reach(AN_ASKING_TOOL)
        .rests_on(Provocation)
        .says("A `requestState` does not complete a request other than the one that it was issued for.")
        .mend("Put the method, the name and a digest of the arguments inside the protected state.");
    INPUT_MISSING = should("round-trip.input.asked-again", ROUND_TRIP_ERRORS).stateless().reach(AN_ASKING_TOOL)
        .rests_on(Provocation)
        .says("A retry that lacks a needed answer is asked for it again, not refused.")
        .mend("Return another `input_required` result.");
    INPUT_EXTRA = should("round-trip.input.extra-ignored", ROUND_TRIP_ERRORS).stateless().reach(AN_ASKING_TOOL)
        .rests_on(Provocation)
        .says("Answers that were not asked for are ignored.")
        .mend("Read the keys that are needed from `inputResponses`, and leave the rest.");
    LISTEN_SERVED = debatable("subscriptions.served", LISTEN).stateless().needs("notifies").rests_on(Control)
        .says("A server that declares `listChanged` or `subscribe` acknowledges `subscriptions/listen`.")
        .mend("Add the method, or drop those flags.");
    LISTEN_ACKNOWLEDGED_FIRST = must("subscriptions.acknowledged-first", LISTEN_ACKNOWLEDGMENT).stateless()
        .needs("notifies")
        .says("The first message of a subscription is its acknowledgment.")
        .mend("Register the listener only after the acknowledgment is written.");
    LISTEN_TAGGED = must("subscriptions.tagged", LISTEN_NOTIFICATIONS).stateless().needs("notifies")
        .says("Every notification of a subscription carries the id of its `subscriptions/listen` request.")
        .mend("Copy that id to `io.modelcontextprotocol/subscriptionId`, and announce changes on subscriptions alone.");
    LISTEN_FILTERED = must("subscriptions.only-requested", LISTEN).stateless().needs("notifies").reach(A_TOOL)
        .says("A subscription delivers only the kinds of notification that it asked for.")
        .mend("Test each notification against that subscription's filter.");
    LISTEN_SUBSET = debatable("subscriptions.acknowledges-subset", LISTEN_ACKNOWLEDGMENT).stateless().needs("notifies")
        .says("An acknowledgment grants nothing that was not asked for.")
        .mend("Acknowledge the part of the filter that the server supports.");
    CACHE_TTL = must("caching.ttl", CACHING_TTL).stateless()
        .says("Discovery, lists and resource reads say how long they stay fresh, in a `ttlMs` of 0 or more.")
        .mend("Add `ttlMs`; 0 means stale at once.");
    CACHE_SCOPE = must("caching.scope", CACHING).stateless()
        .says("Discovery, lists and resource reads have a `cacheScope` of \"public\" or \"private\".")
        .mend("Add `cacheScope`; \"private\" is the safe choice.");
    CACHE_PAGES = must("caching.scope-across-pages", CACHING_PAGES).stateless().reach(SEVERAL_PAGES)
        .says("All pages of a list have the same `cacheScope`.")
        .mend("Choose the scope for the list, not for the page.");
}
