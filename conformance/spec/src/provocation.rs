//! What a server does to try a client, and what the client does when it is not provoked.

use std::collections::BTreeSet;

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
    Content,
    Cacheable,
    Error,
    OlderServer,
    Resumable,
    FinishedStream,
    ClosingStreams,
    Overdue,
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
    UnknownResultType,
}

impl Provocation {
    /// Whether a server that keeps the rules never does it.
    pub fn is_hostile(self) -> bool {
        use Provocation::*;
        self.spoils_answer()
            || matches!(self, BadResult | BadRequest | BadSchema | Doubled | Flood | NoAnswer | UnknownResultType)
    }

    /// Whether it may stand in for an answer, so that a client can fairly take its request to be over.
    pub fn spoils_answer(self) -> bool {
        use Provocation::*;
        let garbles = matches!(self, BadJson | BadUtf8 | BadEnvelope | Deep | Stray);
        garbles || matches!(self, Exit | StreamEnd | Disconnect | FailedResumption | ErrorStatus | NoMessage)
    }
}

/// What a client did against a server that kept the rules. Its other runs are compared with this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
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
    /// The methods after whose error it made another request.
    pub outlives: BTreeSet<String>,
    /// Whether it tried `initialize` when its opening got the error -32601.
    pub falls_back: bool,
    /// The lists whose fourth page it asked for, given ordinary cursors.
    pub pages_through: BTreeSet<String>,
    /// The methods for which an error changed its course, so that going on shows that it read their answer.
    pub depends_on: BTreeSet<String>,
    /// The [echoes](crate::echo) that it sent back, when they came in a plain form.
    pub echoes: BTreeSet<String>,
    /// Whether it did all as usual when a tool failed, and its last request got an error in a new session.
    pub takes_setbacks: bool,
    /// Whether it failed on a plain event stream, so that an unusual one can show nothing more.
    pub needs_bodies: bool,
    /// Whether it opened a stream with GET.
    pub listens: bool,
    /// Whether it made its request again in a new session, when the old one had expired.
    pub renews: bool,
    /// What it did in the control in which it renewed its session. A run with a renewal is compared with this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with_renewal: Option<RenewalControl>,
    /// The version that its `initialize` asked for.
    pub version: String,
}

/// How a client's run differs from its routine when its session expires, and nothing else happens.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RenewalControl {
    /// The methods of its routine that it left out.
    pub omitted: BTreeSet<String>,
    /// How its process ended, if it did.
    pub exit: Option<String>,
}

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
/// The name of the address to which the request for an icon is redirected, under another origin.
pub const MOVED_ICON: &str = "moved";
/// The place of the [echo](crate::echo) that shows whether a client calls the first tool that is listed.
pub const FIRST_TOOL: &str = "first";
