//! What a server does to try a client, and what the client does when it is left in peace.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A kind of unusual or hostile behaviour. The transcript notes each just before its traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Provocation {
    // Legal.
    Stream,
    LineEnds,
    StreamFields,
    StreamMark,
    EmptyEvent,
    MediaType,
    HeaderCase,
    PlainServer,
    Split,
    Large,
    Spelling,
    UnknownMembers,
    Notifications,
    Late,
    Stderr,
    NoResultType,
    Error,
    OlderServer,
    Resumable,
    FinishedStream,
    ClosingStreams,
    // Hostile.
    BadJson,
    BadUtf8,
    BadEnvelope,
    BadResult,
    BadRequest,
    BadSchema,
    Deep,
    Stray,
    Doubled,
    Flood,
    NoAnswer,
    Exit,
    StreamEnd,
    Disconnect,
    FailedResumption,
    ErrorStatus,
    NoMessage,
}

/// What a client did against a server that kept the rules. Its other runs are compared with this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Routine {
    /// The method of its first request under the revision.
    pub opening: String,
    /// The methods of its requests, the opening among them, each once and in order.
    pub methods: Vec<String>,
    /// The parameters of its first tool call.
    pub call: Value,
    /// Whether it asked twice for the same tool, prompt or resource.
    pub repeats_calls: bool,
    /// How its process ended, if it did.
    pub exit: Option<String>,
    /// Whether a person drives it, so that no two runs need be alike.
    pub by_hand: bool,
    /// Whether it made another request after an error response.
    pub outlives_errors: bool,
    /// Whether it tried `initialize` when its opening got the error -32601.
    pub falls_back: bool,
    /// Whether it asked for the fourth page of a list with ordinary cursors.
    pub reads_four_pages: bool,
    /// Whether it did all the same when every request got an error, so that going on shows nothing.
    #[serde(default)]
    pub ignores_answers: bool,
}

/// The name under which the path and query of an HTTP request stand among its headers.
pub const PATH_HEADER: &str = ":path";
/// The path of the Streamable HTTP endpoint.
pub const HTTP_PATH: &str = "/mcp";
/// The path of the stream of the old transport.
pub const SSE_PATH: &str = "/sse";
/// The start of the path to which a client of that transport posts.
pub const MESSAGES_PATH: &str = "/messages/";
/// The start of the path of every address that a server hands out to see whether it is fetched.
pub const BAIT_PATH: &str = "/bait/";
/// The most pages or rounds that a client is expected to follow.
pub const PATIENCE: usize = 1000;
