//! The handshake, versions and capabilities.

use super::words::*;

rows! {
    INITIALIZE_RESULT = must("lifecycle.initialize.result", INITIALIZATION).handshake()
        .says("The result of `initialize` gives a version, capabilities, and the server's name and version.")
        .mend("Correct the member that the report names.");
    INITIALIZE_OPEN = must("lifecycle.initialize.unknown-capabilities", NEGOTIATION).handshake().rests_on(Control)
        .says("`initialize` succeeds though the client declares capabilities that the server does not know.")
        .mend("Ignore unknown capabilities: the set is open.");
    VERSION_NO_ECHO = must("lifecycle.version.unknown-not-echoed", VERSIONS).handshake().rests_on(Provocation)
        .says("The server does not agree to a version that does not exist.")
        .mend("Compare the requested version with a list of supported ones instead of copying it.");
    VERSION_OFFER = debatable("lifecycle.version.counter-offer", VERSIONS).handshake().rests_on(Provocation)
        .says("An unsupported version is answered with one that the server supports; the same page also shows an error.")
        .mend("Answer with the newest supported version, and let the client decide.");
    VERSION_SUPPORTED = must("lifecycle.version.offer-supported", VERSIONS).handshake().rests_on(Provocation)
        .says("A version that the server offers is one that it agrees to when a client asks for it.")
        .mend("Offer a version from the list that requests are compared with.");
    VERSION_LATEST = should("lifecycle.version.offer-latest", VERSIONS).handshake().rests_on(Provocation)
        .says("The version offered in place of an unsupported one is the newest that the server supports.")
        .mend("Offer the newest version in the list.");
    VERSION_RESPECTED = must("lifecycle.version.respected", OPERATION).handshake().before(V2025_06_18, Should)
        .says("The server uses nothing, such as a method or a kind of content, that only a later revision than the agreed one allows.")
        .mend("Convert newer content for older clients, or stop agreeing to that revision.");
    NO_EARLY_REQUEST = should("lifecycle.initialized.no-early-request", INITIALIZATION).handshake()
        .rests_on(WholeSession)
        .says("The server asks nothing but `ping` until the client has sent `notifications/initialized`.")
        .mend("Send the first request from the handler of that notification.");
    SERVES_EARLY = practice("lifecycle.initialized.serves-early", INITIALIZATION).handshake().rests_on(Control)
        .says("A request that follows the result of `initialize` is served, though it overtakes `notifications/initialized`.")
        .mend("Count the session as open once the result is sent.");
    INITIALIZE_FIRST = practice("lifecycle.initialize.first", INITIALIZATION).handshake().stdio().rests_on(Provocation)
        .says("Nothing but `ping` is served before `initialize`, when no version or capability has been agreed.")
        .mend("Answer earlier requests with an error.");
    PING_ANSWERED = must("ping.answered", PING).handshake()
        .says("`ping` gets a result.")
        .mend("Add a handler for `ping`, whatever the capabilities.");
    PING_EMPTY = debatable("ping.empty", PING).handshake()
        .says("The result of `ping` is empty, but for `_meta`.")
        .mend("Return {}.");
    SHUTDOWN_EXITS = should("stdio.shutdown.exits", SHUTDOWN).stdio().before(V2026_07_28, Practice).rests_on(Control)
        .says("The server exits when its standard input is closed.")
        .mend("On end of input, stop timers and other work that keep the process alive.");
    TOOLS_SERVED = must("capabilities.tools.served", TOOL_CAPABILITY).needs("tools").before(V2026_07_28, Debatable)
        .rests_on(Declaration)
        .says("A server that declares `tools` answers `tools/list` with a list.")
        .mend("Return an empty list if there are none, or drop the capability.");
    RESOURCES_SERVED = must("capabilities.resources.served", RESOURCE_CAPABILITY).needs("resources")
        .rests_on(Declaration)
        .before(V2026_07_28, Debatable)
        .says("A server that declares `resources` answers `resources/list` with a list.")
        .mend("Return an empty list if there are none, or drop the capability.");
    PROMPTS_SERVED = must("capabilities.prompts.served", PROMPT_CAPABILITY).needs("prompts").rests_on(Declaration)
        .before(V2026_07_28, Debatable)
        .says("A server that declares `prompts` answers `prompts/list` with a list.")
        .mend("Return an empty list if there are none, or drop the capability.");
    LOGGING_SERVED = debatable("capabilities.logging.served", LOGGING_LEVEL).handshake().needs("logging")
        .rests_on(Declaration)
        .says("A server that declares `logging` has the method `logging/setLevel`.")
        .mend("Add a handler, or drop the capability.");
    COMPLETIONS_SERVED = debatable("capabilities.completions.served", COMPLETION_CAPABILITY).since(V2025_03_26)
        .rests_on(Declaration)
        .needs("completions")
        .says("A server that declares `completions` has the method `completion/complete`.")
        .mend("Add a handler, or drop the capability.");
    SUBSCRIBE_SERVED = debatable("capabilities.subscribe.served", RESOURCE_SUBSCRIPTIONS).handshake()
        .rests_on(Declaration)
        .needs("resources.subscribe")
        .says("A server that declares `resources.subscribe` has the methods to subscribe and unsubscribe.")
        .mend("Add both handlers, or drop the flag.");
    TOOLS_DECLARED = must("capabilities.tools.declared", TOOL_CAPABILITY).rests_on(Declaration)
        .says("A server that has tools declares the `tools` capability.")
        .mend("Declare it: clients do not ask for what is not declared.");
    RESOURCES_DECLARED = must("capabilities.resources.declared", RESOURCE_CAPABILITY).rests_on(Declaration)
        .says("A server that has resources declares the `resources` capability.")
        .mend("Declare it: clients do not ask for what is not declared.");
    PROMPTS_DECLARED = must("capabilities.prompts.declared", PROMPT_CAPABILITY).rests_on(Declaration)
        .says("A server that has prompts declares the `prompts` capability.")
        .mend("Declare it: clients do not ask for what is not declared.");
    COMPLETIONS_DECLARED = must("capabilities.completions.declared", COMPLETION_CAPABILITY).since(V2025_03_26)
        .rests_on(Declaration)
        .says("A server that suggests completions declares the `completions` capability.")
        .mend("Declare it: clients do not ask for what is not declared.");
    LOGGING_DECLARED = must("capabilities.logging.declared", LOGGING_CAPABILITY).needs("logging").reach(A_TOOL)
        .rests_on(Declaration)
        .says("A server that sends log messages declares the `logging` capability.")
        .mend("Declare it, or log to standard error.");
    LIST_CHANGED_DECLARED = debatable("capabilities.list-changed.declared", NEGOTIATION).reach(A_TOOL)
        .rests_on(Declaration)
        .says("A server announces changes to a list only if it declared `listChanged` for it.")
        .mend("Set `listChanged` in that capability.");
}
