//! A scenario for a server: steps that make traffic and judge nothing. Ids, sessions and cursors are bound when they run.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::mcp::edit::Edit;
use crate::mcp::message::{Id, Message, Variation};

/// A named list of steps.
#[derive(Clone, Debug)]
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
    /// Whether it acts while a slow call is running. No other traffic can stand in for that, so its aims cannot pass
    /// without it.
    pub in_flight: bool,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// Waits for the response. Unless it is a success, asks again alone, to show whether the other requests were the trouble.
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
    Rounds(Message, RoundFlaw),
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
pub(crate) enum RoundFlaw {
    None,
    NoAnswers,
    ExtraAnswer,
    AlteredState,
    /// The state that another request was given.
    BorrowedState,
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
            in_flight: false,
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
            | Step::Rounds(message, RoundFlaw::None) => std::slice::from_ref(message),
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
