//! The MUSTs that bind a client and that no monitor judges.

use super::words::{NOT_YET, OAUTH, OTHER_PARTY, Requirement, TASKS};
use crate::catalogue::client::words::*;

const INSIDE: &str = "Not visible on the wire: it governs what happens inside the client.";
const SCREEN: &str = "Not visible on the wire: it governs what the user is shown and asked.";
const MODEL: &str = "Not visible on the wire: it governs what the client's language model does.";

#[rustfmt::skip]
pub(super) const ROWS: &[Requirement] = &[
    must("client.meta.reserved", META).since(V2025_06_18).excused(INSIDE)
        .says("Nothing is assumed about the values of reserved `_meta` keys."),
    must("client.error.codes", ERROR_CODES).stateless().excused(INSIDE)
        .says("No meaning is read into the error codes that are left to implementations."),
    must("client.schema.dialects", JSON_SCHEMA).since(V2025_11_25).excused(INSIDE)
        .says("Schemas are read in their declared dialect, 2020-12 by default, and an unsupported one is an error."),
    must("client.icons.rendering", ICONS).since(V2025_11_25).excused(SCREEN)
        .says("A client that shows icons takes PNG and JPEG, and checks their content."),
    must("client.extension.fallback", EXTENSIONS).stateless().excused(INSIDE)
        .says("Where the server lacks an extension, the client keeps to the core protocol or reports an error."),
    must("client.transport.custom", at!(V2024_11_05 "basic/transports#custom-transports")).excused(OTHER_PARTY)
        .says("A custom transport keeps the format of messages and the life cycle."),
    must("client.session.secure", HTTP_SESSIONS).only_in(V2025_11_25).http().excused(INSIDE)
        .says("The session's id is kept safe."),
    must("client.round-trip.opaque", at!(V2026_07_28 "basic/patterns/mrtr#client-requirements-basic-workflow"))
        .stateless().excused(INSIDE)
        .says("`requestState` is not inspected."),
    must("client.subscriptions.correlated", LISTEN_NOTIFICATIONS).stateless().stdio().excused(INSIDE)
        .says("Notifications are sorted by the id of their subscription."),
    must("client.subscriptions.renewed", at!(V2026_07_28 "basic/patterns/subscriptions#graceful-closure"))
        .stateless().stdio().excused(NOT_YET)
        .says("After reconnecting, the client subscribes again."),
    must("client.cache.retries", at!(V2026_07_28 "server/utilities/caching#cache-key")).stateless().excused(INSIDE)
        .says("The results of retries are not cached."),
    must("client.cache.private", at!(V2026_07_28 "server/utilities/caching#cache-scope-field"))
        .stateless().excused(INSIDE)
        .says("A private result is not shared between authorization contexts."),
    must("client.cache.polling", at!(V2026_07_28 "server/utilities/caching#freshness-calculation"))
        .stateless().excused(NOT_YET)
        .says("A client that polls uses jitter and backs off."),
    must("client.roots.guarded", at!(V2024_11_05 "client/roots#security-considerations")).excused(INSIDE)
        .says("Roots are validated, and exposed only with the right permissions."),
    must("client.sampling.max-tokens", at!(V2026_07_28 "client/sampling#sampling-parameters")).stateless().excused(MODEL)
        .says("`maxTokens` is respected."),
    must("client.sampling.hints", at!(V2024_11_05 "client/sampling#model-preferences")).excused(MODEL)
        .says("Model hints are weighed in their order."),
    must("client.sampling.sensitive", at!(V2024_11_05 "client/sampling#security-considerations")).excused(INSIDE)
        .says("Sensitive data in sampling is handled with care."),
    must("client.elicitation.consent", ELICITATION_SECRETS).since(V2025_11_25).excused(SCREEN)
        .says("The user sees which server asks and the whole of a URL, may review or decline, and opens URLs apart."),
    must("client.elicitation.unknown-completion", ELICITATION_COMPLETION).only_in(V2025_11_25).excused(INSIDE)
        .says("The completion of an unknown elicitation is ignored."),
    must("client.tools.annotations", at!(V2025_03_26 "server/tools#tool")).since(V2025_03_26).excused(INSIDE)
        .says("The annotations of an untrusted server's tools are not believed."),
    must("client.prompts.validated", at!(V2024_11_05 "server/prompts#security")).excused(INSIDE)
        .says("The inputs and outputs of prompts are validated."),
    must("client.tasks.requestor", at!(V2025_11_25 "basic/utilities/tasks#tool-level-negotiation"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A task is asked for only where the server and the tool allow one, and always where the tool requires it."),
    must("client.tasks.followed", at!(V2025_11_25 "basic/utilities/tasks#task-notifications"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A task is polled, cancelled with `tasks/cancel`, and named in the `_meta` of related messages."),
    must("client.tasks.receiver", at!(V2025_11_25 "basic/utilities/tasks#task-support-and-handling"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A client that runs sampling or elicitation as tasks keeps the rules that bind a server's tasks."),
    must("client.authorization.token", at!(V2025_03_26 "basic/authorization#token-requirements")).http().excused(OAUTH)
        .says("The access token goes in the `Authorization` header of every request, and never in the query."),
    must("client.authorization.flow", at!(V2025_03_26 "basic/authorization")).http().excused(OAUTH)
        .says("OAuth 2.1 is followed, with PKCE, HTTPS endpoints, registered redirect URIs and safe storage of tokens."),
    must("client.authorization.discovery", at!(V2025_03_26 "basic/authorization")).http().excused(OAUTH)
        .says("The authorization server is found through the metadata documents, in the order that the revision gives."),
    must("client.authorization.resource", at!(V2025_06_18 "basic/authorization#resource-parameter-implementation"))
        .since(V2025_06_18).http().excused(OAUTH)
        .says("Authorization and token requests name the server as `resource`, and no other issuer's token is sent."),
    must("client.authorization.challenge", at!(V2025_06_18 "basic/authorization"))
        .since(V2025_06_18).http().excused(OAUTH)
        .says("The `WWW-Authenticate` header of a 401 is read and acted on."),
    must("client.authorization.client-id", at!(V2025_11_25 "basic/authorization"))
        .since(V2025_11_25).http().excused(OAUTH)
        .says("A client id document is served over HTTPS, and gives its own URL, a name and the redirect URIs."),
    must("client.authorization.issuer", at!(V2026_07_28 "basic/authorization#authorization-response-validation"))
        .stateless().http().excused(OAUTH)
        .says("The issuer is checked in metadata and in responses, and credentials are kept for each issuer."),
];
