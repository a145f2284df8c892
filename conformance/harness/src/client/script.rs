//! A scenario for a client, as data: where our server departs from plain answers, and how.

use std::collections::BTreeMap;

use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::provocation::Provocation;
use mcpassay_spec::transcript::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::mcp::edit::Edit;
pub(crate) use crate::net::responder::Style;

/// The cue of any request that gets a response.
pub(crate) const ANY: &str = "*";
/// The cue of a GET that opens a stream.
pub(crate) const LISTEN: &str = "GET";
/// The cue of a GET that resumes one.
pub(crate) const RESUME: &str = "GET, resuming";
/// The cue of a DELETE.
pub(crate) const DELETE: &str = "DELETE";
/// The cue of a POST that holds only a notification.
pub(crate) const NOTIFY: &str = "POST, notifying";
/// Stands for the address of our own listener, in any message.
pub(crate) const ORIGIN: &str = "{origin}";
/// As the id of our request, stands for that of the client's.
pub(crate) const THEIR_ID: &str = "{id}";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Script {
    pub name: String,
    /// The first that matches, and is not used up, is played. What matches none gets a plain answer.
    pub cues: Vec<Cue>,
    pub style: Style,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cue {
    /// A method, or one of the constants above.
    pub on: String,
    pub times: usize,
    pub acts: Vec<Act>,
}

/// One thing that the server does, on the channel where the response belongs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Act {
    Note(Provocation),
    /// Sends the plain answer, with edits.
    Answer(Vec<Edit>),
    /// Sends the first half of the plain answer, and no end of line.
    HalfAnswer,
    /// Keeps the plain answer for a GET that resumes the stream.
    Park,
    /// The same, with edits.
    ParkEdited(Vec<Edit>),
    Send(Value),
    /// Sends a message with edits, where `Send` would or else `SendAside`.
    SendEdited {
        message: Value,
        edits: Vec<Edit>,
        aside: bool,
    },
    /// Sends on the stream that the client opened with GET, if it has one.
    SendAside(Value),
    Raw(Bytes),
    /// Waits until the client has answered our requests.
    Await,
    /// The same, for so many milliseconds at most, and what has not come by then is not missed.
    AwaitFor(u64),
    /// Waits until the client has given up on its request, and notes that what follows is overdue.
    Outwait,
    Pause(u64),
    /// Over Streamable HTTP, answers with an event stream.
    Stream,
    /// Gives the next event an id, and a time to wait before reconnecting.
    Label {
        id: String,
        retry_ms: Option<u64>,
    },
    /// Answers the HTTP request with this, and nothing else.
    Status {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
    /// Ends the session, so that this request and later ones get 404.
    Expire,
    /// Writes this many bytes to standard error.
    Stderr(usize),
    /// Ends the stream in good order, or the process.
    End,
    /// Breaks the connection.
    Abort,
}

impl Script {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn once(self, on: &str, acts: impl IntoIterator<Item = Act>) -> Self {
        self.times(1, on, acts)
    }

    pub fn always(self, on: &str, acts: impl IntoIterator<Item = Act>) -> Self {
        self.times(usize::MAX, on, acts)
    }

    pub fn times(mut self, times: usize, on: &str, acts: impl IntoIterator<Item = Act>) -> Self {
        self.cues.push(Cue { on: on.into(), times, acts: acts.into_iter().collect() });
        self
    }

    /// How many of the hostile answers that are placed on one request each `talk` never came to.
    pub fn unreached(&self, conversation: &Conversation) -> usize {
        let mut taken = BTreeMap::<&str, usize>::new();
        let single = self.cues.iter().filter(|cue| cue.times == 1 && ![LISTEN, DELETE, NOTIFY].contains(&&*cue.on));
        let unreached = single.filter(|cue| {
            let turn = *taken.entry(&cue.on).and_modify(|count| *count += 1).or_insert(1);
            let is_hostile = cue.acts.iter().any(|act| matches!(act, Act::Note(kind) if kind.is_hostile()));
            is_hostile && conversation.received.iter().filter(|message| message.method() == cue.on).count() < turn
        });
        unreached.count()
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }
}

/// The plain answer.
pub(crate) const ANSWER: Act = Act::Answer(Vec::new());

/// Sets the member at a dotted path.
pub(crate) fn set(path: &str, value: impl Into<Value>) -> Edit {
    Edit::Set(path.split('.').map(Into::into).collect(), value.into())
}

/// Sets a member of the result's `_meta`, under a prefix that nobody knows.
pub(crate) fn noted(name: &str, value: impl Into<Value>) -> Edit {
    Edit::Set(vec!["result".into(), "_meta".into(), format!("com.example/{name}")], value.into())
}

pub(crate) fn remove(path: &str) -> Edit {
    Edit::Remove(path.split('.').map(Into::into).collect())
}

/// An error in place of the result.
pub(crate) fn refusal(error: Value) -> Act {
    Act::Answer(vec![remove("result"), set("error", error)])
}

pub(crate) fn status(status: u16, media_type: &str, body: &str) -> Act {
    Act::Status { status, headers: vec![("Content-Type".into(), media_type.into())], body: body.into() }
}
