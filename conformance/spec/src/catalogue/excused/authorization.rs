//! OAuth, for a server that uses it.
//!
//! Only in 2025-03-26 is an MCP server also the authorization server, whose duties are therefore rows there alone.

use super::words::*;

#[rustfmt::skip]
pub(super) const ROWS: &[Requirement] = &[
    must("authorization.other-transports", at!(V2025_03_26 "basic/authorization#protocol-requirements"))
        .since(V2025_03_26).excused(OTHER_PARTY)
        .says("On any other transport, the accepted security practice of that transport is followed."),
    must("authorization.best-practice", at!(
        V2025_03_26 "basic/authorization#implementation-requirements",
        V2025_06_18 "basic/authorization#security-considerations"
    )).since(V2025_03_26).http().excused(OAUTH)
        .says("The security advice of OAuth 2.1 is followed."),
    must("authorization.status-codes", at!(V2025_03_26 "basic/authorization#error-handling"))
        .since(V2025_03_26).http().excused(OAUTH)
        .says("Missing or bad credentials get 401, too few rights 403, and a malformed authorization request 400."),
    must("authorization.token.validated", at!(V2025_03_26 "basic/authorization#token-handling"))
        .since(V2025_03_26).http().excused(OAUTH)
        .says("An access token is validated before its request is served, and refused as OAuth 2.1 prescribes."),
    must("authorization.token.invalid-status", at!(V2025_03_26 "basic/authorization#token-handling"))
        .since(V2025_03_26).http().excused(OAUTH)
        .says("An invalid or expired token gets the status 401."),
    must("authorization.token.audience", at!(V2025_06_18 "basic/authorization#token-handling"))
        .since(V2025_06_18).http().excused(OAUTH)
        .says("Only a token that was issued for this very server is accepted."),
    must("authorization.token.no-passthrough", at!(
        V2025_06_18 "basic/authorization#access-token-privilege-restriction",
        V2026_07_28 "basic/authorization/security-considerations#access-token-privilege-restriction"
    )).since(V2025_06_18).http().excused(OAUTH)
        .says("A client's token is not handed on to another service."),
    must("authorization.token.no-leaks", at!(
        V2025_06_18 "basic/authorization#access-token-privilege-restriction",
        V2026_07_28 "basic/authorization/security-considerations#access-token-privilege-restriction"
    )).since(V2025_06_18).http().excused(OAUTH)
        .says("No data goes to a caller who is not authorised."),
    must("authorization.token.storage", at!(
        V2025_06_18 "basic/authorization#token-theft",
        V2026_07_28 "basic/authorization/security-considerations#token-theft"
    )).since(V2025_06_18).http().excused(OAUTH)
        .says("Tokens are stored securely."),
    must("authorization.tls", at!(
        V2025_03_26 "basic/authorization#security-considerations",
        V2025_06_18 "basic/authorization#communication-security",
        V2026_07_28 "basic/authorization/security-considerations#communication-security"
    )).since(V2025_03_26).http().excused(OAUTH)
        .says("Authorization traffic uses HTTPS, and a redirect leads to HTTPS or to localhost."),
    must("authorization.resource-metadata", at!(
        V2025_06_18 "basic/authorization#authorization-server-location",
        V2026_07_28 "basic/authorization/authorization-server-discovery#authorization-server-location"
    )).since(V2025_06_18).http().excused(OAUTH)
        .says("The server publishes RFC 9728 metadata that names at least one authorization server."),
    must("authorization.challenge", at!(V2025_06_18 "basic/authorization#authorization-server-location"))
        .only_in(V2025_06_18).http().excused(OAUTH)
        .says("A 401 points to the server's metadata in `WWW-Authenticate`."),
    must("authorization.metadata-findable", at!(
        V2025_11_25 "basic/authorization#protected-resource-metadata-discovery-requirements",
        V2026_07_28 "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements"
    )).since(V2025_11_25).http().excused(OAUTH)
        .says("The server's metadata can be found from `WWW-Authenticate` or at a well-known address."),
    must("authorization.proxy.consent", at!(
        V2025_06_18 "basic/authorization#confused-deputy-problem",
        V2026_07_28 "basic/authorization/security-considerations#confused-deputy-problem"
    )).since(V2025_06_18).http().excused(OAUTH)
        .says("A proxy with one fixed client id upstream asks the user's consent for each client that registers."),
    must("authorization.scope-hierarchy", at!(V2026_07_28 "basic/authorization#step-up-authorization-flow"))
        .stateless().http().excused(OAUTH)
        .says("A broad scope is honoured wherever a narrower one that it implies would be."),
    must("authorization.issuer.oauth", at!(V2025_03_26 "basic/authorization#overview"))
        .only_in(V2025_03_26).http().excused(OAUTH)
        .says("The server implements OAuth 2.1 for public and confidential clients, with PKCE."),
    must("authorization.issuer.endpoints", at!(V2025_03_26 "basic/authorization#server-metadata-discovery"))
        .only_in(V2025_03_26).http().excused(OAUTH)
        .says("Metadata is served from the root of the host; without it, the endpoints are at the default paths."),
    must("authorization.issuer.redirects", at!(V2025_03_26 "basic/authorization#security-considerations"))
        .only_in(V2025_03_26).http().excused(OAUTH)
        .says("Redirect URIs are validated, so that the server is no open redirector."),
    must("authorization.third-party.binding", at!(V2025_03_26 "basic/authorization#session-binding-requirements"))
        .only_in(V2025_03_26).http().excused(OAUTH)
        .says("A token that stands for a third party's is tied to it, and is honoured only while that one is good."),
    must("authorization.third-party.care", at!(V2025_03_26 "basic/authorization#third-party-authorization-flow"))
        .only_in(V2025_03_26).http().excused(OAUTH)
        .says("Delegation validates redirects, guards credentials, ends idle sessions and handles faults."),
];
