//! Each feature that a server declares works at least once. These rules never fail: they say whether a run showed anything.

use super::words::*;

rows! {
    TOOLS = practice("tools.works", TOOL_CALLING).needs("tools").feature()
        .says("At least one call of a tool succeeds.")
        .mend("See that the server can do its work here. If it rightly refuses our made-up arguments, accept that with --baseline FILE --update-baseline.")
        .reach("No tool may be called. Mark those that change nothing with readOnlyHint, or allow some with --tools.");
    RESOURCES = practice("resources.works", RESOURCE_READING).needs("resources").feature()
        .says("At least one listed resource can be read.")
        .mend("See that the server can reach its resources here, or accept this with --baseline FILE --update-baseline.")
        .reach("The server has only templates, and a made-up URI would name nothing. List a resource.");
    PROMPTS = practice("prompts.works", PROMPT_GETTING).needs("prompts").feature()
        .says("At least one listed prompt can be fetched.")
        .mend("See that the server can do its work here. If it rightly refuses our made-up arguments, accept that with --baseline FILE --update-baseline.")
        .reach("No prompt was fetched. See that each has a name.");
    COMPLETION = practice("completion.works", COMPLETION_RESULTS).since(V2025_03_26).needs("completions")
        .says("At least one argument can be completed.")
        .mend("Answer with an empty list where there is nothing to suggest, or accept this with --baseline FILE --update-baseline.")
        .reach("This needs a prompt or a template with an argument that the server completes.");
    LOGGING = practice("logging.works", LOGGING_LEVEL).handshake().needs("logging")
        .says("The log level can be set.")
        .mend("Answer `logging/setLevel` with an empty result, or accept this with --baseline FILE --update-baseline.");
    SUBSCRIPTIONS = practice("subscriptions.works", RESOURCE_SUBSCRIPTIONS).handshake().needs("resources.subscribe")
        .says("A listed resource can be subscribed to.")
        .mend("Answer `resources/subscribe` with an empty result, or accept this with --baseline FILE --update-baseline.")
        .reach("This needs a listed resource that can be subscribed to.");
}
