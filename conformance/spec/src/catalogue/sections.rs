//! Where the specification says each thing. Pages move between revisions, so a section has several addresses.

use crate::Revision::{self, *};

/// Each address holds from its revision until the next one listed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Section(pub(super) &'static [(Revision, &'static str)]);

impl Section {
    pub(super) fn link(self, revision: Revision) -> String {
        let (since, place) = self.0.iter().rev().find(|(since, _)| *since <= revision).unwrap_or(&self.0[0]);
        if place.starts_with("https://") {
            (*place).to_owned()
        } else {
            format!("https://modelcontextprotocol.io/specification/{}/{place}", revision.max(*since))
        }
    }
}

macro_rules! sections {
    ($($name:ident: $($since:ident $place:literal),+;)*) => {
        $(pub(super) const $name: Section = Section(&[$(($since, $place)),+]);)*
    };
}

sections! {
    JSONRPC_REQUEST: V2024_11_05 "https://www.jsonrpc.org/specification#request_object";
    JSONRPC_RESPONSE: V2024_11_05 "https://www.jsonrpc.org/specification#response_object";
    JSONRPC_ERROR: V2024_11_05 "https://www.jsonrpc.org/specification#error_object";
    JSON_OBJECTS: V2024_11_05 "https://www.rfc-editor.org/rfc/rfc8259#section-4";
    JSON_GRAMMAR: V2024_11_05 "https://www.rfc-editor.org/rfc/rfc8259#section-2";
    JSON_STRINGS: V2024_11_05 "https://www.rfc-editor.org/rfc/rfc8259#section-7";
    NO_REPLY: V2024_11_05 "https://www.jsonrpc.org/specification#notification", V2025_03_26 "basic#notifications";
    MESSAGES: V2024_11_05 "basic/messages", V2025_03_26 "basic#messages";
    REQUESTS: V2024_11_05 "basic/messages#requests", V2025_03_26 "basic#requests";
    RESPONSES: V2024_11_05 "basic/messages#responses", V2025_03_26 "basic#responses";
    NOTIFICATIONS: V2024_11_05 "basic/messages#notifications", V2025_03_26 "basic#notifications";
    BATCHING: V2024_11_05 "basic/messages", V2025_03_26 "basic#batching", V2025_06_18 "basic#messages";
    SCHEMA: V2024_11_05 "basic#schema";
    META: V2024_11_05 "basic#schema", V2025_06_18 "basic#_meta";
    ICONS: V2025_11_25 "basic#icons";
    JSON_SCHEMA: V2024_11_05 "server/tools#tool", V2025_11_25 "basic#schema-validation";
    REF_RESOLUTION: V2024_11_05 "server/tools#tool", V2026_07_28 "basic#ref-resolution";
    RESULT_TYPE: V2026_07_28 "basic#resulttype";
    ERROR_CODES: V2026_07_28 "basic#error-codes";
    STATELESSNESS: V2026_07_28 "basic#statelessness";
    INITIALIZATION: V2024_11_05 "basic/lifecycle#initialization";
    VERSIONS: V2024_11_05 "basic/lifecycle#version-negotiation",
        V2026_07_28 "basic/versioning#protocol-version-negotiation";
    NEGOTIATION: V2024_11_05 "basic/lifecycle#capability-negotiation", V2026_07_28 "server/discover";
    OPERATION: V2024_11_05 "basic/lifecycle#operation",
        V2026_07_28 "basic/patterns/mrtr#server-requirements-basic-workflow";
    EXTENSIONS: V2026_07_28 "basic/versioning#extension-negotiation";
    ERAS: V2026_07_28 "basic/versioning#backward-compatibility-with-initialization-based-versions";
    DISCOVER: V2026_07_28 "server/discover";
    PING: V2024_11_05 "basic/utilities/ping#behavior-requirements";
    PATTERNS: V2026_07_28 "basic/patterns";
    CANCELLATION: V2024_11_05 "basic/utilities/cancellation#behavior-requirements",
        V2026_07_28 "basic/patterns/cancellation#behavior-requirements";
    CANCELLATION_RACES: V2024_11_05 "basic/utilities/cancellation#timing-considerations",
        V2026_07_28 "basic/patterns/cancellation#timing-considerations";
    PROGRESS_FLOW: V2024_11_05 "basic/utilities/progress#progress-flow",
        V2026_07_28 "basic/patterns/progress#progress-flow";
    PROGRESS_RULES: V2024_11_05 "basic/utilities/progress#behavior-requirements",
        V2026_07_28 "basic/patterns/progress#behavior-requirements";
    PROGRESS_NOTES: V2024_11_05 "basic/utilities/progress#implementation-notes",
        V2026_07_28 "basic/patterns/progress#implementation-notes";
    ROUND_TRIP_METHODS: V2026_07_28 "basic/patterns/mrtr#supported-requests";
    ROUND_TRIP_RULES: V2026_07_28 "basic/patterns/mrtr#server-requirements-basic-workflow";
    ROUND_TRIP_ERRORS: V2026_07_28 "basic/patterns/mrtr#error-handling";
    LISTEN: V2026_07_28 "basic/patterns/subscriptions#opening-a-stream";
    LISTEN_ACKNOWLEDGMENT: V2026_07_28 "basic/patterns/subscriptions#acknowledgment";
    LISTEN_NOTIFICATIONS: V2026_07_28 "basic/patterns/subscriptions#receiving-notifications";
    TRANSPORTS: V2024_11_05 "https://www.rfc-editor.org/rfc/rfc8259#section-8.1", V2025_03_26 "basic/transports",
        V2026_07_28 "basic/transports#messages";
    STDIO: V2024_11_05 "basic/transports#stdio", V2026_07_28 "basic/transports/stdio";
    STDIO_CANCELLATION: V2026_07_28 "basic/transports/stdio#cancellation";
    SHUTDOWN: V2024_11_05 "basic/lifecycle#stdio", V2026_07_28 "basic/transports/stdio#shutdown";
    HTTP_SECURITY: V2024_11_05 "basic/transports#security-warning",
        V2026_07_28 "basic/transports/streamable-http#security-%26-endpoint";
    HTTP_SENDING: V2024_11_05 "basic/transports#http-with-sse",
        V2025_03_26 "basic/transports#sending-messages-to-the-server",
        V2026_07_28 "basic/transports/streamable-http#sending-messages";
    HTTP_RECEIVING: V2024_11_05 "basic/transports#http-with-sse",
        V2025_03_26 "basic/transports#sending-messages-to-the-server",
        V2026_07_28 "basic/transports/streamable-http#receiving-messages";
    HTTP_LISTENING: V2025_03_26 "basic/transports#listening-for-messages-from-the-server";
    HTTP_STREAMS: V2025_03_26 "basic/transports#multiple-connections";
    HTTP_RESUMPTION: V2025_03_26 "basic/transports#resumability-and-redelivery";
    HTTP_SESSIONS: V2024_11_05 "basic/transports#http-with-sse", V2025_03_26 "basic/transports#session-management";
    HTTP_VERSION: V2025_06_18 "basic/transports#protocol-version-header",
        V2026_07_28 "basic/transports/streamable-http#protocol-version-header";
    HTTP_VALIDATION: V2026_07_28 "basic/transports/streamable-http#server-validation";
    HTTP_ENCODING: V2026_07_28 "basic/transports/streamable-http#value-encoding";
    HTTP_PARAMETERS: V2026_07_28 "basic/transports/streamable-http#server-behavior-for-custom-headers";
    HTTP_ANNOTATION: V2026_07_28 "basic/transports/streamable-http#schema-extension";
    HTTP_CASE: V2024_11_05 "https://www.rfc-editor.org/rfc/rfc9110#section-5.1",
        V2026_07_28 "basic/transports/streamable-http#case-sensitivity";
    HTTP_CHUNKED: V2024_11_05 "https://www.rfc-editor.org/rfc/rfc9112#section-7.1";
    HTTP_EARLIER: V2026_07_28 "basic/transports/streamable-http#earlier-streamable-http-revisions";
    OLD_SSE: V2024_11_05 "https://modelcontextprotocol.io/specification/2024-11-05/basic/transports#http-with-sse";
    TOOL_CAPABILITY: V2024_11_05 "server/tools#capabilities";
    TOOL_LISTING: V2024_11_05 "server/tools#listing-tools";
    TOOL_CALLING: V2024_11_05 "server/tools#calling-tools";
    TOOL_NAMES: V2024_11_05 "server/tools#tool", V2025_11_25 "server/tools#tool-names";
    TOOL_STRUCTURED: V2025_06_18 "server/tools#structured-content";
    TOOL_OUTPUT: V2025_06_18 "server/tools#output-schema";
    TOOL_ERRORS: V2024_11_05 "server/tools#error-handling";
    TOOL_SECURITY: V2024_11_05 "server/tools#security-considerations";
    RESOURCE_CAPABILITY: V2024_11_05 "server/resources#capabilities";
    RESOURCE_LISTING: V2024_11_05 "server/resources#listing-resources";
    RESOURCE_READING: V2024_11_05 "server/resources#reading-resources";
    RESOURCE_TEMPLATES: V2024_11_05 "server/resources#resource-templates";
    RESOURCE_SUBSCRIPTIONS: V2024_11_05 "server/resources#subscriptions";
    RESOURCE_URIS: V2024_11_05 "server/resources#common-uri-schemes", V2025_06_18 "server/resources#custom-uri-schemes";
    RESOURCE_ERRORS: V2024_11_05 "server/resources#error-handling";
    RESOURCE_SECURITY: V2024_11_05 "server/resources#security-considerations";
    PROMPT_CAPABILITY: V2024_11_05 "server/prompts#capabilities";
    PROMPT_LISTING: V2024_11_05 "server/prompts#listing-prompts";
    PROMPT_GETTING: V2024_11_05 "server/prompts#getting-a-prompt";
    PROMPT_RESOURCES: V2024_11_05 "server/prompts#embedded-resources";
    PROMPT_ERRORS: V2024_11_05 "server/prompts#error-handling";
    MEDIA_CONTENT: V2024_11_05 "server/prompts#image-content";
    COMPLETION_CAPABILITY: V2025_03_26 "server/utilities/completion#capabilities";
    COMPLETION_RESULTS: V2024_11_05 "server/utilities/completion#completion-results";
    COMPLETION_ERRORS: V2025_03_26 "server/utilities/completion#error-handling";
    LOGGING_CAPABILITY: V2024_11_05 "server/utilities/logging#capabilities";
    LOGGING_LEVEL: V2024_11_05 "server/utilities/logging#setting-log-level",
        V2026_07_28 "server/utilities/logging#per-request-log-level";
    LOGGING_MESSAGES: V2024_11_05 "server/utilities/logging#log-message-notifications";
    LOGGING_SECURITY: V2024_11_05 "server/utilities/logging#security";
    LOGGING_ERRORS: V2024_11_05 "server/utilities/logging#error-handling";
    PAGINATION: V2024_11_05 "server/utilities/pagination#implementation-guidelines";
    PAGINATION_ERRORS: V2024_11_05 "server/utilities/pagination#error-handling";
    CACHING: V2026_07_28 "server/utilities/caching#cacheable-results";
    CACHING_TTL: V2026_07_28 "server/utilities/caching#time-to-live-ttl-field";
    CACHING_PAGES: V2026_07_28 "server/utilities/caching#interaction-with-pagination";
    SAMPLING: V2024_11_05 "client/sampling#creating-messages";
    SAMPLING_CAPABILITY: V2024_11_05 "client/sampling#capabilities";
    SAMPLING_TOOLS: V2025_11_25 "client/sampling#tools-in-sampling";
    SAMPLING_RESULTS: V2025_11_25 "client/sampling#tool-result-messages";
    SAMPLING_BALANCE: V2025_11_25 "client/sampling#tool-use-and-result-balance";
    ELICITATION: V2025_06_18 "client/elicitation#creating-elicitation-requests",
        V2025_11_25 "client/elicitation#elicitation-requests";
    ELICITATION_CAPABILITY: V2025_06_18 "client/elicitation#capabilities";
    ELICITATION_SECRETS: V2025_06_18 "client/elicitation#user-interaction-model";
    ELICITATION_URL: V2025_11_25 "client/elicitation#url-mode-elicitation-requests";
    ELICITATION_SAFE_URL: V2025_11_25 "client/elicitation#safe-url-handling";
    ELICITATION_COMPLETION: V2025_11_25 "client/elicitation#completion-notifications-for-url-mode-elicitation";
    ELICITATION_ACTIONS: V2025_06_18 "client/elicitation#response-actions",
        V2026_07_28 "client/elicitation#error-handling";
}
