//! Tools, resources, prompts, completion, logging and caching.

use super::words::*;

#[rustfmt::skip]
pub(super) const ROWS: &[Requirement] = &[
    must("tools.access-control", TOOL_SECURITY).excused(IDENTITY)
        .says("Access to tools is controlled."),
    must("tools.rate-limit", TOOL_SECURITY).excused(NO_THRESHOLD)
        .says("The rate of tool calls is limited."),
    must("tools.output.sanitised", TOOL_SECURITY).excused(MEANING)
        .says("What a tool returns is sanitised."),
    must("resources.uri.validated", RESOURCE_SECURITY).excused(ATTACK)
        .says("Every URI that a client sends is validated before it is used."),
    must("resources.file.no-traversal", RESOURCE_SECURITY).stateless().excused(ATTACK)
        .says("The path of a file: URI cannot lead out of the folders that are served."),
    must("prompts.validated", at!(V2024_11_05 "server/prompts#security")).excused(ATTACK)
        .says("What goes into a prompt and what comes out are checked for injection and for forbidden access."),
    must("completion.input-validated", at!(V2024_11_05 "server/utilities/completion#security")).excused(ATTACK)
        .says("The text that is to be completed is validated."),
    must("completion.rate-limit", at!(V2024_11_05 "server/utilities/completion#security")).excused(NO_THRESHOLD)
        .says("The rate of completion requests is limited."),
    must("completion.no-disclosure", at!(V2024_11_05 "server/utilities/completion#security")).excused(MEANING)
        .says("Suggestions give away nothing that the caller may not see."),
    must("logging.no-personal-data", LOGGING_SECURITY).excused(MEANING)
        .says("Log messages hold no personal data, other people's credentials, or internals that would help an attacker."),
    must("caching.public-is-shared", at!(V2026_07_28 "server/utilities/caching#security-considerations"))
        .stateless().excused(MEANING)
        .says("A result is marked public only in the knowledge that other users may be served it from a cache."),
    must("caching.access-control", at!(V2026_07_28 "server/utilities/caching#security-considerations"))
        .stateless().excused(IDENTITY)
        .says("Each tool, resource and prompt has access control of its own, for which `cacheScope` is no substitute."),
];
