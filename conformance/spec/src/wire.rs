//! Names and numbers that appear on the wire.

/// The `_meta` key of a request's protocol version.
pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
/// The `_meta` key of the client's capabilities.
pub const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
/// The `_meta` key of the client's name and version.
pub const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";
/// The `_meta` key of the server's name and version.
pub const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";
/// The `_meta` key of the lowest log level that a request wants.
pub const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
/// The `_meta` key that ties a notification to its subscription.
pub const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// The header that names the revision.
pub const VERSION_HEADER: &str = "Mcp-Protocol-Version";
/// The header that names the session.
pub const SESSION_HEADER: &str = "Mcp-Session-Id";
/// The header that mirrors the method.
pub const METHOD_HEADER: &str = "Mcp-Method";
/// The header that mirrors the name or URI.
pub const NAME_HEADER: &str = "Mcp-Name";
/// The usual value of `Accept`.
pub const ACCEPT_BOTH: &str = "application/json, text/event-stream";
/// The media type of a JSON body.
pub const JSON_TYPE: &str = "application/json";
/// The media type of an event stream.
pub const STREAM_TYPE: &str = "text/event-stream";

/// Part of every name that we make up for a tool, prompt or resource that does not exist.
pub const ABSENT: &str = "mcpassay-no-such";

/// A member of `params` that no revision has.
pub const UNKNOWN_MEMBER: &str = "mcpassayFuture";

/// The ids of our ordinary requests. Any other id is there to be tested.
pub const ORDINARY_IDS: std::ops::Range<u64> = 100..1_000_000;

/// Each list method, the member that holds its items, the key of an item, and the capability behind it.
pub const LISTS: [List; 4] = [
    List { method: "tools/list", member: "tools", key: "name", capability: "tools" },
    List { method: "resources/list", member: "resources", key: "uri", capability: "resources" },
    List {
        method: "resources/templates/list",
        member: "resourceTemplates",
        key: "uriTemplate",
        capability: "resources",
    },
    List { method: "prompts/list", member: "prompts", key: "name", capability: "prompts" },
];

/// A method that returns pages of items.
#[derive(Clone, Copy, Debug)]
pub struct List {
    /// Its name.
    pub method: &'static str,
    /// The member of its result that holds the items.
    pub member: &'static str,
    /// The member that identifies an item.
    pub key: &'static str,
    /// The capability that offers it.
    pub capability: &'static str,
}

impl List {
    /// The place of a finding in one of its items, if that has a name.
    pub(crate) fn place(&self, item: &serde_json::Value) -> Option<String> {
        Some(format!("{} {}", self.capability.trim_end_matches('s'), item[self.key].as_str()?))
    }
}

/// The most pages of one list that are followed.
pub const MAX_PAGES: usize = 500;
/// How far a message on one stream may fairly trail a later one on another, in milliseconds.
pub const OVERTAKING_MS: u64 = 500;

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
/// The error for an unknown method.
pub const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const RESOURCE_NOT_FOUND: i64 = -32002;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const MISSING_CAPABILITY: i64 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;
pub(crate) const URL_ELICITATION_REQUIRED: i64 = -32042;

/// The log levels, least severe first.
pub(crate) const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// The items of `value` if it is an array, and none otherwise.
pub fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The capability, as a dotted path, that a server must declare before it is sent `method`.
pub fn capability_for(method: &str, revision: crate::Revision) -> Option<&str> {
    match method.split_once('/')? {
        ("resources", "subscribe" | "unsubscribe") => Some("resources.subscribe"),
        (area @ ("tools" | "resources" | "prompts" | "logging"), _) => Some(area),
        ("completion", _) if revision.has(crate::Feature::CompletionsCapability) => Some("completions"),
        _ => None,
    }
}
