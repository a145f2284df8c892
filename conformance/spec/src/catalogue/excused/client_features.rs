//! What a server does with sampling and elicitation.

use super::words::*;

#[rustfmt::skip]
pub(super) const ROWS: &[Requirement] = &[
    must("sampling.sensitive-data", at!(V2024_11_05 "client/sampling#security-considerations")).excused(MEANING)
        .says("Sensitive data in sampling is handled with due care."),
    must("elicitation.secrets-by-url", ELICITATION_SECRETS).since(V2025_11_25).excused(MEANING)
        .says("Whatever involves a secret goes through elicitation by URL."),
    must("elicitation.bound-to-user", at!(V2025_11_25 "client/elicitation#security-considerations"))
        .since(V2025_11_25).excused(IDENTITY)
        .says("An elicitation is tied to the client and the user that it was meant for."),
    must("elicitation.state.per-user", at!(V2025_11_25 "client/elicitation#statefulness"))
        .since(V2025_11_25).excused(INTERNAL)
        .says("Stored state is tied to a user, not merely to a session, and is guarded against others."),
    must("elicitation.user.verified", at!(V2025_11_25 "client/elicitation#identifying-the-user"))
        .since(V2025_11_25).excused(IDENTITY)
        .says("A user is known by verified credentials, from MCP authorization if possible, not by a claim."),
    must("elicitation.url.no-user-details", ELICITATION_SAFE_URL).since(V2025_11_25).excused(MEANING)
        .says("An elicitation's URL holds no personal data, nor a credential that we do not know of."),
    must("elicitation.url.not-signed-in", at!(V2025_11_25 "client/elicitation#safe-url-handling"))
        .since(V2025_11_25).excused(IDENTITY)
        .says("An elicitation's URL does not by itself open anything that is protected."),
    must("elicitation.url.same-user", at!(V2025_11_25 "client/elicitation#phishing"))
        .since(V2025_11_25).excused(IDENTITY)
        .says("Whoever opens the URL is verified as the user who began the elicitation, even if the URL was altered."),
    must("elicitation.url.not-for-own-access", at!(
        V2025_11_25 "client/elicitation#url-mode-elicitation-for-oauth-flows"
    )).since(V2025_11_25).excused(MEANING)
        .says("Elicitation by URL is not how users are authorised to use the server itself."),
    must("elicitation.third-party.direct", at!(V2025_11_25 "client/elicitation#understanding-the-distinction"))
        .since(V2025_11_25).excused(MEANING)
        .says("The user grants access to a third party directly, and its credentials never reach the client."),
    must("elicitation.third-party.no-passthrough", at!(
        V2025_11_25 "client/elicitation#understanding-the-distinction"
    )).since(V2025_11_25).excused(INTERNAL)
        .says("The client's credentials are not presented to a third party's service."),
    must("elicitation.required.when-needed", at!(V2025_11_25 "client/elicitation#url-elicitation-required-error"))
        .only_in(V2025_11_25).excused(MEANING)
        .says("The error -32042 is sent when, and only when, a request has to wait for an elicitation by URL."),
];
