//! Scenarios make traffic and judge nothing. Ids, sessions and cursors are bound when they run.

use mcpassay_spec::Profile;
use mcpassay_spec::transcript::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A named list of steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scenario {
    pub name: String,
    /// Globs of the rules that need this scenario. A rule that no scenario aims at needs them all.
    pub aims: Vec<String>,
    pub start: Start,
    pub phase: Phase,
    /// What our client declares.
    pub capabilities: Value,
    /// The tool that it calls. Once that has timed out, the scenario is skipped.
    pub tool: Option<String>,
    pub steps: Vec<Step>,
    /// The steps of a second try, which leaves more time, if the first is too late.
    pub slower: Option<Vec<Step>>,
}

/// The connection that a scenario needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Start {
    /// An open one, which others may have used and may use next.
    Shared,
    /// An open one, which is of no use afterwards.
    Last,
    /// One on which nothing has been said.
    Cold,
}

/// When a scenario runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Phase {
    /// First and alone: it shows whether the server can take several clients.
    First,
    /// Beside others.
    Together,
    /// At the end, because it may take a server that we cannot restart away from the others.
    Last,
}

/// One thing that our side does. A label names a message for the steps that follow.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Step {
    /// Opens the session in the revision's own way.
    Open,
    /// Acts as this client from here on.
    As(u32),
    /// Makes an ordinary exchange, and ends the scenario if that fails.
    Healthy,
    /// Sends a message and goes on.
    Send(String, Message),
    /// Waits for the response.
    Await(String),
    /// Waits for the response. Unless it is a success, asks again alone, to show whether company was the trouble.
    AwaitOrRepeat(String, Message),
    /// Waits a little for responses that are already due, and may rightly never come.
    Settle(Vec<String>),
    /// Sends a request and waits for the response.
    Ask(Message),
    /// Sends a message that may rightly get no response, between healthy exchanges.
    Probe(Message),
    /// Sends several messages as one array, and probes with it.
    Batch(Vec<Message>),
    /// Sends a notification, and waits only for HTTP to acknowledge it.
    Tell(Message),
    /// Asks, and supplies the input that the server wants until it is done.
    Rounds(Message, Twist),
    /// Asks for each page of a list, and then for the second page again.
    Pages(String),
    /// The same for the list that is the control of this label, under another kind of id, if the server takes that.
    PagesUnder(String, Id),
    /// Waits for the first message about a request.
    FirstSign(String),
    /// Waits for a response that should not come, for as long as another request took and a little more.
    Outlast { label: String, like: String },
    /// Waits for the HTTP response to end.
    Drain(String),
    /// Cancels a request in the way of the revision and transport.
    Cancel(String),
    /// Closes the HTTP connection that carries a request.
    HangUp(String),
    /// Resumes the stream of a request from its last event.
    Resume(String),
    /// Opens the stream on which a server speaks unasked, where there is one to open.
    Listen,
    /// Closes that stream.
    StopListening,
    /// Makes an HTTP request that has no body, and waits for its head.
    Http(String, Vec<Edit>),
    /// Closes a stdio server's input, and waits for it to end.
    CloseInput,
    /// Chooses how elicitations are answered.
    Consent(Consent),
    /// Ends the scenario as too late if the request was sent more than this many milliseconds ago.
    InTime(String, u64),
    /// Asks, and ends the scenario unless the answer is quick.
    OnlyIfQuick(Message),
    /// Sends the requests in turn until the server asks something in return. Ends the scenario if it never does.
    UntilAsked(Vec<Message>),
    /// Ends the scenario unless the server has asked something of the client during it.
    OnlyIfAsked,
    /// Asks each in turn until one succeeds. That one, or else the first to be answered, is the control of this label.
    Control(String, Vec<Message>),
    /// Makes the page after a control the control. Ends the scenario if there is none.
    NextPage(String),
    /// Ends the scenario unless a control succeeded, and is cheap to repeat.
    OnlyIfServed(String),
    /// Asks a control again in a legal but unusual form.
    Vary(String, Vec<Variation>),
    /// Sends a control again with a flaw, and checks health.
    Flawed(String, Vec<Variation>),
    /// Waits for all that this scenario has sent and that is still unanswered.
    Outstanding,
    /// Waits until the session has been ready for this many milliseconds.
    Age(u64),
    /// Waits this many milliseconds.
    Pause(u64),
}

/// How our user answers an elicitation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Consent {
    Accept,
    Decline,
    Cancel,
    /// The client cannot show it, and answers with an error.
    Fail,
    /// The client keeps the server waiting, for any answer, until another choice is made.
    Withhold,
}

/// What is done wrong in the second round of a request. A twisted request is sent only if it is known to have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Twist {
    None,
    NoAnswers,
    ExtraAnswer,
    AlteredState,
    /// The state that another request was given.
    BorrowedState,
}

/// A message as we mean it, and what is then done to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Message {
    pub method: String,
    pub id: Id,
    pub params: Option<Value>,
    pub edits: Vec<Edit>,
}

/// One way in which a request can differ from its usual form.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Variation {
    Id(Id),
    Edit(Edit),
}

/// Where a message's id comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Id {
    /// It has none.
    None,
    /// The next ordinary one.
    Fresh,
    /// That of an earlier message.
    Of(String),
    /// That of an earlier message, as a string.
    TextOf(String),
    /// This text, and then a number that no other id has.
    After(String),
    /// A number that no other id has, a little above this one.
    Above(i64),
    /// This value, unless the connection has used it. Then the next ordinary one.
    Once(Value),
}

/// A change between the dialect and the transport.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Edit {
    /// Sets the member at a path, making objects on the way. The empty path is the whole message.
    Set(Vec<String>, Value),
    /// Removes the member at a path.
    Remove(Vec<String>),
    /// Asks for progress, under the request's id as a number or as text.
    Progress { text: bool },
    /// Sends these bytes instead.
    Raw(Bytes),
    /// Replaces the first occurrence of a text with bytes.
    Replace(String, Bytes),
    /// Drops this many bytes from the end.
    Truncate(usize),
    /// Adds bytes at the end.
    Append(Bytes),
    /// Puts white space around every token.
    Spaced,
    /// Writes the bytes in three pieces, cutting a character if one has several bytes.
    Split,
    /// Over HTTP, sends half of the body and never the rest.
    Unfinished,
    /// Sets or removes a header.
    Header(String, Option<String>),
    /// Writes a header's value in the Base64 form.
    WrapHeader(String),
    /// Spells the names of headers in lower case.
    LowerCaseHeaders,
}

impl Scenario {
    pub fn new(name: impl Into<String>, aims: &[&str], steps: impl IntoIterator<Item = Step>) -> Self {
        Self {
            name: name.into(),
            aims: aims.iter().map(|&aim| aim.to_owned()).collect(),
            start: Start::Shared,
            phase: Phase::Together,
            capabilities: json!({}),
            tool: None,
            steps: steps.into_iter().collect(),
            slower: None,
        }
    }

    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    pub fn phase(self, phase: Phase) -> Self {
        Self { phase, ..self }
    }

    pub fn declaring(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    /// Whether it spends its time waiting, for a slow call or for nothing.
    pub fn waits(&self) -> bool {
        let is_wait =
            |step: &Step| matches!(step, Step::Age(_)) || (self.tool.is_some() && matches!(step, Step::Pause(_)));
        self.steps.iter().any(is_wait)
    }

    /// The messages that it sends to a server which serves each at once and asks nothing in return.
    pub fn usual_messages(&self) -> impl Iterator<Item = &Message> {
        let mut control: &[Message] = &[];
        self.steps.iter().take_while(|step| !matches!(step, Step::OnlyIfAsked)).flat_map(move |step| match step {
            Step::Send(_, message)
            | Step::Ask(message)
            | Step::Probe(message)
            | Step::Tell(message)
            | Step::OnlyIfQuick(message)
            | Step::Rounds(message, Twist::None) => std::slice::from_ref(message),
            Step::Batch(messages) | Step::UntilAsked(messages) => messages,
            Step::Control(_, messages) => {
                control = &messages[..messages.len().min(1)];
                control
            }
            Step::Vary(..) | Step::Flawed(..) => control,
            _ => &[],
        })
    }

    /// The second try that leaves more time, if it has one.
    pub fn slowed(&self) -> Option<Self> {
        Some(Self { steps: self.slower.clone()?, slower: None, ..self.clone() })
    }

    pub fn calling(self, tool: &str) -> Self {
        Self { tool: Some(tool.to_owned()), ..self }
    }
}

pub(crate) fn path(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|&key| key.to_owned()).collect()
}

impl Message {
    pub fn request(method: &str) -> Self {
        Self { method: method.to_owned(), id: Id::Fresh, params: None, edits: Vec::new() }
    }

    pub fn notification(method: &str) -> Self {
        Self::request(method).id(Id::None)
    }

    /// The listed tool that it calls.
    pub fn tool(&self, profile: &Profile) -> Option<&str> {
        let name = &self.params.as_ref().filter(|_| self.method == "tools/call")?["name"];
        profile.tool(name).and(name.as_str())
    }

    pub fn id(self, id: Id) -> Self {
        Self { id, ..self }
    }

    pub fn params(self, params: Value) -> Self {
        Self { params: Some(params), ..self }
    }

    pub fn varied(&self, parts: &[Variation]) -> Self {
        parts.iter().cloned().fold(self.clone(), |message, part| match part {
            Variation::Id(id) => message.id(id),
            Variation::Edit(edit) => message.edit(edit),
        })
    }

    pub fn edit(mut self, edit: Edit) -> Self {
        self.edits.push(edit);
        self
    }

    pub fn set(self, keys: &[&str], value: impl Into<Value>) -> Self {
        self.edit(Edit::Set(path(keys), value.into()))
    }

    pub fn remove(self, keys: &[&str]) -> Self {
        self.edit(Edit::Remove(path(keys)))
    }

    pub fn meta(self, key: &str, value: impl Into<Value>) -> Self {
        self.set(&["params", "_meta", key], value)
    }

    pub fn raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.edit(Edit::Raw(bytes.into().into()))
    }

    pub fn replace(self, text: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.edit(Edit::Replace(text.to_owned(), bytes.into().into()))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        self.edit(Edit::Header(name.to_owned(), Some(value.to_owned())))
    }

    pub fn no_header(self, name: &str) -> Self {
        self.edit(Edit::Header(name.to_owned(), None))
    }
}
